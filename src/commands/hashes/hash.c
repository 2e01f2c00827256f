/* Commands on the fields of a hash. */
#include "venn/values/hash.h"
#include "commands/common/collection.h"
#include "commands/common/member_timing.h"
#include "commands/common/recording.h"
#include "venn/engine/offload.h"
#include "venn/keyspace/member_deadlines.h"

#include <math.h>

static const Hash *hash_in(const Entry *entry) {
    return entry ? &entry->value : NULL;
}

static void reply_field(Reply *reply, const Hash *hash, Slice field) {
    StringRoom room;
    Slice value;
    if (hash_get(hash, field, &room, &value)) {
        reply_bulk(reply, value);
    } else {
        reply_null(reply);
    }
}

static void reply_fields(Reply *reply, const Hash *hash, MemberList fields) {
    reply_array(reply, fields.count);
    for (size_t i = 0; i < fields.count; i++) {
        reply_field(reply, hash, fields.items[i]);
    }
}

/* Looks up a key that is to get `count` fields. False after an error reply. */
static bool find_to_set(Call *call, Slice key, size_t count, const Entry **entry) {
    return call_find_typed(call, key, TYPE_HASH, entry) && !call_refuse_growth(call, *entry, count);
}

/* Makes the key if `*entry` is NULL. Returns how many fields are new. */
static size_t set_fields(Call *call, Slice key, const Entry **entry, MemberList pairs,
                         bool keeps_deadlines) {
    if (!*entry) {
        *entry = db_put(call->db, key, hash_new(), call->now);
    }
    Hash *hash = db_edit(call->db, key, *entry, touched_listed(pairs.items, pairs.count, 2));
    hash_expect(hash, pairs.items, pairs.count, call_limits(call));
    size_t added = 0;
    for (const Slice *pair = pairs.items; pair < pairs.items + 2 * pairs.count; pair += 2) {
        added += hash_set(hash, pair[0], pair[1], call_limits(call));
        if (!keeps_deadlines) {
            db_clear_member_deadlines(call->db, key, *entry, pair, 1);
        }
    }
    call->members_changed = pairs.count;
    db_modified(call->db, key, *entry);
    return added;
}

static void record_fields(const Call *call, Slice key, MemberList pairs, bool keeps_deadlines) {
    if (!call->effect) {
        return;
    }
    size_t count = 2 * pairs.count;
    Reply *words = effect_begin(call->effect, count + (keeps_deadlines ? 5 : 2),
                                keeps_deadlines ? "HSETEX" : "HSET", key);
    if (keeps_deadlines) {
        record_words(words, (Slice[]){SLICE("KEEPTTL"), SLICE("FIELDS")}, 2);
        reply_bulk_integer(words, (int64_t)pairs.count);
    }
    record_words(words, pairs.items, count);
}

/* False after an error reply. */
static bool set_arguments(Call *call, size_t *added) {
    Slice key = args_next(&call->args);
    size_t count = args_left(&call->args);
    const Entry *entry;
    if (count % 2 != 0) {
        call_refuse_arity(call);
        return false;
    }
    if (!find_to_set(call, key, count / 2, &entry)) {
        return false;
    }
    *added = set_fields(call, key, &entry, (MemberList){args_span(&call->args, count), count / 2},
                        false);
    return true;
}

static void hset(Call *call) {
    size_t added;
    if (!call_offload(call) && set_arguments(call, &added)) {
        reply_count(call->reply, added);
    }
}

static void hmset(Call *call) {
    size_t added;
    if (!call_offload(call) && set_arguments(call, &added)) {
        reply_ok(call->reply);
    }
}

static void hsetnx(Call *call) {
    Slice key = args_next(&call->args);
    MemberList pair = {args_span(&call->args, 2), 1};
    const Entry *entry;
    StringRoom room;
    Slice old;
    if (find_to_set(call, key, 1, &entry)) {
        bool exists = hash_get(hash_in(entry), pair.items[0], &room, &old);
        reply_count(call->reply, exists ? 0 : set_fields(call, key, &entry, pair, false));
    }
}

static void hsetex(Call *call) {
    Slice key = args_next(&call->args);
    TimedList timed;
    const Entry *entry;
    if (!call_read_timed_list(call, 2, EXPIRY_KEEPTTL, &timed) ||
        !find_to_set(call, key, timed.list.count, &entry) ||
        call_refuse_more_deadlines(call, key, entry, timed.list.count)) {
        return;
    }
    bool applies = timed_list_applies(&timed, 2, hash_in(entry));
    if (applies) {
        bool keeps_deadlines = timed.kind == EXPIRY_KEEPTTL;
        set_fields(call, key, &entry, timed.list, keeps_deadlines);
        record_fields(call, key, timed.list, keeps_deadlines);
    }
    if (applies && expiry_has_time(timed.kind)) {
        timing_apply_list(call, key, entry, &timed, 2);
        call->members_changed = timed.list.count;
    }
    reply_count(call->reply, applies);
}

static void hincrby(Call *call) {
    Args *args = &call->args;
    Slice key = args_next(args);
    Slice field = args_next(args);
    int64_t increment = args_integer(args);
    const Entry *entry;
    if (call_refuse_bad_args(call) || !find_to_set(call, key, 1, &entry)) {
        return;
    }
    int64_t number = 0;
    StringRoom room;
    Slice old;
    if (hash_get(hash_in(entry), field, &room, &old) && !number_parse_integer(old, &number)) {
        reply_error(call->reply, "ERR hash value is not an integer");
    } else if (__builtin_add_overflow(number, increment, &number)) {
        reply_error(call->reply, "ERR increment or decrement would overflow");
    } else {
        char digits[NUMBER_INTEGER_MAX];
        Slice pair[] = {field, {digits, number_format_integer(number, digits)}};
        set_fields(call, key, &entry, (MemberList){pair, 1}, true);
        /* Redis 8.8 would count from 0 if it read the command after the field's deadline. */
        if (entry->has_member_deadlines) {
            record_fields(call, key, (MemberList){pair, 1}, true);
        }
        reply_integer(call->reply, number);
    }
}

static void hincrbyfloat(Call *call) {
    Args *args = &call->args;
    Slice key = args_next(args);
    Slice field = args_next(args);
    long double increment = 0;
    if (!number_parse_long_double(args_next(args), &increment)) {
        args_fail(args, ERROR_NOT_FLOAT);
    } else if (!isfinite(increment)) {
        args_fail(args, "ERR value is NaN or Infinity");
    }
    const Entry *entry;
    if (call_refuse_bad_args(call) || !find_to_set(call, key, 1, &entry)) {
        return;
    }
    long double number = 0;
    StringRoom room;
    Slice old;
    if (hash_get(hash_in(entry), field, &room, &old) && !number_parse_long_double(old, &number)) {
        reply_error(call->reply, "ERR hash value is not a float");
    } else if (!isfinite(number + increment)) {
        reply_error(call->reply, "ERR increment would produce NaN or Infinity");
    } else {
        char digits[NUMBER_LONG_DOUBLE_MAX];
        Slice pair[] = {field, {digits, number_format_long_double(number + increment, digits)}};
        set_fields(call, key, &entry, (MemberList){pair, 1}, true);
        record_fields(call, key, (MemberList){pair, 1}, entry->has_member_deadlines);
        reply_bulk(call->reply, pair[1]);
    }
}

static void hget(Call *call) {
    const Hash *hash;
    if (call_read(call, args_next(&call->args), TYPE_HASH, &hash)) {
        reply_field(call->reply, hash, args_next(&call->args));
    }
}

static void hmget(Call *call) {
    if (call_offload(call)) {
        return;
    }
    const Hash *hash;
    if (call_read(call, args_next(&call->args), TYPE_HASH, &hash)) {
        size_t count = args_left(&call->args);
        reply_fields(call->reply, hash, (MemberList){args_span(&call->args, count), count});
    }
}

static void hexists(Call *call) {
    const Hash *hash;
    StringRoom room;
    Slice value;
    if (call_read(call, args_next(&call->args), TYPE_HASH, &hash)) {
        reply_count(call->reply, hash_get(hash, args_next(&call->args), &room, &value));
    }
}

static void hstrlen(Call *call) {
    const Hash *hash;
    StringRoom room;
    Slice value;
    if (call_read(call, args_next(&call->args), TYPE_HASH, &hash)) {
        reply_count(call->reply,
                    hash_get(hash, args_next(&call->args), &room, &value) ? value.length : 0);
    }
}

static void hgetex(Call *call) {
    Slice key = args_next(&call->args);
    const Entry *entry;
    TimedList timed;
    if (!call_find_typed(call, key, TYPE_HASH, &entry) ||
        !call_read_timed_list(call, 1, EXPIRY_PERSIST, &timed) ||
        call_refuse_more_deadlines(call, key, entry, timed.list.count)) {
        return;
    }
    if (!entry || timed.kind == EXPIRY_NONE) {
        reply_fields(call->reply, hash_in(entry), timed.list);
        return;
    }
    Timing timing = timed.kind == EXPIRY_PERSIST ? timing_clear(call, key, entry)
                                                 : timing_set(call, key, entry, timed.deadline);
    reply_array(call->reply, timed.list.count);
    for (const Slice *field = timed.list.items; field < timed.list.items + timed.list.count;
         field++) {
        reply_field(call->reply, &entry->value, *field);
        if (members_contain(&entry->value, *field)) {
            timing_apply(&timing, *field);
        }
    }
    timing_finish(&timing);
}

static void hgetdel(Call *call) {
    Slice key = args_next(&call->args);
    const Entry *entry;
    MemberList fields;
    if (!call_find_typed(call, key, TYPE_HASH, &entry) || !call_read_member_list(call, &fields)) {
        return;
    }
    Touched touched = touched_listed(fields.items, fields.count, 1);
    Hash *hash = entry ? db_edit(call->db, key, entry, touched) : NULL;
    reply_array(call->reply, fields.count);
    for (const Slice *field = fields.items; field < fields.items + fields.count; field++) {
        reply_field(call->reply, hash, *field);
        call->members_changed += hash ? hash_remove(hash, field, 1) : 0;
    }
    if (entry && call->members_changed > 0) {
        db_clear_member_deadlines(call->db, key, entry, fields.items, fields.count);
        db_modified(call->db, key, entry);
    }
    if (call->effect) {
        record_words(effect_begin(call->effect, 2 + fields.count, "HDEL", key), fields.items,
                     fields.count);
    }
}

static void hdel(Call *call) {
    collection_remove(call, TYPE_HASH);
}

static void hlen(Call *call) {
    collection_card(call, TYPE_HASH);
}

static void hkeys(Call *call) {
    collection_list(call, TYPE_HASH, SHAPE_MEMBERS, reply_array);
}

static void hvals(Call *call) {
    collection_list(call, TYPE_HASH, SHAPE_VALUES, reply_array);
}

static void hgetall(Call *call) {
    collection_list(call, TYPE_HASH, SHAPE_FLAT, reply_map);
}

static void hrandfield(Call *call) {
    collection_draw(call, TYPE_HASH);
}

static void hscan(Call *call) {
    collection_scan(call, TYPE_HASH);
}

enum { READS = CMD_READONLY | CMD_FAST, KEY_COUNTER = KEY_RW | KEY_ACCESS | KEY_UPDATE };

#define SETS (CMD_WRITE | CMD_DENYOOM | CMD_FAST | CMD_NAMES_MEMBERS)
#define ANY_ORDER "nondeterministic_output_order"

// clang-format off
static const Command commands[] = {
    {"hset", hset, -4, SETS, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key field value [field value ...]", .member_index = 2,
     .summary = "Sets fields, and counts those that are new.", .since = "2.0.0"},
    {"hmset", hmset, -4, SETS, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key field value [field value ...]", .member_index = 2, .event = "hset",
     .summary = "Sets fields.", .since = "2.0.0"},
    {"hsetnx", hsetnx, 4, SETS, {KEY_AT(1, KEY_RW | KEY_INSERT)},
     .syntax = "key field value", .member_index = 2, .event = "hset",
     .summary = "Sets a field, unless it exists.", .since = "2.0.0"},
    {"hsetex", hsetex, -6, SETS, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key [FNX|FXX] [" EXPIRY_SYNTAX "|KEEPTTL] "
               "FIELDS numfields field value [field value ...]",
     .type = TYPE_HASH, .event = "hset",
     .summary = "Sets fields and their deadline.", .since = "8.0.0"},
    {"hincrby", hincrby, 4, SETS, {KEY_AT(1, KEY_COUNTER)},
     .syntax = "key field increment", .member_index = 2,
     .summary = "Adds an integer to a field, which starts at 0.", .since = "2.0.0"},
    {"hincrbyfloat", hincrbyfloat, 4, SETS, {KEY_AT(1, KEY_COUNTER)},
     .syntax = "key field increment", .member_index = 2,
     .summary = "Adds a number to a field, which starts at 0.", .since = "2.6.0"},
    {"hget", hget, 3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key field", .member_index = 2,
     .summary = "Returns a field's value.", .since = "2.0.0"},
    {"hmget", hmget, -3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key field [field ...]", .member_index = 2,
     .summary = "Returns each field's value.", .since = "2.0.0"},
    {"hexists", hexists, 3, READS, {KEY_AT(1, KEY_RO)},
     .syntax = "key field", .member_index = 2,
     .summary = "Tells whether a field is there.", .since = "2.0.0"},
    {"hstrlen", hstrlen, 3, READS, {KEY_AT(1, KEY_RO)},
     .syntax = "key field", .member_index = 2,
     .summary = "Returns the length of a field's value.", .since = "3.2.0"},
    {"hgetex", hgetex, -5, CMD_WRITE | CMD_FAST | CMD_NAMES_MEMBERS, {KEY_AT(1, KEY_COUNTER)},
     .syntax = "key [" EXPIRY_SYNTAX "|PERSIST] " FIELDS_SYNTAX, .type = TYPE_HASH,
     .summary = "Returns fields' values, and changes their deadline.", .since = "8.0.0"},
    {"hgetdel", hgetdel, -5, CMD_WRITE | CMD_FAST | CMD_NAMES_MEMBERS, {KEY_AT(1, KEY_POP)},
     .syntax = "key " FIELDS_SYNTAX, .type = TYPE_HASH, .event = "hdel",
     .summary = "Removes fields, and returns their values.", .since = "8.0.0"},
    {"hdel", hdel, -3, CMD_WRITE | CMD_FAST | CMD_NAMES_MEMBERS, {KEY_AT(1, KEY_RW | KEY_DELETE)},
     .syntax = "key field [field ...]", .member_index = 2,
     .summary = "Removes fields, and counts those that were there.", .since = "2.0.0"},
    {"hlen", hlen, 2, READS, {KEY_AT(1, KEY_RO)},
     .syntax = "key",
     .summary = "Counts the fields.", .since = "2.0.0"},
    {"hkeys", hkeys, 2, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key", .tips = ANY_ORDER,
     .summary = "Lists all fields.", .since = "2.0.0"},
    {"hvals", hvals, 2, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key", .tips = ANY_ORDER,
     .summary = "Lists all values.", .since = "2.0.0"},
    {"hgetall", hgetall, 2, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key", .tips = ANY_ORDER,
     .summary = "Lists all fields with their values.", .since = "2.0.0"},
    {"hrandfield", hrandfield, -2, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key [count [WITHVALUES]]", .tips = "nondeterministic_output",
     .summary = "Draws fields at random. A negative count allows repeats.", .since = "6.2.0"},
    {"hscan", hscan, -3, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key cursor [MATCH pattern] [COUNT count] [NOVALUES]",
     .tips = "nondeterministic_output",
     .summary = "Lists the fields and values a few at a time.", .since = "2.8.0"},
};
// clang-format on

const CommandFamily hash_commands = {"hash", commands, COUNT_OF(commands)};
