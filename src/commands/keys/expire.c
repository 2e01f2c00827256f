/* Setting, reading and removing a key's deadline. */
#include "commands/common/expiry.h"
#include "commands/common/recording.h"

/* False after an error reply. */
static bool read_options(Call *call, ExpiryCondition *options) {
    Args *args = &call->args;
    while (args_more(args)) {
        if (!args_take_expiry_condition(args, options)) {
            Slice word = args_next(args);
            reply_errorf(call->reply, "ERR Unsupported option %.*s", quoted_length(word),
                         word.data);
            return false;
        }
    }
    if (options->if_none && (options->if_any || options->if_later || options->if_sooner)) {
        args_fail(args, "ERR NX and XX, GT or LT options at the same time are not compatible");
    } else if (options->if_later && options->if_sooner) {
        args_fail(args, "ERR GT and LT options at the same time are not compatible");
    }
    return !call_refuse_bad_args(call);
}

static void expire_by(Call *call, ExpiryKind kind) {
    Slice key = args_next(&call->args);
    Expiry expiry = {kind, args_next(&call->args)};
    ExpiryCondition options = {0};
    int64_t deadline;
    if (!read_options(call, &options) || !expiry_resolve_signed(call, expiry, &deadline)) {
        return;
    }
    const Entry *entry = call_find(call, key);
    bool allowed = entry && expiry_condition_allows(options, entry_deadline(entry), deadline);
    if (allowed && db_deadline_is_past(call->db, deadline, call->now)) {
        db_delete(call->db, key, call->now);
    } else if (allowed) {
        db_set_deadline(call->db, key, entry, deadline);
    }
    reply_count(call->reply, allowed);
}

static void expire(Call *call) {
    expire_by(call, EXPIRY_EX);
}

static void pexpire(Call *call) {
    expire_by(call, EXPIRY_PX);
}

static void expireat(Call *call) {
    expire_by(call, EXPIRY_EXAT);
}

static void pexpireat(Call *call) {
    expire_by(call, EXPIRY_PXAT);
}

static void persist(Call *call) {
    Slice key = args_next(&call->args);
    const Entry *entry = call_find(call, key);
    bool had_deadline = entry && entry->has_deadline;
    if (had_deadline) {
        db_set_deadline(call->db, key, entry, NO_DEADLINE);
    }
    reply_count(call->reply, had_deadline);
}

enum { REPLY_NO_KEY = -2, REPLY_NO_DEADLINE = -1 };

/* Replies with the time from `origin` to the key's deadline, to the nearest unit. */
static void reply_deadline(Call *call, int64_t origin, uint64_t unit_ms) {
    const Entry *entry = call_inspect(call, args_next(&call->args));
    if (!entry || !entry->has_deadline) {
        reply_integer(call->reply, entry ? REPLY_NO_DEADLINE : REPLY_NO_KEY);
        return;
    }
    reply_count(call->reply, ((uint64_t)(entry_deadline(entry) - origin) + unit_ms / 2) / unit_ms);
}

static void ttl(Call *call) {
    reply_deadline(call, call->now, 1000);
}

static void pttl(Call *call) {
    reply_deadline(call, call->now, 1);
}

static void expiretime(Call *call) {
    reply_deadline(call, 0, 1000);
}

static void pexpiretime(Call *call) {
    reply_deadline(call, 0, 1);
}

#define SETS (CMD_WRITE | CMD_FAST | CMD_KEYSPACE | CMD_NAMES_MEMBERS | CMD_ACCEPTS_VIEWS)
#define TIMES (SETS | CMD_SETS_DEADLINE)
#define READS (CMD_READONLY | CMD_FAST | CMD_KEYSPACE)

// clang-format off
static const Command commands[] = {
    {"expire", expire, -3, TIMES, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .effect = effect_as_deadline,
     .syntax = "key seconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire after a number of seconds.", .since = "1.0.0"},
    {"pexpire", pexpire, -3, TIMES, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .effect = effect_as_deadline,
     .syntax = "key milliseconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire after a number of milliseconds.", .since = "2.6.0"},
    {"expireat", expireat, -3, TIMES, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .effect = effect_as_deadline,
     .syntax = "key unix-time-seconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire at a Unix time in seconds.", .since = "1.2.0"},
    {"pexpireat", pexpireat, -3, TIMES, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .effect = effect_as_deadline,
     .syntax = "key unix-time-milliseconds [NX|XX|GT|LT]",
     .summary = "Makes a key expire at a Unix time in milliseconds.", .since = "2.6.0"},
    {"persist", persist, 2, SETS, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key",
     .summary = "Removes a key's deadline.", .since = "2.2.0"},
    {"ttl", ttl, 2, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns the seconds that a key has left.", .since = "1.0.0",
     .tips = "nondeterministic_output"},
    {"pttl", pttl, 2, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns the milliseconds that a key has left.", .since = "2.6.0",
     .tips = "nondeterministic_output"},
    {"expiretime", expiretime, 2, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns a key's deadline as a Unix time in seconds.", .since = "7.0.0"},
    {"pexpiretime", pexpiretime, 2, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns a key's deadline as a Unix time in milliseconds.", .since = "7.0.0"},
};
// clang-format on

const CommandFamily key_expire_commands = {"generic", commands, COUNT_OF(commands)};
