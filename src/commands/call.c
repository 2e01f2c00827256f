#include "dispatch.h"

#include <ctype.h>

bool call_refuse_bad_args(Call *call) {
    if (call->args.error) {
        reply_error(call->reply, call->args.error);
    }
    return call->args.error != NULL;
}

void call_refuse_arity(Call *call) {
    reply_errorf(call->reply, "ERR wrong number of arguments for '%s' command",
                 call->command->row->name);
}

void call_refuse_long_reply(Call *call) {
    if (call->client && call->reply == &call->client->reply) {
        call->client->overflowed |=
            engine_reply_limit(call->engine) < call->engine->settings->max_reply;
    }
    reply_errorf(call->reply,
                 "ERR the reply would pass the reply limit of %zu bytes (max-reply-size)",
                 call->engine->settings->max_reply);
}

/* "client|id" becomes "CLIENT", or with `whole`, "CLIENT ID". */
static void append_title(Buffer *text, const char *name, bool whole) {
    for (; *name && (whole || *name != '|'); name++) {
        buffer_printf(text, "%c", *name == '|' ? ' ' : toupper((unsigned char)*name));
    }
}

void call_refuse_subcommand(Call *call) {
    Slice name = call->args.argv[1];
    Buffer title = {0};
    append_title(&title, call->command->row->name, false);
    const char *problem = call->command->subcommands
                              ? "unknown subcommand"
                              : "unknown subcommand or wrong number of arguments for";
    reply_errorf(call->reply, "ERR %s '%.*s'. Try %s HELP.", problem,
                 quoted_prefix(name, QUOTED_MAX), name.data, title.data);
    buffer_release(&title);
}

void call_reply_help(Call *call) {
    const CommandEntry *parent = command_table_find(call->engine->commands, call->args.argv[0]);
    size_t count = 0;
    for (const CommandEntry *entry = parent->subcommands; entry; entry = entry->next) {
        count++;
    }
    reply_array(call->reply, 1 + 2 * count);
    Buffer line = {0};
    append_title(&line, parent->row->name, false);
    buffer_printf(&line, " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    reply_status(call->reply, line.data);
    size_t prefix = strlen(parent->row->name) + 1;
    for (const CommandEntry *entry = parent->subcommands; entry; entry = entry->next) {
        const char *syntax = entry->row->syntax ? entry->row->syntax : "";
        line.length = 0;
        append_title(&line, entry->row->name + prefix, true);
        buffer_printf(&line, "%s%s", *syntax ? " " : "", syntax);
        reply_status(call->reply, line.data);
        line.length = 0;
        buffer_printf(&line, "    %s", entry->row->summary);
        reply_status(call->reply, line.data);
    }
    buffer_release(&line);
}

static Entry *look_up(Call *call, Slice key, bool counted, bool touches) {
    Entry *entry = db_find(call->db, key, call->now);
    if (counted) {
        *(entry ? &call->engine->stats.hits : &call->engine->stats.misses) += 1;
    }
    if (counted && !entry) {
        db_report(call->db, key, (KeyEvent){EVENTS_MISS, "keymiss"});
    }
    if (entry && touches && !(call->client && call->client->leaves_no_trace)) {
        db_touch(call->db, entry, call->now, !counted);
    }
    return entry;
}

Entry *call_inspect(Call *call, Slice key) {
    return look_up(call, key, true, false);
}

Entry *call_find(Call *call, Slice key) {
    return look_up(call, key, !(call->command->row->flags & CMD_WRITE), true);
}

Entry *call_find_to_read(Call *call, Slice key) {
    return look_up(call, key, true, true);
}

static bool check_type(Call *call, const Entry *entry, ValueType type) {
    if (entry && entry->value.type != type) {
        reply_error(call->reply, ERROR_WRONG_TYPE);
        return false;
    }
    return true;
}

bool call_find_typed(Call *call, Slice key, ValueType type, Entry **entry) {
    *entry = call_find(call, key);
    return check_type(call, *entry, type);
}

bool call_read(Call *call, Slice key, ValueType type, const Value **value) {
    const Entry *entry = call_find_to_read(call, key);
    *value = entry ? &entry->value : NULL;
    return check_type(call, entry, type);
}

void call_refuse_size(Call *call) {
    reply_error(call->reply, "ERR the key would pass the limit of 14 GiB of members");
}

bool call_refuse_growth(Call *call, const Entry *entry, size_t members) {
    bool refused = entry && !value_has_room(&entry->value, members);
    if (refused) {
        call_refuse_size(call);
    }
    return refused;
}

bool call_refuse_result(Call *call, Db *db, Slice key, Holding result) {
    if (!call->deferred || call->from_primary) {
        return false;
    }
    Keyspace *keyspace = call->engine->keyspace;
    const Entry *old = db_peek(db, key);
    size_t size = value_memory(&result.value) + value_memory(&result.member_deadlines);
    if (keyspace_can_keep(keyspace, size, old ? value_memory(&old->value) : 0)) {
        return false;
    }
    keyspace_dispose(keyspace, result.value);
    keyspace_dispose(keyspace, result.member_deadlines);
    reply_error(call->reply, ERROR_NO_MEMORY);
    return true;
}

void call_store(Call *call, Slice key, Value result) {
    size_t count = value_count(&result);
    if (count > 0 && call_refuse_result(call, call->db, key, (Holding){.value = result})) {
        return;
    }
    if (count > 0) {
        db_put(call->db, key, result, call->now);
    } else {
        keyspace_dispose(call->engine->keyspace, result);
        db_delete(call->db, key, call->now);
    }
    reply_count(call->reply, count);
}

int64_t call_parse_milliseconds(Call *call, Slice text) {
    int64_t timeout = 0;
    if (!number_parse_integer(text, &timeout)) {
        args_fail(&call->args, "ERR timeout is not an integer or out of range");
    } else if (timeout < 0) {
        args_fail(&call->args, "ERR timeout is negative");
    } else if (timeout > INT64_MAX - call->now) {
        args_fail(&call->args, "ERR timeout is out of range");
    }
    return timeout;
}

void call_block(Call *call, const Slice *keys, size_t count, Wait wait) {
    if (call->atomic || call->from_primary) {
        reply_null_array(call->reply);
        return;
    }
    blocking_begin(&call->engine->blocking, call->client, keys, count, wait);
    call_hold(call);
    call->client->state = CLIENT_BLOCKED;
}
