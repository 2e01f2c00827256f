/* Storing whole strings: SET, its older spellings, and the forms for several keys. */
#include "commands/common/expiry.h"
#include "commands/common/recording.h"
#include "condition.h"
#include "steps.h"

typedef struct {
    bool if_absent;
    bool if_present;
    Condition condition;
    bool get;
    Expiry expiry;
} SetOptions;

static bool take_shared_option(Args *args, SetOptions *options) {
    if (args_take_expiry(args, &options->expiry, EXPIRY_KEEPTTL)) {
        return true;
    }
    if (!options->if_present && args_take(args, "nx")) {
        options->if_absent = true;
        return true;
    }
    if (!options->if_absent && args_take(args, "xx")) {
        options->if_present = true;
        return true;
    }
    return false;
}

/* Redis refuses a comparison after NX or XX, but accepts one before them. Both then apply. */
static bool take_set_option(Args *args, SetOptions *options) {
    if (take_shared_option(args, options)) {
        return true;
    }
    if (args_take(args, "get")) {
        options->get = true;
        return true;
    }
    return !options->if_absent && !options->if_present &&
           args_take_condition(args, &options->condition);
}

/* Whether NX or XX lets the key be written. */
static bool presence_suits(Call *call, Slice key, const SetOptions *options) {
    if (!options->if_absent && !options->if_present) {
        return true;
    }
    return call_find(call, key) ? options->if_present : options->if_absent;
}

static void store(Call *call, Slice key, Slice bytes, ExpiryKind kind, int64_t deadline) {
    if (kind == EXPIRY_KEEPTTL) {
        const Entry *entry = call_find(call, key);
        if (entry) {
            db_report_overwriting(call->db, key, entry->value.type, TYPE_STRING);
        }
        call_update(call, key, entry, string_make(bytes, key.length));
    } else {
        expiry_apply(call->db, key, call_put_string(call, key, bytes), deadline);
    }
}

/* Decides whether SET writes, and gives the old string if an option needs it. False after an
 * error reply. */
static bool set_decide(Call *call, Slice key, const SetOptions *options, const Value **old,
                       bool *writes) {
    if (options->get && !call_read(call, key, TYPE_STRING, old)) {
        return false;
    }
    *writes = presence_suits(call, key, options);
    if (!*writes || options->condition.kind == IF_ALWAYS) {
        return true;
    }
    if (!options->get && call_find(call, key) && !call_read(call, key, TYPE_STRING, old)) {
        return false;
    }
    return condition_test(call, options->condition, *old, writes);
}

static void set_with(Call *call, Slice key, Slice bytes, const SetOptions *options) {
    int64_t deadline;
    const Value *old = NULL;
    bool writes;
    if (!expiry_resolve(call, options->expiry, &deadline) ||
        !set_decide(call, key, options, &old, &writes)) {
        return;
    }
    if (writes && !options->get) {
        reply_ok(call->reply);
    } else {
        reply_string(call->reply, options->get ? old : NULL);
    }
    if (writes && deadline_has_passed(call, deadline)) {
        expiry_skip_write(call, key);
    } else if (writes) {
        store(call, key, bytes, options->expiry.kind, deadline);
    }
}

static void set(Call *call) {
    Slice key = args_next(&call->args);
    Slice bytes = args_next(&call->args);
    if (!args_more(&call->args)) {
        call_put_string(call, key, bytes);
        reply_ok(call->reply);
        return;
    }
    SetOptions options = {0};
    while (args_more(&call->args) && take_set_option(&call->args, &options)) {
    }
    args_end(&call->args);
    if (!call_refuse_bad_args(call)) {
        set_with(call, key, bytes, &options);
    }
}

static void getset(Call *call) {
    Slice key = args_next(&call->args);
    set_with(call, key, args_next(&call->args), &(SetOptions){.get = true});
}

static void set_expiring(Call *call, ExpiryKind kind) {
    Slice key = args_next(&call->args);
    SetOptions options = {.expiry = {kind, args_next(&call->args)}};
    set_with(call, key, args_next(&call->args), &options);
}

static void setex(Call *call) {
    set_expiring(call, EXPIRY_EX);
}

static void psetex(Call *call) {
    set_expiring(call, EXPIRY_PX);
}

/* Writes all of the pairs or, if NX or XX objects to one key, none. */
static bool set_pairs(Call *call, const Slice *pairs, size_t count, const SetOptions *options,
                      int64_t deadline) {
    for (size_t i = 0; i < count; i++) {
        if (!presence_suits(call, pairs[2 * i], options)) {
            return false;
        }
    }
    /* Unlike SET, MSETEX reports a deadline before the value. */
    if (deadline != NO_DEADLINE) {
        call_set_event(call, NULL);
    }
    for (size_t i = 0; i < count; i++) {
        store(call, pairs[2 * i], pairs[2 * i + 1], options->expiry.kind, deadline);
        if (deadline != NO_DEADLINE) {
            db_report(call->db, pairs[2 * i], call->command->event);
        }
    }
    return true;
}

/* Takes all remaining arguments. NULL, after an error reply, if one is left over. */
static const Slice *read_pairs(Call *call, size_t *count) {
    if (args_left(&call->args) % 2 != 0) {
        call_refuse_arity(call);
        return NULL;
    }
    *count = args_left(&call->args) / 2;
    return args_span(&call->args, 2 * *count);
}

static void mset(Call *call) {
    size_t count;
    const Slice *pairs = read_pairs(call, &count);
    if (pairs) {
        set_pairs(call, pairs, count, &(SetOptions){0}, NO_DEADLINE);
        reply_ok(call->reply);
    }
}

/* SETNX is this with one pair. */
static void msetnx(Call *call) {
    size_t count;
    const Slice *pairs = read_pairs(call, &count);
    if (pairs) {
        SetOptions options = {.if_absent = true};
        reply_count(call->reply, set_pairs(call, pairs, count, &options, NO_DEADLINE));
    }
}

static size_t read_pair_count(Args *args) {
    static const char invalid[] = "ERR invalid numkeys value";
    int64_t count = args_integer_from(args, 1, invalid);
    if (count > INT32_MAX) {
        args_fail(args, invalid);
    } else if ((size_t)count > args_left(args) / 2) {
        args_fail(args, "ERR wrong number of key-value pairs");
    }
    return args->error ? 0 : (size_t)count;
}

static void msetex(Call *call) {
    size_t count = read_pair_count(&call->args);
    const Slice *pairs = args_span(&call->args, 2 * count);
    SetOptions options = {0};
    while (take_shared_option(&call->args, &options)) {
    }
    args_end(&call->args);
    int64_t deadline;
    if (!call_refuse_bad_args(call) && expiry_resolve(call, options.expiry, &deadline)) {
        reply_count(call->reply, set_pairs(call, pairs, count, &options, deadline));
    }
}

/* Without options it is its own effect, which is the cheaper one to record. */
static void effect_of_set(const Call *call) {
    if (call->args.argc > 3) {
        effect_as_strings(call);
    }
}

#define TIPS_ALL_SHARDS_SUCCEED "request_policy:multi_shard response_policy:all_succeeded"

// clang-format off
static const Command commands[] = {
    {"set", set, -3, CMD_WRITE | CMD_DENYOOM | CMD_SETS_DEADLINE | CMD_BRIEF,
     {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE | KEY_VARIABLE_FLAGS)},
     .effect = effect_of_set,
     .syntax = "key value [NX|XX|" CONDITION_SYNTAX "] [GET] [" EXPIRY_SYNTAX "|KEEPTTL]",
     .summary = "Stores a string under a key, in place of a value of any type.", .since = "1.0.0"},
    {"getset", getset, 3, CMD_WRITE | CMD_DENYOOM | CMD_FAST,
     {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)},
     .event = "set",
     .syntax = "key value",
     .summary = "Stores a string and returns the old one, like SET with GET.", .since = "1.0.0"},
    {"setnx", msetnx, 3, CMD_WRITE | CMD_DENYOOM | CMD_FAST, {KEY_AT(1, KEY_OW | KEY_INSERT)},
     .event = "set",
     .syntax = "key value",
     .summary = "Stores a string unless the key exists.", .since = "1.0.0"},
    {"setex", setex, 4, CMD_WRITE | CMD_DENYOOM | CMD_SETS_DEADLINE, {KEY_AT(1, KEY_STORE)},
     .effect = effect_as_strings,
     .event = "set",
     .syntax = "key seconds value",
     .summary = "Stores a string that lasts for a number of seconds.", .since = "2.0.0"},
    {"psetex", psetex, 4, CMD_WRITE | CMD_DENYOOM | CMD_SETS_DEADLINE, {KEY_AT(1, KEY_STORE)},
     .effect = effect_as_strings,
     .event = "set",
     .syntax = "key milliseconds value",
     .summary = "Stores a string that lasts for a number of milliseconds.", .since = "2.6.0"},
    {"mset", mset, -3, CMD_WRITE | CMD_DENYOOM, {KEYS_FROM(1, -1, 2, KEY_STORE)},
     .event = "set",
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings at once.", .since = "1.0.1",
     .tips = TIPS_ALL_SHARDS_SUCCEED},
    {"msetnx", msetnx, -3, CMD_WRITE | CMD_DENYOOM, {KEYS_FROM(1, -1, 2, KEY_OW | KEY_INSERT)},
     .event = "set",
     .syntax = "key value [key value ...]",
     .summary = "Stores several strings at once, or none if any of the keys exists.",
     .since = "1.0.1"},
    {"msetex", msetex, -4, CMD_WRITE | CMD_DENYOOM, {KEYS_COUNTED(1, 2, KEY_STORE)},
     .effect = effect_as_strings,
     .event = "set",
     .syntax = "numkeys key value [key value ...] [NX|XX] [" EXPIRY_SYNTAX "|KEEPTTL]",
     .summary = "Stores several strings at once, with one deadline for all.", .since = "8.4.0",
     .tips = TIPS_ALL_SHARDS_SUCCEED},
};
// clang-format on

const CommandFamily string_set_commands = {"string", commands, COUNT_OF(commands)};
