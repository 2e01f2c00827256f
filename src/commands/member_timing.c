#include "member_timing.h"

#include "member_args.h"
#include "venn/keyspace/member_deadlines.h"

bool call_refuse_more_deadlines(Call *call, Slice key, const Entry *entry, size_t members) {
    return entry &&
           call_refuse_growth(call, &(Entry){.value = db_member_deadlines(call->db, key, entry)},
                              members);
}

Timing timing_clear(Call *call, Slice key, Entry *entry) {
    return (Timing){call,
                    key,
                    entry,
                    db_member_deadlines(call->db, key, entry),
                    .action = TIMING_CLEARS,
                    .recorded = reply_make(2)};
}

Timing timing_set(Call *call, Slice key, Entry *entry, int64_t deadline) {
    Timing timing = timing_clear(call, key, entry);
    timing.deadline = deadline;
    timing.action =
        db_deadline_is_past(call->db, deadline, call->now) ? TIMING_REMOVES : TIMING_SETS;
    return timing;
}

bool timing_apply(Timing *timing, Slice member) {
    if (timing->action == TIMING_SETS) {
        deadlines_set(&timing->deadlines, member, timing->deadline);
    } else if (timing->action == TIMING_REMOVES) {
        deadlines_clear(&timing->deadlines, &member, 1);
        value_remove(&timing->entry->value, &member, 1);
    } else if (deadlines_clear(&timing->deadlines, &member, 1) == 0) {
        return false;
    }
    timing->changed++;
    if (timing->call->effect) {
        reply_bulk(&timing->recorded, member);
    }
    return true;
}

static Reply *begin_effect(const Timing *timing) {
    static const struct {
        const char *set;
        const char *clear;
    } names[TYPE_COUNT] = {
        [TYPE_SET] = {"SPEXPIREAT", "SPERSIST"},
        [TYPE_ZSET] = {"ZPEXPIREAT", "ZPERSIST"},
    };
    Effect *effect = timing->call->effect;
    ValueType type = timing->entry->value.type;
    if (timing->action == TIMING_REMOVES) {
        return effect_begin(effect, 2 + timing->changed, member_removal_command(type), timing->key);
    }
    bool sets = timing->action == TIMING_SETS;
    Reply *words = effect_begin(effect, 4U + sets + timing->changed,
                                sets ? names[type].set : names[type].clear, timing->key);
    if (sets) {
        reply_bulk_integer(words, timing->deadline);
    }
    reply_text(words, member_keyword(type));
    reply_bulk_integer(words, (int64_t)timing->changed);
    return words;
}

void timing_finish(Timing *timing) {
    Call *call = timing->call;
    if (timing->changed == 0) {
        return;
    }
    if (call->effect) {
        reply_splice(begin_effect(timing), &timing->recorded);
        reply_release(&timing->recorded);
    }
    if (timing->action == TIMING_REMOVES) {
        keyspace_stats(call->engine->keyspace)->expired_members += timing->changed;
    }
    call->members_changed = timing->changed;
    db_put_member_deadlines(call->db, timing->key, timing->entry, timing->deadlines);
    db_modified(call->db, timing->key, timing->entry);
}
