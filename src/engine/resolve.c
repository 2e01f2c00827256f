/* A point command spends most of its time waiting for memory: the key's bucket, its entry, the
 * value, the member's bucket, its record, and the way down a skiplist. Taking a pipelined batch
 * through each of those steps together lets the waits overlap. */
#include "venn/engine/resolve.h"

#include "venn/values/zset.h"

_Static_assert((int)REQUEST_BATCH_MAX <= (int)ZSET_FORECASTS_MAX, "one forecast for each request");
_Static_assert((int)REQUEST_BATCH_MAX <= (int)COMING_KEYS_MAX, "and one key");

static ComingKey find_key_and_member(const HeldCommand *request, Slice *member) {
    const Command *row = request->command ? request->command->row : NULL;
    if (!row || row->keys[0].index == 0 || row->keys[0].locate ||
        !command_accepts_argc(row, request->argc)) {
        return (ComingKey){0};
    }
    size_t key_index = (size_t)row->keys[0].index + row->keys[0].counted;
    size_t member_index = (size_t)row->member_index + (row->member_index < 0 ? request->argc : 0);
    if (key_index >= request->argc) {
        return (ComingKey){0};
    }
    *member = member_index > 0 ? request->argv[member_index] : (Slice){0};
    return (ComingKey){request->argv[key_index], row->flags & CMD_SETS_DEADLINE};
}

void requests_prefetch(Db *db, const HeldCommand *requests, size_t count) {
    ComingKey keys[REQUEST_BATCH_MAX];
    ValueLookup lookups[REQUEST_BATCH_MAX];
    bool has_keys = false;
    for (size_t i = 0; i < count; i++) {
        keys[i] = find_key_and_member(&requests[i], &lookups[i].member);
        has_keys |= keys[i].name.data != NULL;
    }
    if (!has_keys) {
        return;
    }
    db_prefetch(db, keys, count, lookups);
    values_prefetch(lookups, count);

    ZsetForecast forecasts[REQUEST_BATCH_MAX];
    size_t has_forecast = 0;
    for (size_t i = 0; i < count; i++) {
        const HeldCommand *request = &requests[i];
        if (zset_takes_forecasts(&lookups[i].value) && request->command &&
            request->command->row->forecast) {
            forecasts[has_forecast] = (ZsetForecast){.lookup = &lookups[i]};
            request->command->row->forecast(&(Args){request->argv, request->argc, 2, NULL},
                                            &forecasts[has_forecast++]);
        }
    }
    zset_prefetch(forecasts, has_forecast);
}

static HeldCommand resolve(const CommandTable *table, const Request *request, bool is_record) {
    CommandEntry *command =
        request->argc > 0 ? command_table_resolve(table, (Slice *)request->argv, is_record) : NULL;
    if (command && command->subcommands && request->argc > 1) {
        CommandEntry *subcommand = command_find_subcommand(command, request->argv[1]);
        command = subcommand ? subcommand : command;
    }
    return (HeldCommand){command, request->argv, request->argc, request->source};
}

void requests_resolve(const CommandTable *table, const Client *client, const Request *requests,
                      size_t count, HeldCommand *resolved) {
    for (size_t i = 0; i < count; i++) {
        resolved[i] = resolve(table, &requests[i], client->user == &superuser);
    }
    if (count > 1) {
        requests_prefetch(client->db, resolved, count);
    }
}
