#include "filter.h"

#include "values/set/builder.h"
#include "venn/base/executor.h"

#include <math.h>
#include <stdlib.h>

static int compare_sizes(const void *left, const void *right) {
    const Source *a = left;
    const Source *b = right;
    size_t a_count = value_count(&a->value);
    size_t b_count = value_count(&b->value);
    if (a_count != b_count) {
        return a_count < b_count ? -1 : 1;
    }
    return a->place < b->place ? -1 : 1;
}

void sources_sort(Algebra *algebra) {
    qsort(algebra->sources, algebra->count, sizeof(Source), compare_sizes);
}

size_t sources_total(const Source *sources, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += value_count(&sources[i].value);
    }
    return total;
}

size_t sources_union_estimate(const Algebra *algebra) {
    size_t largest = 0;
    for (size_t i = 0; i < algebra->count; i++) {
        size_t count = value_count(&algebra->sources[i].value);
        largest = count > largest ? count : largest;
    }
    size_t total = sources_total(algebra->sources, algebra->count);
    return total < 2 * largest ? total : 2 * largest;
}

size_t algebra_cost(const Algebra *algebra) {
    size_t total = 0;
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < algebra->count; i++) {
        const Value *value = &algebra->sources[i].value;
        size_t cost = value_cost(value, value_count(value));
        total += cost;
        least = cost < least ? cost : least;
    }
    if (algebra->operation == UNION) {
        return total;
    }
    const Value *first = &algebra->sources[0].value;
    size_t walked =
        algebra->operation == INTERSECTION ? least : value_cost(first, value_count(first));
    return walked * algebra->count < total ? walked * algebra->count : total;
}

double score_aggregate(double total, double share, Aggregate aggregate) {
    if (aggregate == AGGREGATE_MIN) {
        return share < total ? share : total;
    }
    if (aggregate == AGGREGATE_MAX) {
        return share > total ? share : total;
    }
    return isnan(total + share) ? 0 : total + share;
}

static void keep_present(MemberBatch *batch, const Source *source, Aggregate aggregate) {
    double scores[MEMBER_BATCH];
    members_look_up(&source->value, batch->members, batch->count, scores);
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        batch->members[kept] = batch->members[i];
        batch->scores[kept] = batch->scores[i];
        scores[kept] = scores[i];
        kept += isnan(scores[i]) ? 0 : 1;
    }
    for (size_t i = 0; i < kept; i++) {
        double share = source_share(source, scores[i], aggregate);
        batch->scores[i] = score_aggregate(batch->scores[i], share, aggregate);
    }
    batch->count = kept;
}

void batch_keep_absent(MemberBatch *batch, const Value *value) {
    double scores[MEMBER_BATCH];
    members_look_up(value, batch->members, batch->count, scores);
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++) {
        batch->members[kept] = batch->members[i];
        batch->scores[kept] = batch->scores[i];
        kept += isnan(scores[i]) ? 1 : 0;
    }
    batch->count = kept;
}

static void intersect_batch(const Algebra *algebra, MemberBatch *batch) {
    for (size_t i = 0; i < batch->count; i++) {
        double share = source_share(&algebra->sources[0], batch->scores[i], algebra->aggregate);
        batch->scores[i] = isnan(share) ? 0 : share;
    }
    for (size_t i = 1; i < algebra->count && batch->count > 0; i++) {
        keep_present(batch, &algebra->sources[i], algebra->aggregate);
    }
}

/* For a count, which needs no scores. */
static void intersect_members(const Algebra *algebra, MemberBatch *batch) {
    for (size_t source = 1; source < algebra->count && batch->count > 0; source++) {
        members_look_up(&algebra->sources[source].value, batch->members, batch->count,
                        batch->scores);
        size_t kept = 0;
        for (size_t i = 0, count = batch->count; i < count; i++) {
            batch->members[kept] = batch->members[i];
            kept += isnan(batch->scores[i]) ? 0 : 1;
        }
        batch->count = kept;
    }
}

static void subtract_batch(const Algebra *algebra, MemberBatch *batch) {
    for (size_t i = 1; i < algebra->count && batch->count > 0; i++) {
        batch_keep_absent(batch, &algebra->sources[i].value);
    }
}

typedef void Thinning(const Algebra *algebra, MemberBatch *batch);

typedef struct {
    MemberSink sink;
    const Algebra *algebra;
    Thinning *thin;
    size_t walked;
    size_t found;
} Sample;

static void count_sampled(MemberSink *sink, const MemberBatch *batch) {
    Sample *sample = (Sample *)sink;
    MemberBatch kept;
    kept.count = batch->count;
    memcpy(kept.members, batch->members, kept.count * sizeof(Slice));
    memcpy(kept.scores, batch->scores, kept.count * sizeof(double));
    sample->thin(sample->algebra, &kept);
    sample->walked += batch->count;
    sample->found += kept.count;
}

/* A walk meets members in the order of their arrival, and what two keys share is often all at the
 * far end. A scan's order is as good as random, but costs several times as much for each member. */
static bool sample_reaches(const Algebra *algebra, Thinning *thin, size_t limit,
                           size_t walked_max) {
    enum { WALKED_PER_SAMPLED = 32, SAMPLED_PER_WANTED = 16 };
    const Value *first = &algebra->sources[0].value;
    size_t size = value_count(first);
    size_t affordable = (size < walked_max ? size : walked_max) / WALKED_PER_SAMPLED;
    if (limit >= affordable || (first->layout != LAYOUT_DICT && first->layout != LAYOUT_SKIPLIST)) {
        return false;
    }
    Sample sample = {{count_sampled}, algebra, thin, 0, 0};
    uint64_t cursor = 0;
    do {
        cursor = members_scan(first, cursor, 2 * (limit - sample.found), &sample.sink);
    } while (cursor != 0 && sample.found < limit && sample.walked < affordable &&
             sample.walked < limit * SAMPLED_PER_WANTED);
    return sample.found >= limit;
}

static size_t filter(const Algebra *algebra, Thinning *thin, size_t limit, size_t walked_max,
                     MemberSink *sink) {
    if (!sink && sample_reaches(algebra, thin, limit, walked_max)) {
        return limit;
    }
    size_t found = 0;
    MemberBatch batch;
    size_t walked = 0;
    for (Walk walk = {0}; found < limit && walked < walked_max && !task_is_cancelled() &&
                          members_walk(&algebra->sources[0].value, &walk, &batch);) {
        walked += batch.count;
        thin(algebra, &batch);
        batch.count = batch.count < limit - found ? batch.count : limit - found;
        found += batch.count;
        if (sink) {
            sink->take(sink, &batch);
        }
    }
    return found;
}

size_t filter_intersection(const Algebra *algebra, size_t limit, size_t walked_max,
                           MemberSink *sink) {
    return filter(algebra, sink ? intersect_batch : intersect_members, limit, walked_max, sink);
}

/* Where looking every member up in each of the others would cost more than gathering the others,
 * they are gathered, so the work never exceeds the sum of the sizes by much. */
size_t filter_difference(const Algebra *algebra, size_t limit, size_t walked_max,
                         MemberSink *sink) {
    const Source *others = algebra->sources + 1;
    size_t count = algebra->count - 1;
    size_t size = value_count(&algebra->sources[0].value);
    size_t walked = size < walked_max ? size : walked_max;
    Source pair[2] = {algebra->sources[0]};
    if (count > 1 && 2 * sources_total(others, count) < walked * (count - 1)) {
        SetBuilder builder = set_builder_make(LAYOUT_DICT, false, NULL);
        for (size_t i = 0; i < count; i++) {
            members_emit(&others[i].value, &builder.sink);
        }
        pair[1].value = set_builder_finish(&builder);
    }
    Algebra gathered = {DIFFERENCE, .sources = pair, .count = 2};
    size_t found = filter(pair[1].value.type == TYPE_NONE ? algebra : &gathered, subtract_batch,
                          limit, walked_max, sink);
    value_free(&pair[1].value);
    return found;
}
