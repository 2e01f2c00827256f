/* Reading a whole string, and perhaps deleting it or changing its deadline. */
#include "commands/common/expiry.h"
#include "commands/common/recording.h"
#include "condition.h"
#include "steps.h"

static void get(Call *call) {
    const Value *string;
    if (call_read(call, args_next(&call->args), TYPE_STRING, &string)) {
        reply_string(call->reply, string);
    }
}

static void mget(Call *call) {
    reply_array(call->reply, args_left(&call->args));
    while (args_more(&call->args)) {
        const Entry *entry = call_find(call, args_next(&call->args));
        reply_string(call->reply, entry && entry->value.type == TYPE_STRING ? &entry->value : NULL);
    }
}

static void length(Call *call) {
    const Value *string;
    if (call_read(call, args_next(&call->args), TYPE_STRING, &string)) {
        reply_count(call->reply, string ? string_length(string) : 0);
    }
}

static void digest(Call *call) {
    const Value *string;
    if (!call_read(call, args_next(&call->args), TYPE_STRING, &string)) {
        return;
    }
    if (string) {
        reply_digest(call->reply, string);
    } else {
        reply_null(call->reply);
    }
}

static void getdel(Call *call) {
    Slice key = args_next(&call->args);
    const Value *string;
    if (call_read(call, key, TYPE_STRING, &string)) {
        reply_string(call->reply, string);
        db_delete(call->db, key, call->now);
    }
}

static void getex(Call *call) {
    Slice key = args_next(&call->args);
    Expiry expiry = {0};
    while (args_take_expiry(&call->args, &expiry, EXPIRY_PERSIST)) {
    }
    args_end(&call->args);
    const Value *string;
    int64_t deadline = NO_DEADLINE;
    if (call_refuse_bad_args(call) || !call_read(call, key, TYPE_STRING, &string) ||
        (string && !expiry_resolve(call, expiry, &deadline))) {
        return;
    }
    /* Unlike other writes, it could send the same string again and again in one transaction. */
    if (string && string_length(string) > call->reply_room) {
        call_refuse_long_reply(call);
        return;
    }
    reply_string(call->reply, string);
    if (deadline_has_passed(call, deadline)) {
        db_delete(call->db, key, call->now);
    } else if (string && expiry.kind != EXPIRY_NONE) {
        expiry_apply(call->db, key, call_find(call, key), deadline);
    }
}

static void delete_if(Call *call, Slice key) {
    const Entry *entry = call_find_to_read(call, key);
    Condition condition = {0};
    bool holds = false;
    if (!entry) {
        reply_count(call->reply, 0);
    } else if (entry->value.type != TYPE_STRING) {
        reply_error(call->reply, "ERR Key should be of string type if conditions are specified");
    } else if (!args_take_condition(&call->args, &condition)) {
        reply_error(call->reply, "ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE");
    } else if (condition_test(call, condition, &entry->value, &holds)) {
        reply_count(call->reply, holds && db_delete(call->db, key, call->now));
    }
}

static void delex(Call *call) {
    Slice key = args_next(&call->args);
    if (!args_more(&call->args)) {
        reply_count(call->reply, db_delete(call->db, key, call->now));
    } else if (args_left(&call->args) != 2) {
        call_refuse_arity(call);
    } else {
        delete_if(call, key);
    }
}

// clang-format off
static const Command commands[] = {
    {"get", get, 2, CMD_READONLY | CMD_FAST, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns the string under a key.", .since = "1.0.0"},
    {"mget", mget, -2, CMD_READONLY | CMD_FAST, {KEYS_FROM(1, -1, 1, KEY_READ)},
     .syntax = "key [key ...]",
     .summary = "Returns the strings under several keys, with a null for each that holds none.",
     .since = "1.0.0", .tips = "request_policy:multi_shard"},
    {"strlen", length, 2, CMD_READONLY | CMD_FAST, {KEY_AT(1, KEY_RO)},
     .syntax = "key",
     .summary = "Returns how many bytes a string has.", .since = "2.2.0"},
    {"digest", digest, 2, CMD_READONLY | CMD_FAST, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns a string's XXH3 hash in hexadecimal, for IFDEQ and IFDNE.",
     .since = "8.4.0"},
    {"getdel", getdel, 2, CMD_WRITE | CMD_FAST, {KEY_AT(1, KEY_POP)},
     .syntax = "key",
     .summary = "Returns a string and deletes its key.", .since = "6.2.0"},
    {"getex", getex, -2, CMD_WRITE | CMD_FAST | CMD_SETS_DEADLINE,
     {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)},
     .effect = effect_as_deadline,
     .syntax = "key [" EXPIRY_SYNTAX "|PERSIST]",
     .summary = "Returns a string, and sets or removes its deadline.", .since = "6.2.0"},
    {"delex", delex, -2, CMD_WRITE | CMD_FAST,
     {KEY_AT(1, KEY_RW | KEY_DELETE | KEY_VARIABLE_FLAGS)},
     .effect = effect_as_strings,
     .syntax = "key [" CONDITION_SYNTAX "]",
     .summary = "Deletes a key if its string or digest passes a comparison.", .since = "8.4.0"},
};
// clang-format on

const CommandFamily string_get_commands = {"string", commands, COUNT_OF(commands)};
