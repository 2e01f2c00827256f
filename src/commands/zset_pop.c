/* Commands that pop the lowest or highest members of a sorted set, or wait to. */
#include "collection.h"
#include "recording.h"
#include "zset_bounds.h"

#include <math.h>

/* What stands around the popped members in the reply. */
typedef enum {
    FRAME_ARRAY,          /* [members...] */
    FRAME_KEY_AND_MEMBER, /* [key, member, score] */
    FRAME_KEY_AND_ARRAY,  /* [key, [members...]] */
} Frame;

typedef struct {
    const Slice *keys;
    size_t key_count;
    Direction direction;
    size_t count;
    Frame frame;
    Shape shape;
    const Bounds *within; /* NULL for the whole set */
} PopRequest;

typedef struct {
    Removal removal;
    RankSpan span;
    Direction direction;
    Frame frame;
    Shape shape;
    bool from_end;
    Reply members;
} Pop;

static void compute_pop(void *state, const Workbench *bench) {
    (void)bench;
    Pop *pop = state;
    MemberWriter writer = member_writer(&pop->members, pop->shape);
    zset_emit(&pop->removal.value, pop->span, pop->direction, &writer.sink);
    removal_cut(&pop->removal, pop->span);
}

static void commit_pop(void *state, Call *call) {
    Pop *pop = state;
    Slice key = call->args.argv[pop->removal.key_index];
    if (pop->frame != FRAME_ARRAY) {
        reply_array(call->reply, pop->frame == FRAME_KEY_AND_MEMBER ? 3 : 2);
        reply_bulk(call->reply, key);
    }
    if (pop->frame != FRAME_KEY_AND_MEMBER) {
        reply_shaped_array(call->reply, pop->shape, pop->removal.count);
    }
    reply_splice(call->reply, &pop->members);
    removal_commit(&pop->removal, call);
    if (call->effect && !pop->from_end) {
        record_span(effect_begin(call->effect, 4, "ZREMRANGEBYRANK", key), pop->span);
    } else if (call->effect) {
        const char *name = pop->direction == ASCENDING ? "ZPOPMIN" : "ZPOPMAX";
        reply_bulk_integer(effect_begin(call->effect, 3, name, key), (int64_t)pop->removal.count);
    }
}

/* Pops from the first key that exists. Returns false, with no reply, if there is nothing to pop. */
static bool pop_first(Call *call, const PopRequest *request) {
    static const JobKind kind = {sizeof(Pop), compute_pop, commit_pop, .in_place = true};
    for (const Slice *key = request->keys; key < request->keys + request->key_count; key++) {
        Entry *entry;
        if (!call_find_typed(call, *key, TYPE_ZSET, &entry)) {
            return true;
        }
        const Zset *zset = entry ? &entry->value : NULL;
        RankSpan span =
            request->within ? bounds_span(request->within, zset) : (RankSpan){0, value_count(zset)};
        span = span_window(span, (Window){request->direction, 0, (int64_t)request->count});
        if (entry && rank_span_length(span) > 0) {
            Pop pop = {
                .removal = removal_make(call, (size_t)(key - call->args.argv), entry,
                                        rank_span_length(span)),
                .span = span,
                .direction = request->direction,
                .frame = request->frame,
                .shape = request->shape,
                .from_end = !request->within,
                .members = reply_make(call->reply->protocol),
            };
            job_run(call, &kind, &pop, removal_cost(&entry->value, pop.removal.count));
            return true;
        }
    }
    return false;
}

/* Seconds, as milliseconds rounded up. */
static int64_t parse_timeout(Call *call, Slice text) {
    long double seconds;
    if (!number_parse_long_double(text, &seconds)) {
        args_fail(&call->args, "ERR timeout is not a float or out of range");
        return 0;
    }
    long double milliseconds = ceill(seconds * 1000);
    if (milliseconds > (long double)(INT64_MAX - call->now)) {
        args_fail(&call->args, "ERR timeout is out of range");
    } else if (milliseconds < 0) {
        args_fail(&call->args, "ERR timeout is negative");
    }
    return call->args.error ? 0 : (int64_t)milliseconds;
}

static void pop_or_block(Call *call, const PopRequest *request, Slice timeout_text) {
    int64_t timeout = parse_timeout(call, timeout_text);
    if (!call_refuse_bad_args(call) && !pop_first(call, request)) {
        call_block(call, request->keys, request->key_count,
                   (Wait){.type = TYPE_ZSET, .timeout = timeout});
    }
}

static void pop_from_key(Call *call, Direction direction) {
    PopRequest request = {args_span(&call->args, 1), 1, .direction = direction};
    request.shape = args_more(&call->args) ? shape_for(call->reply, true) : SHAPE_FLAT;
    request.count = args_pop_count(&call->args);
    if (!call_refuse_bad_args(call) && !pop_first(call, &request)) {
        reply_array(call->reply, 0);
    }
}

static void zpopmin(Call *call) {
    pop_from_key(call, ASCENDING);
}

static void zpopmax(Call *call) {
    pop_from_key(call, DESCENDING);
}

static void zpopbyscore(Call *call) {
    Args *args = &call->args;
    PopRequest request = {args_span(args, 1), 1, .shape = shape_for(call->reply, true)};
    Bounds bounds = bounds_parse(args, args_span(args, 2), BY_SCORE, ASCENDING);
    request.within = &bounds;
    request.count = args_pop_count(args);
    if (!call_refuse_bad_args(call) && !pop_first(call, &request)) {
        reply_array(call->reply, 0);
    }
}

static void pop_one_blocking(Call *call, Direction direction) {
    size_t count = args_left(&call->args) - 1;
    PopRequest request = {args_span(&call->args, count),
                          count,
                          direction,
                          1,
                          FRAME_KEY_AND_MEMBER,
                          .shape = SHAPE_FLAT};
    pop_or_block(call, &request, args_next(&call->args));
}

static void bzpopmin(Call *call) {
    pop_one_blocking(call, ASCENDING);
}

static void bzpopmax(Call *call) {
    pop_one_blocking(call, DESCENDING);
}

static PopRequest read_multi_pop(Args *args) {
    PopRequest request = {.count = 1, .frame = FRAME_KEY_AND_ARRAY, .shape = SHAPE_NESTED};
    size_t count = (size_t)args_integer_from(args, 1, ERROR_NUMKEYS);
    request.key_count = count < args_left(args) ? count : args_left(args);
    request.keys = args_span(args, request.key_count);
    if (args_take(args, "MAX")) {
        request.direction = DESCENDING;
    } else if (!args_take(args, "MIN")) {
        args_fail(args, ERROR_SYNTAX);
    }
    if (args_take_option(args, "COUNT", 1)) {
        request.count = (size_t)args_integer_from(args, 1, "ERR count should be greater than 0");
    }
    args_end(args);
    return request;
}

static void zmpop(Call *call) {
    PopRequest request = read_multi_pop(&call->args);
    if (!call_refuse_bad_args(call) && !pop_first(call, &request)) {
        reply_null_array(call->reply);
    }
}

static void bzmpop(Call *call) {
    Slice timeout = args_next(&call->args);
    PopRequest request = read_multi_pop(&call->args);
    pop_or_block(call, &request, timeout);
}

enum { WAITS = CMD_WRITE | CMD_BLOCKING };

// clang-format off
static const Command commands[] = {
    {"zpopmin", zpopmin, -2, CMD_WRITE | CMD_FAST, {KEY_AT(1, KEY_POP)},
     .syntax = "key [count]",
     .summary = "Removes and lists the members with the lowest scores.", .since = "5.0.0"},
    {"zpopmax", zpopmax, -2, CMD_WRITE | CMD_FAST, {KEY_AT(1, KEY_POP)},
     .syntax = "key [count]",
     .summary = "Removes and lists the members with the highest scores.", .since = "5.0.0"},
    {"zmpop", zmpop, -4, CMD_WRITE, {KEYS_COUNTED(1, 1, KEY_POP)},
     .syntax = "numkeys key [key ...] <MIN|MAX> [COUNT count]",
     .summary = "Pops from the first of the keys that has members.", .since = "7.0.0"},
    {"bzpopmin", bzpopmin, -3, WAITS | CMD_FAST, {KEYS_FROM(1, -2, 1, KEY_POP)},
     .syntax = "key [key ...] timeout",
     .summary = "Pops the lowest member of the first key that has one, or waits for one.",
     .since = "5.0.0"},
    {"bzpopmax", bzpopmax, -3, WAITS | CMD_FAST, {KEYS_FROM(1, -2, 1, KEY_POP)},
     .syntax = "key [key ...] timeout",
     .summary = "Pops the highest member of the first key that has one, or waits for one.",
     .since = "5.0.0"},
    {"bzmpop", bzmpop, -5, WAITS, {KEYS_COUNTED(2, 1, KEY_POP)},
     .syntax = "timeout numkeys key [key ...] <MIN|MAX> [COUNT count]",
     .summary = "Pops from the first of the keys that has members, or waits for some.",
     .since = "7.0.0"},
    {"venn.zpopbyscore", zpopbyscore, 5, CMD_WRITE, {KEY_AT(1, KEY_POP)},
     .syntax = "key min max count",
     .summary = "Removes and lists the lowest members within a range of scores.",
     .since = SINCE_VENN_0_2},
};
// clang-format on

const CommandFamily zset_pop_commands = {"sorted-set", commands, COUNT_OF(commands)};
