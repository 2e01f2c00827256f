/* Commands on single members of a sorted set. */
#include "venn/values/zset.h"

#include "commands/common/collection.h"
#include "spelling.h"
#include "venn/engine/offload.h"

#include <math.h>

typedef struct {
    ZsetRule rule;
    bool counts_changes;
} AddOptions;

static void read_add_options(Args *args, AddOptions *options) {
    ZsetRule *rule = &options->rule;
    /* Every flag starts with a letter, and few scores do. */
    while (args_more(args) && args->argv[args->next].length > 0 &&
           args->argv[args->next].data[0] >= 'A' &&
           (args_take_flag(args, "NX", &rule->only_new) ||
            args_take_flag(args, "XX", &rule->only_existing) ||
            args_take_flag(args, "GT", &rule->only_greater) ||
            args_take_flag(args, "LT", &rule->only_less) ||
            args_take_flag(args, "CH", &options->counts_changes) ||
            args_take_flag(args, "INCR", &rule->increment))) {
    }
    if (args_left(args) == 0 || args_left(args) % 2 != 0) {
        args_fail(args, ERROR_SYNTAX);
    } else if (rule->only_new && rule->only_existing) {
        args_fail(args, "ERR XX and NX options at the same time are not compatible");
    } else if (rule->only_new + rule->only_greater + rule->only_less > 1) {
        args_fail(args, "ERR GT, LT, and/or NX options at the same time are not compatible");
    } else if (rule->increment && args_left(args) > 2) {
        args_fail(args, "ERR INCR option supports a single increment-element pair");
    }
}

static double read_score(Args *args, bool *is_unusual) {
    double score;
    if (args_more(args) && number_parse_ordinary(args->argv[args->next], &score)) {
        args->next++;
        return score;
    }
    *is_unusual = true;
    return args_double(args, ERROR_NOT_FLOAT);
}

/* No member is added unless every score is valid. Returns the first, and consumes nothing. */
static double check_scores(Args *args, bool *has_unusual) {
    Args pairs = *args;
    double first = read_score(&pairs, has_unusual);
    for (args_next(&pairs); args_more(&pairs); args_next(&pairs)) {
        read_score(&pairs, has_unusual);
    }
    args->error = pairs.error;
    return first;
}

static void reply_increment(Reply *reply, ZsetOutcome outcome, double score) {
    if (outcome == ZSET_NOT_A_NUMBER) {
        reply_error(reply, "ERR resulting score is not a number (NaN)");
    } else if (outcome == ZSET_REFUSED) {
        reply_null(reply);
    } else {
        reply_double(reply, score);
    }
}

static void forecast_score(Slice text, ZsetForecast *forecast) {
    forecast->score_count = number_parse_double(text, &forecast->scores[0]);
}

static void add(Call *call, AddOptions options) {
    Args *args = &call->args;
    Slice key = args_next(args);
    read_add_options(args, &options);
    bool has_unusual = false;
    double score = check_scores(args, &has_unusual);
    size_t count = args_left(args) / 2;
    const Entry *entry;
    if (call_refuse_bad_args(call) || !call_find_typed(call, key, TYPE_ZSET, &entry) ||
        call_refuse_growth(call, entry, count)) {
        return;
    }
    const ValueLimits *limits = call_limits(call);
    if (!entry && !options.rule.only_existing) {
        entry =
            db_put(call->db, key, zset_new(args->argv[args->next + 1], count, limits), call->now);
    }
    Touched touched = touched_listed(&args->argv[args->next + 1], count, 2);
    Zset *zset = entry ? db_edit(call->db, key, entry, touched) : NULL;
    if (zset) {
        zset_expect(zset, count, limits);
    }

    size_t added = 0;
    size_t changed = 0;
    ZsetOutcome outcome = ZSET_REFUSED;
    for (size_t i = 0; entry && i < count; i++) {
        if (i % ZSET_FORECASTS_MAX == 0) {
            zset_look_ahead(zset, &args->argv[args->next], count - i, true);
        }
        Slice score_text = args_next(args);
        if (i > 0) {
            number_parse_double(score_text, &score);
        }
        outcome = zset_update(zset, args_next(args), &score, options.rule, limits);
        added += outcome == ZSET_ADDED;
        changed += outcome == ZSET_ADDED || outcome == ZSET_CHANGED;
    }
    if (changed > 0) {
        call_set_event(call, options.rule.increment ? "zincr" : "zadd");
        call->members_changed = changed;
        db_modified(call->db, key, entry);
    }
    if (options.rule.increment) {
        reply_increment(call->reply, outcome, score);
    } else {
        reply_count(call->reply, options.counts_changes ? changed : added);
    }
    if (has_unusual && changed > 0) {
        respell_groups(call, args->argc - 2 * count, 2);
    }
}

static void zadd(Call *call) {
    if (!call_offload(call)) {
        add(call, (AddOptions){0});
    }
}

static void zincrby(Call *call) {
    add(call, (AddOptions){.rule.increment = true});
}

static void zrem(Call *call) {
    collection_remove(call, TYPE_ZSET);
}

static void zcard(Call *call) {
    collection_card(call, TYPE_ZSET);
}

static void reply_score(Reply *reply, double score) {
    if (isnan(score)) {
        reply_null(reply);
    } else {
        reply_double(reply, score);
    }
}

static void zscore(Call *call) {
    const Zset *zset;
    double score;
    if (call_read(call, args_next(&call->args), TYPE_ZSET, &zset)) {
        bool found = zset && zset_score(zset, args_next(&call->args), &score);
        reply_score(call->reply, found ? score : NAN);
    }
}

static void zmscore(Call *call) {
    collection_look_up(call, TYPE_ZSET, reply_score);
}

static void reply_rank(Call *call, Direction direction) {
    Slice key = args_next(&call->args);
    Slice member = args_next(&call->args);
    if (args_left(&call->args) > 1) {
        call_refuse_arity(call);
        return;
    }
    bool with_score = args_take(&call->args, "WITHSCORE");
    args_end(&call->args);
    const Zset *zset;
    if (call_refuse_bad_args(call) || !call_read(call, key, TYPE_ZSET, &zset)) {
        return;
    }
    size_t rank;
    double score;
    if (!zset || !zset_rank(zset, member, &rank, &score)) {
        (with_score ? reply_null_array : reply_null)(call->reply);
        return;
    }
    if (with_score) {
        reply_array(call->reply, 2);
    }
    reply_count(call->reply, direction == ASCENDING ? rank : value_count(zset) - 1 - rank);
    if (with_score) {
        reply_double(call->reply, score);
    }
}

static void zrank(Call *call) {
    reply_rank(call, ASCENDING);
}

static void zrevrank(Call *call) {
    reply_rank(call, DESCENDING);
}

static void zrandmember(Call *call) {
    collection_draw(call, TYPE_ZSET);
}

static void zscan(Call *call) {
    collection_scan(call, TYPE_ZSET);
}

static void forecast_add(Args *args, ZsetForecast *forecast) {
    forecast_score(args->argv[args->argc - 2], forecast);
}

static void forecast_increment(Args *args, ZsetForecast *forecast) {
    forecast_add(args, forecast);
    forecast->increments = true;
}

/* The member's own place is part of every forecast. */
static void forecast_member(Args *args, ZsetForecast *forecast) {
    (void)args;
    (void)forecast;
}

static void forecast_rank(Args *args, ZsetForecast *forecast) {
    (void)args;
    forecast->counts_only = true;
}

#define ADDS (CMD_WRITE | CMD_DENYOOM | CMD_FAST | CMD_NAMES_MEMBERS)
#define READS (CMD_READONLY | CMD_FAST)

// clang-format off
static const Command commands[] = {
    {"zadd", zadd, -4, ADDS, {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key [NX|XX] [GT|LT] [CH] [INCR] score member [score member ...]",
     .member_index = -1, .forecast = forecast_add,
     .summary = "Adds members or changes their scores.", .since = "1.2.0"},
    {"zincrby", zincrby, 4, ADDS, {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)},
     .syntax = "key increment member", .member_index = 3, .forecast = forecast_increment,
     .summary = "Adds to a member's score, which starts at 0.", .since = "1.2.0"},
    {"zrem", zrem, -3, CMD_WRITE | CMD_FAST | CMD_NAMES_MEMBERS, {KEY_AT(1, KEY_RW | KEY_DELETE)},
     .syntax = "key member [member ...]", .member_index = 2, .forecast = forecast_member,
     .summary = "Removes members, and counts those that were there.", .since = "1.2.0"},
    {"zcard", zcard, 2, READS, {KEY_AT(1, KEY_RO)},
     .syntax = "key",
     .summary = "Counts the members.", .since = "1.2.0"},
    {"zscore", zscore, 3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key member", .member_index = 2,
     .summary = "Gives a member's score.", .since = "1.2.0"},
    {"zmscore", zmscore, -3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key member [member ...]", .member_index = 2,
     .summary = "Gives each member's score.", .since = "6.2.0"},
    {"zrank", zrank, -3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key member [WITHSCORE]", .member_index = 2, .forecast = forecast_rank,
     .summary = "Gives a member's rank, 0 being the lowest score.", .since = "2.0.0"},
    {"zrevrank", zrevrank, -3, READS, {KEY_AT(1, KEY_READ)},
     .syntax = "key member [WITHSCORE]", .member_index = 2, .forecast = forecast_rank,
     .summary = "Gives a member's rank, 0 being the highest score.", .since = "2.0.0"},
    {"zrandmember", zrandmember, -2, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key [count [WITHSCORES]]", .tips = "nondeterministic_output",
     .summary = "Draws members at random. A negative count allows repeats.", .since = "6.2.0"},
    {"zscan", zscan, -3, CMD_READONLY, {KEY_AT(1, KEY_READ)},
     .syntax = "key cursor [MATCH pattern] [COUNT count]", .tips = "nondeterministic_output",
     .summary = "Lists the members and scores a few at a time.", .since = "2.8.0"},
};
// clang-format on

const CommandFamily zset_commands = {"sorted-set", commands, COUNT_OF(commands)};
