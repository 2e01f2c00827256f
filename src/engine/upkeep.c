#include "venn/engine/upkeep.h"

#include "venn/base/clock.h"
#include "venn/engine/blocked.h"
#include "venn/engine/view_outdated.h"
#include "venn/engine/view_upkeep.h"
#include "venn/keyspace/member_deadlines.h"

#include <assert.h>

enum { SLICE_US = 500, TIMES_THE_CLIENTS_MAX = 8 };

void upkeep_tick(Engine *engine) {
    engine->upkeep.is_due = true;
    views_review_outdated(engine);
    if (!engine->upkeep.has_child) {
        defrag_tick(&engine->upkeep.defrag, &engine->settings->defrag, clock_steady_us());
    }
    if (engine->pause == PAUSE_NONE) {
        meter_switch(&engine->meter, NULL);
        blocking_poll(&engine->blocking);
        blocked_serve(engine);
    }
}

static void ring_alarms(Engine *engine) {
    meter_switch(&engine->meter, NULL);
    blocking_ring(&engine->blocking, engine_now(engine));
    if (engine->pause == PAUSE_NONE) {
        blocked_serve(engine);
    }
}

/* The keys that commands are waiting for take turns. */
static void reap_for_waiters(Waits *waits, int64_t now) {
    Waitlist *list = CONTAINER_OF(waits->reaping.next, Waitlist, flag_link);
    list_remove(&list->flag_link);
    if (db_reap_some_members(list->db, list->key, now)) {
        list_append(&waits->reaping, &list->flag_link);
    } else {
        wait_wake(waits, wait_first(&list->sleepers));
    }
}

/* A child would keep a copy of each page that this writes to. */
static bool give_memory_back(Engine *engine, int64_t now) {
    return !engine->upkeep.has_child &&
           (keyspace_return_sets(engine->keyspace, &engine->settings->limits, now) ||
            defrag_step(&engine->upkeep.defrag, engine->keyspace));
}

/* Returns whether more is due. */
static bool step(Engine *engine, int64_t now) {
    Upkeep *upkeep = &engine->upkeep;
    if (!list_is_empty(&engine->waits.reaping)) {
        reap_for_waiters(&engine->waits, now);
    }
    if (upkeep->is_due) {
        upkeep->is_due = keyspace_maintain(engine->keyspace, now, !upkeep->leaves_expired) ||
                         give_memory_back(engine, now);
    }
    return upkeep->is_due || !list_is_empty(&engine->waits.reaping);
}

static uint64_t count_reaped(const KeyspaceStats *stats) {
    return stats->expired + stats->expired_members;
}

static void step_first_chore(Engine *engine) {
    Chore *chore = CONTAINER_OF(engine->upkeep.chores.next, Chore, link);
    list_remove(&chore->link);
    if (chore->step(chore)) {
        upkeep_add_chore(engine, chore);
    }
}

void upkeep_finish_chores(Engine *engine) {
    while (!list_is_empty(&engine->upkeep.chores)) {
        step_first_chore(engine);
    }
}

/* Patching a member takes longer than writing it did, so chores get twice the clients' time. */
static void do_chores(Engine *engine, int64_t clients_us) {
    Link *chores = &engine->upkeep.chores;
    int64_t share_us = SLICE_US / 2 + 2 * (clients_us < SLICE_US ? clients_us : SLICE_US);
    meter_switch(&engine->meter, NULL);
    int64_t end_us = clock_steady_us() + share_us;
    while (!list_is_empty(chores)) {
        step_first_chore(engine);
        if (clock_steady_us() >= end_us) {
            break;
        }
    }
    engine->upkeep.views_are_due = views_catch_up(engine, end_us);
}

/* Removing something can take longer than giving it its deadline did. So a slice goes on past its
 * time until it has reaped as much as the clients have just given deadlines to, and expiry keeps
 * pace with any writer. A mass of deadlines that were set long ago holds up nobody. */
void upkeep_run(Engine *engine, int64_t clients_us) {
    assert(!engine->call);
    if (!list_is_empty(&engine->upkeep.chores) || !list_is_empty(&engine->views.later) ||
        views_have_news(engine) || engine->upkeep.views_are_due) {
        do_chores(engine, clients_us);
    }
    if (engine->blocking.alarms.first != NO_DEADLINE) {
        ring_alarms(engine);
    }
    const KeyspaceStats *stats = keyspace_stats(engine->keyspace);
    uint64_t owed = stats->deadlines_set - engine->upkeep.deadlines_set;
    engine->upkeep.deadlines_set = stats->deadlines_set;
    if (!engine->upkeep.is_due && list_is_empty(&engine->waits.reaping)) {
        return;
    }
    meter_switch(&engine->meter, NULL);
    uint64_t before = count_reaped(stats);
    uint64_t reaped = 0;
    int64_t start = clock_steady_us();
    while (step(engine, engine_now(engine))) {
        int64_t spent = clock_steady_us() - start;
        bool is_reaping = count_reaped(stats) - before > reaped;
        reaped = count_reaped(stats) - before;
        bool owes = is_reaping && reaped < owed && spent < TIMES_THE_CLIENTS_MAX * clients_us;
        if (spent >= SLICE_US && !owes) {
            engine->rare_stats.reapings_cut_short += is_reaping;
            break;
        }
    }
    views_follow_news(engine, 0, engine_now(engine));
    /* A blocked pop may have been waiting for its key's expired members to go. */
    if (engine->pause == PAUSE_NONE) {
        blocked_serve(engine);
    }
}
