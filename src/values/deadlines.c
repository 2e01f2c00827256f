#include "venn/values/deadlines.h"

#include <math.h>

static const ValueLimits limits = {.zset_listpack_entries = 64, .zset_listpack_value = 64};

int64_t deadlines_get(const Deadlines *deadlines, Slice member) {
    double deadline = NO_DEADLINE;
    return deadlines->type != TYPE_NONE && zset_score(deadlines, member, &deadline)
               ? (int64_t)deadline
               : NO_DEADLINE;
}

int64_t deadlines_first(const Deadlines *deadlines) {
    double first = NO_DEADLINE;
    if (value_count(deadlines) > 0) {
        zset_at(deadlines, 0, &first);
    }
    return (int64_t)first;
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
    if (reaper->next) {
        reaper->next->take(reaper->next, batch);
    }
}

void deadlines_reap(Deadlines *deadlines, size_t count, Value *collection, MemberSink *removed) {
    Reaper reaper = {{remove_members}, collection, removed};
    zset_emit(deadlines, (RankSpan){0, count}, ASCENDING, &reaper.sink);
    zset_remove_span(deadlines, (RankSpan){0, count});
}

ZsetLoader *deadlines_loader_new(void) {
    return zset_loader_new(false, &limits);
}

typedef struct {
    MemberSink sink;
    const Value *collection;
    bool all_found;
} RollCall;

static void call_roll(MemberSink *sink, const MemberBatch *batch) {
    RollCall *roll = (RollCall *)sink;
    double scores[MEMBER_BATCH];
    members_look_up(roll->collection, batch->members, batch->count, scores);
    for (size_t i = 0; i < batch->count; i++) {
        roll->all_found &= !isnan(scores[i]);
    }
}

bool deadlines_suit(const Deadlines *deadlines, const Value *collection) {
    if (!value_names_members(collection)) {
        return deadlines->type == TYPE_NONE;
    }
    RollCall roll = {{call_roll}, collection, true};
    members_emit(deadlines, &roll.sink);
    return roll.all_found;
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
