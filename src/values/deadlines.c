#include "venn/values/deadlines.h"

#include <math.h>

static const ValueLimits limits = {.zset_listpack_entries = 64, .zset_listpack_value = 64};

int64_t deadlines_get(const Deadlines *deadlines, Slice member) {
    double deadline = NO_DEADLINE;
    return deadlines->type != TYPE_NONE && zset_score(deadlines, member, &deadline)
               ? (int64_t)deadline
               : NO_DEADLINE;
}

typedef struct {
    MemberSink sink;
    int64_t deadline;
} FirstDeadline;

static void take_first(MemberSink *sink, const MemberBatch *batch) {
    ((FirstDeadline *)sink)->deadline = (int64_t)batch->scores[0];
}

int64_t deadlines_first(const Deadlines *deadlines) {
    FirstDeadline first = {{take_first}, NO_DEADLINE};
    if (value_count(deadlines) > 0) {
        zset_emit(deadlines, (RankSpan){0, 1}, ASCENDING, &first.sink);
    }
    return first.deadline;
}

size_t deadlines_count_due(const Deadlines *deadlines, int64_t now) {
    if (deadlines->type == TYPE_NONE) {
        return 0;
    }
    return rank_span_length(zset_ranks_by_score(deadlines, (ScoreBound){-INFINITY, false},
                                                (ScoreBound){(double)now, true}));
}

void deadlines_set(Deadlines *deadlines, Slice member, int64_t deadline) {
    if (deadlines->type == TYPE_NONE) {
        *deadlines = zset_new(member, 1, &limits);
    }
    zset_update(deadlines, member, &(double){(double)deadline}, (ZsetRule){0}, &limits);
}

size_t deadlines_clear(Deadlines *deadlines, const Slice *members, size_t count) {
    return deadlines->type == TYPE_NONE ? 0 : value_remove(deadlines, members, count);
}

typedef struct {
    MemberSink sink;
    Value *collection;
    MemberSink *next;
} Reaper;

static void remove_members(MemberSink *sink, const MemberBatch *batch) {
    Reaper *reaper = (Reaper *)sink;
    value_remove(reaper->collection, batch->members, batch->count);
    reaper->next->take(reaper->next, batch);
}

void deadlines_reap(Deadlines *deadlines, size_t count, Value *collection, MemberSink *removed) {
    Reaper reaper = {{remove_members}, collection, removed};
    zset_emit(deadlines, (RankSpan){0, count}, ASCENDING, &reaper.sink);
    zset_remove_span(deadlines, (RankSpan){0, count});
}

static void erase(MemberSink *sink, const MemberBatch *batch) {
    DeadlineEraser *eraser = (DeadlineEraser *)sink;
    deadlines_clear(eraser->deadlines, batch->members, batch->count);
    if (eraser->next) {
        eraser->next->take(eraser->next, batch);
    }
}

DeadlineEraser deadline_eraser(Deadlines *deadlines, MemberSink *next) {
    return (DeadlineEraser){{erase}, deadlines, next};
}
