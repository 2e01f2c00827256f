/* Stretches of a value whose members are in order: a sorted set or a list. */
#pragma once

#include "venn/values/members.h"

/* The ranks from `start` up to, but without, `end`, which is no lower. */
typedef struct {
    size_t start;
    size_t end;
} RankSpan;

static inline size_t rank_span_length(RankSpan span) {
    return span.end - span.start;
}

typedef enum { ASCENDING, DESCENDING } Direction;

/* LIMIT: skips `offset` ranks in `direction` and keeps `count`, or all if that is negative. A
 * negative offset keeps none. */
typedef struct {
    Direction direction;
    int64_t offset;
    int64_t count;
} Window;

#define WHOLE_WINDOW ((Window){ASCENDING, 0, -1})

RankSpan span_window(RankSpan span, Window window);
/* From `first` to `last` of `size` ranks, counted in `direction`, or from its end if negative. */
RankSpan span_of_indexes(int64_t first, int64_t last, size_t size, Direction direction);

/* An empty span needs no value. */
void span_emit(const Value *value, RankSpan span, Direction direction, MemberSink *sink);
void span_remove(Value *value, RankSpan span);
