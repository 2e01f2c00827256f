/* Intersections, unions and differences of sets and of sorted sets: one job with three endings. */
#include "venn/values/algebra.h"

#include "collection.h"
#include "recording.h"
#include "venn/base/mem.h"

#define ERROR_NEGATIVE_LIMIT "ERR LIMIT can't be negative"

typedef enum { ENDS_IN_REPLY, ENDS_IN_STORE, ENDS_IN_COUNT } Ending;

enum { FEW_SOURCES = 4 };

typedef struct {
    Algebra algebra; /* `sources` is NULL while they fit in `few` */
    ValueType type;
    Ending ending;
    Shape shape;
    size_t limit;
    Source few[FEW_SOURCES];

    Value result;
    bool fits;
} Combination;

static Source *sources_of(Combination *job) {
    return job->algebra.sources ? job->algebra.sources : job->few;
}

static Algebra algebra_of(Combination *job) {
    Algebra algebra = job->algebra;
    algebra.sources = sources_of(job);
    return algebra;
}

static bool write_result(const Combination *job, Algebra *algebra, const Workbench *bench) {
    Reply members = reply_make(bench->reply->protocol);
    MemberWriter writer = member_writer(&members, job->shape);
    bool fits = job->type == TYPE_SET ? algebra_emit_set(algebra, bench->limits, &writer.sink)
                                      : algebra_emit_zset(algebra, &writer.sink);
    if (fits && job->type == TYPE_SET) {
        reply_set(bench->reply, writer.count);
    } else if (fits) {
        reply_shaped_array(bench->reply, job->shape, writer.count);
    }
    reply_splice(bench->reply, &members);
    return fits;
}

/* Valkey has no AGGREGATE COUNT, so the log gets the members. */
static void record_result(const Value *result, const Workbench *bench) {
    effect_begin(bench->effect, 2, "DEL", bench->argv[1]);
    MemberRecorder recorder = member_recorder(bench->effect, "ZADD", bench->argv[1], true, NULL);
    members_emit(result, &recorder.sink);
}

static void compute(void *state, const Workbench *bench) {
    Combination *job = state;
    Algebra algebra = algebra_of(job);
    if (job->ending == ENDS_IN_COUNT) {
        reply_count(bench->reply, algebra_count(&algebra, job->limit));
        job->fits = true;
    } else if (job->ending == ENDS_IN_REPLY) {
        job->fits = write_result(job, &algebra, bench);
    } else {
        job->result =
            (job->type == TYPE_SET ? algebra_to_set : algebra_to_zset)(&algebra, bench->limits);
        job->fits = job->result.type != TYPE_NONE;
        if (bench->effect && algebra.aggregate == AGGREGATE_COUNT) {
            record_result(&job->result, bench);
        }
    }
}

static void commit(void *state, Call *call) {
    const Combination *job = state;
    if (!job->fits) {
        call_refuse_size(call);
    } else if (job->ending == ENDS_IN_STORE) {
        call_store(call, call->args.argv[1], job->result);
    }
}

static void release(void *state) {
    mem_free(((Combination *)state)->algebra.sources);
}

static Combination begin(Call *call, ValueType type, Operation operation, Ending ending) {
    if (ending == ENDS_IN_STORE) {
        args_next(&call->args);
    }
    return (Combination){
        .algebra.operation = operation, .type = type, .ending = ending, .limit = SIZE_MAX};
}

static void find_sources(Call *call, Combination *job, const Slice *keys, size_t count) {
    job->algebra.count = count;
    job->algebra.sources = count > FEW_SOURCES ? mem_alloc(count * sizeof(Source)) : NULL;
    for (size_t i = 0; i < count && !call->args.error; i++) {
        const Entry *entry = call_find_to_read(call, keys[i]);
        if (entry && entry->value.type != TYPE_SET && entry->value.type != job->type) {
            args_fail(&call->args, ERROR_WRONG_TYPE);
        }
        sources_of(job)[i] = (Source){value_handle(entry ? &entry->value : NULL), (uint32_t)i, 1};
    }
}

static void run(Call *call, Combination *job) {
    static const JobKind kind = {sizeof(Combination), compute, commit, .release = release};
    if (call_refuse_bad_args(call)) {
        release(job);
        return;
    }
    Algebra algebra = algebra_of(job);
    size_t cost = algebra_cost(&algebra);
    size_t threshold = call->engine->settings->job_threshold;
    /* How soon a LIMIT is met shows only by trying, for as long as the loop can spare. */
    if (cost >= threshold && job->limit < threshold &&
        algebra_reaches(&algebra, job->limit, threshold)) {
        reply_count(call->reply, job->limit);
        release(job);
        return;
    }
    job_run(call, &kind, job, cost);
}

static void combine_sets(Call *call, Operation operation, Ending ending) {
    Combination job = begin(call, TYPE_SET, operation, ending);
    size_t count = args_left(&call->args);
    find_sources(call, &job, args_span(&call->args, count), count);
    run(call, &job);
}

/* 0 is no limit. */
static size_t args_limit(Args *args) {
    int64_t limit = args_integer_from(args, 0, ERROR_NEGATIVE_LIMIT);
    return limit == 0 ? SIZE_MAX : (size_t)limit;
}

static void sintercard(Call *call) {
    Args *args = &call->args;
    Combination job = begin(call, TYPE_SET, INTERSECTION, ENDS_IN_COUNT);
    size_t count = (size_t)args_integer_from(args, 1, ERROR_NUMKEYS);
    if (count > args_left(args)) {
        args_fail(args, "ERR Number of keys can't be greater than number of args");
        count = 0;
    }
    const Slice *keys = args_span(args, count);
    while (args_take_option(args, "LIMIT", 1)) {
        job.limit = args_limit(args);
    }
    args_end(args);
    find_sources(call, &job, keys, count);
    run(call, &job);
}

static Aggregate args_aggregate(Args *args) {
    static const char *const names[] = {[AGGREGATE_SUM] = "SUM",
                                        [AGGREGATE_MIN] = "MIN",
                                        [AGGREGATE_MAX] = "MAX",
                                        [AGGREGATE_COUNT] = "COUNT"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (args_take(args, names[i])) {
            return (Aggregate)i;
        }
    }
    args_fail(args, ERROR_SYNTAX);
    return AGGREGATE_SUM;
}

static void read_zset_options(Call *call, Combination *job) {
    Args *args = &call->args;
    bool weighs = job->algebra.operation != DIFFERENCE && job->ending != ENDS_IN_COUNT;
    while (args_more(args)) {
        if (weighs && args_take_option(args, "WEIGHTS", job->algebra.count)) {
            for (size_t i = 0; i < job->algebra.count; i++) {
                sources_of(job)[i].weight = args_double(args, "ERR weight value is not a float");
            }
        } else if (weighs && args_take_option(args, "AGGREGATE", 1)) {
            job->algebra.aggregate = args_aggregate(args);
        } else if (job->ending == ENDS_IN_REPLY && args_take(args, "WITHSCORES")) {
            job->shape = shape_for(call->reply, true);
        } else if (job->ending == ENDS_IN_COUNT && args_take_option(args, "LIMIT", 1)) {
            job->limit = args_limit(args);
        } else {
            args_fail(args, ERROR_SYNTAX);
        }
    }
}

static void combine_zsets(Call *call, Operation operation, Ending ending) {
    Combination job = begin(call, TYPE_ZSET, operation, ending);
    int64_t count = args_integer(&call->args);
    if (!call->args.error && count < 1) {
        reply_errorf(call->reply, "ERR at least 1 input key is needed for '%s' command",
                     call->command->row->name);
        return;
    }
    if ((size_t)count > args_left(&call->args)) {
        args_fail(&call->args, ERROR_SYNTAX);
        count = 0;
    }
    find_sources(call, &job, args_span(&call->args, (size_t)count), (size_t)count);
    read_zset_options(call, &job);
    run(call, &job);
}

static void sinter(Call *call) {
    combine_sets(call, INTERSECTION, ENDS_IN_REPLY);
}

static void sinterstore(Call *call) {
    combine_sets(call, INTERSECTION, ENDS_IN_STORE);
}

static void sunion(Call *call) {
    combine_sets(call, UNION, ENDS_IN_REPLY);
}

static void sunionstore(Call *call) {
    combine_sets(call, UNION, ENDS_IN_STORE);
}

static void sdiff(Call *call) {
    combine_sets(call, DIFFERENCE, ENDS_IN_REPLY);
}

static void sdiffstore(Call *call) {
    combine_sets(call, DIFFERENCE, ENDS_IN_STORE);
}

static void zinter(Call *call) {
    combine_zsets(call, INTERSECTION, ENDS_IN_REPLY);
}

static void zinterstore(Call *call) {
    combine_zsets(call, INTERSECTION, ENDS_IN_STORE);
}

static void zunion(Call *call) {
    combine_zsets(call, UNION, ENDS_IN_REPLY);
}

static void zunionstore(Call *call) {
    combine_zsets(call, UNION, ENDS_IN_STORE);
}

static void zdiff(Call *call) {
    combine_zsets(call, DIFFERENCE, ENDS_IN_REPLY);
}

static void zdiffstore(Call *call) {
    combine_zsets(call, DIFFERENCE, ENDS_IN_STORE);
}

static void zintercard(Call *call) {
    combine_zsets(call, INTERSECTION, ENDS_IN_COUNT);
}

#define WEIGHING "[WEIGHTS weight [weight ...]] [AGGREGATE <SUM|MIN|MAX|COUNT>]"
#define ANY_ORDER "nondeterministic_output_order"
enum { STORES = CMD_WRITE | CMD_DENYOOM };

// clang-format off
static const Command set_rows[] = {
    {"sinter", sinter, -2, CMD_READONLY, {KEYS_FROM(1, -1, 1, KEY_READ)},
     .syntax = "key [key ...]", .tips = ANY_ORDER,
     .summary = "Lists the members that are in every set.", .since = "1.0.0"},
    {"sinterstore", sinterstore, -3, STORES, {KEY_AT(1, KEY_STORE), KEYS_FROM(2, -1, 1, KEY_READ)},
     .syntax = "destination key [key ...]",
     .summary = "Stores the members that are in every set.", .since = "1.0.0"},
    {"sunion", sunion, -2, CMD_READONLY, {KEYS_FROM(1, -1, 1, KEY_READ)},
     .syntax = "key [key ...]", .tips = ANY_ORDER,
     .summary = "Lists the members that are in any of the sets.", .since = "1.0.0"},
    {"sunionstore", sunionstore, -3, STORES, {KEY_AT(1, KEY_STORE), KEYS_FROM(2, -1, 1, KEY_READ)},
     .syntax = "destination key [key ...]",
     .summary = "Stores the members that are in any of the sets.", .since = "1.0.0"},
    {"sdiff", sdiff, -2, CMD_READONLY, {KEYS_FROM(1, -1, 1, KEY_READ)},
     .syntax = "key [key ...]", .tips = ANY_ORDER,
     .summary = "Lists the members of the first set that are in no other.", .since = "1.0.0"},
    {"sdiffstore", sdiffstore, -3, STORES, {KEY_AT(1, KEY_STORE), KEYS_FROM(2, -1, 1, KEY_READ)},
     .syntax = "destination key [key ...]",
     .summary = "Stores the members of the first set that are in no other.", .since = "1.0.0"},
    {"sintercard", sintercard, -3, CMD_READONLY, {KEYS_COUNTED(1, 1, KEY_READ)},
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every set, up to a limit.", .since = "7.0.0"},
};

static const Command zset_rows[] = {
    {"zinter", zinter, -3, CMD_READONLY, {KEYS_COUNTED(1, 1, KEY_READ)},
     .syntax = "numkeys key [key ...] " WEIGHING " [WITHSCORES]",
     .summary = "Lists by score the members that are in every set.", .since = "6.2.0"},
    {"zinterstore", zinterstore, -4, STORES, {KEY_AT(1, KEY_STORE), KEYS_COUNTED(2, 1, KEY_READ)},
     .syntax = "destination numkeys key [key ...] " WEIGHING,
     .summary = "Stores the members that are in every set.", .since = "2.0.0"},
    {"zunion", zunion, -3, CMD_READONLY, {KEYS_COUNTED(1, 1, KEY_READ)},
     .syntax = "numkeys key [key ...] " WEIGHING " [WITHSCORES]",
     .summary = "Lists by score the members that are in any of the sets.", .since = "6.2.0"},
    {"zunionstore", zunionstore, -4, STORES, {KEY_AT(1, KEY_STORE), KEYS_COUNTED(2, 1, KEY_READ)},
     .syntax = "destination numkeys key [key ...] " WEIGHING,
     .summary = "Stores the members that are in any of the sets.", .since = "2.0.0"},
    {"zdiff", zdiff, -3, CMD_READONLY, {KEYS_COUNTED(1, 1, KEY_READ)},
     .syntax = "numkeys key [key ...] [WITHSCORES]",
     .summary = "Lists by score the members of the first set that are in no other.", .since = "6.2.0"},
    {"zdiffstore", zdiffstore, -4, STORES, {KEY_AT(1, KEY_STORE), KEYS_COUNTED(2, 1, KEY_READ)},
     .syntax = "destination numkeys key [key ...]",
     .summary = "Stores the members of the first set that are in no other.", .since = "6.2.0"},
    {"zintercard", zintercard, -3, CMD_READONLY, {KEYS_COUNTED(1, 1, KEY_READ)},
     .syntax = "numkeys key [key ...] [LIMIT limit]",
     .summary = "Counts the members that are in every set, up to a limit.", .since = "7.0.0"},
};
// clang-format on

const CommandFamily set_algebra_commands = {"set", set_rows, COUNT_OF(set_rows)};
const CommandFamily zset_algebra_commands = {"sorted-set", zset_rows, COUNT_OF(zset_rows)};
