#include "values/common/layout.h"
#include "venn/values/zset.h"

_Static_assert(2 * ZSET_FORECASTS_MAX <= SKIP_PROBES_MAX, "a forecast makes at most two searches");

bool zset_takes_forecasts(const Value *value) {
    return value->type == TYPE_ZSET && value->layout == LAYOUT_SKIPLIST;
}

static SkipProbe probe_of(const ZsetForecast *forecast) {
    const RankedDict *ranked = forecast->lookup->value.pointer;
    return (SkipProbe){.list = &ranked->order, .arena = &ranked->dict.arena};
}

/* Returns how many searches by score the forecast makes. */
static size_t add_score_probes(const ZsetForecast *forecast, SkipProbe *probes) {
    const ValueLookup *lookup = forecast->lookup;
    SkipProbe probe = probe_of(forecast);
    size_t count = 0;
    double base = 0;
    if (lookup->member.data && lookup->record != NO_HANDLE) {
        probe.score = dict_score(lookup->value.pointer, lookup->record);
        probe.parts = forecast->counts_only ? RUN_HANDLES : RUN_WHOLE;
        base = forecast->increments ? probe.score : 0;
        probes[count++] = probe;
    }
    for (size_t i = 0; i < forecast->score_count && count < 2; i++) {
        probe.score = base + forecast->scores[i];
        probe.parts = forecast->counts_only ? RUN_SCORES : RUN_WHOLE;
        probes[count++] = probe;
    }
    return count;
}

void zset_prefetch(const ZsetForecast *forecasts, size_t count) {
    SkipProbe by_score[SKIP_PROBES_MAX];
    SkipProbe by_rank[ZSET_FORECASTS_MAX];
    size_t scores = 0;
    size_t ranks = 0;
    for (const ZsetForecast *forecast = forecasts; forecast < forecasts + count; forecast++) {
        if (value_count(&forecast->lookup->value) == 0) {
            continue;
        }
        scores += add_score_probes(forecast, by_score + scores);
        if (rank_span_length(forecast->ranks) > 0) {
            by_rank[ranks] = probe_of(forecast);
            by_rank[ranks].rank = forecast->ranks.start;
            by_rank[ranks++].entries = rank_span_length(forecast->ranks);
        }
    }
    skiplist_prefetch_scores(by_score, scores);
    skiplist_prefetch_ranks(by_rank, ranks);
}

void zset_look_ahead(const Zset *zset, const Slice *items, size_t count, bool scored) {
    count = count < ZSET_FORECASTS_MAX ? count : ZSET_FORECASTS_MAX;
    if (count < 2 || !zset_takes_forecasts(zset)) {
        return;
    }
    ValueLookup lookups[ZSET_FORECASTS_MAX];
    ZsetForecast forecasts[ZSET_FORECASTS_MAX];
    for (size_t i = 0; i < count; i++) {
        forecasts[i] = (ZsetForecast){.lookup = &lookups[i]};
        if (scored) {
            forecasts[i].score_count = number_parse_double(*items++, &forecasts[i].scores[0]);
        }
        lookups[i] = (ValueLookup){.value = *zset, .member = *items++};
    }
    values_prefetch(lookups, count);
    zset_prefetch(forecasts, count);
}
