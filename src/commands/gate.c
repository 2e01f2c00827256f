/* A job takes effect at its commit, with the sources as it found them, so nobody may write a
 * pinned key meanwhile. Expiry is the one write that cannot be held back. Once a pinned key is
 * past its deadline the job is *overdue*: it counts as having run just before that moment, so
 * its keys are withheld, and listings of keys wait, until the commit.
 *
 * A parked client *claims* its keys, which denies them to new jobs. With retries in order of
 * arrival, the first parked client therefore runs at the latest when today's jobs are done.
 *
 * A command also waits here while one of its keys has more due members than one step can reap.
 * Each of its tries takes another step.
 *
 * A primary does not slow down for its replica. So once jobs have held its stream up, that stream
 * *catches up*: for a few times as long as it has waited, nobody else starts a job. */
#include "gate.h"

#include "access.h"
#include "dispatch.h"
#include "refusal.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/keyspace/pins.h"
#include "venn/keyspace/replica.h"

/* A primary's command changes even a key that it only reads, if that hides members. */
static bool conflicts(void *from_primary, Access access) {
    Pin pin = db_pin(access.db, access.key);
    return pin.withheld > 0 ||
           (pin_is_held(pin) &&
            (access.writes || (*(bool *)from_primary && db_hides_members(access.db, access.key))));
}

static bool must_wait_for_jobs(const Call *call) {
    jobs_withhold_overdue(&call->engine->jobs, call->now);
    CommandFlags flags = access_flags(call);
    return (flags & CMD_JOINS) || ((flags & CMD_FORKS) && call->engine->jobs.in_place_count > 0) ||
           (call->engine->jobs.overdue_count > 0 && (flags & CMD_LISTS_KEYS)) ||
           access_any(call, conflicts, &(bool){call->from_primary});
}

static bool is_withheld(void *context, Access access) {
    (void)context;
    return db_pin(access.db, access.key).withheld > 0;
}

bool engine_may_time_out(Engine *engine, Client *client) {
    engine_tick(engine, NULL);
    jobs_withhold_overdue(&engine->jobs, engine_now(engine));
    Call call = call_make(engine, client, &client->held, 0);
    return engine->jobs.overdue_count == 0 || !access_any(&call, is_withheld, NULL);
}

/* While others are still to have their try, a newcomer goes behind them. */
static bool is_behind_others(const Call *call) {
    const Jobs *jobs = &call->engine->jobs;
    return !list_is_empty(&jobs->retrying) && jobs->retried != call->client;
}

static bool is_spoken_for(void *context, Access access) {
    (void)context;
    Pin pin = db_pin(access.db, access.key);
    return pin.destinations > 0 || pin.claims > 0;
}

bool gate_may_pin(const Call *call) {
    const Jobs *jobs = &call->engine->jobs;
    if (is_behind_others(call) || (call->engine->upstream.catch_up_by_us && !call->from_primary)) {
        return false;
    }
    return jobs->running_count == 0 ||
           (jobs->joiners == 0 && !jobs->when_idle && !access_any(call, is_spoken_for, NULL));
}

static bool claim(void *context, Access access) {
    (void)context;
    db_pin_add(access.db, access.key, (Pin){.claims = 1});
    return false;
}

static bool unclaim(void *context, Access access) {
    (void)context;
    db_pin_subtract(access.db, access.key, (Pin){.claims = 1});
    return false;
}

static void park_on(Link *list, const Call *call) {
    Client *client = call->client;
    call->engine->stats.parks += client->held.argv == NULL;
    call_hold(call);
    client->state = CLIENT_PARKED;
    call->engine->jobs.parked_count++;
    list_append(list, &client->parked_link);
}

void gate_defer(const Call *call) {
    park_on(&call->engine->jobs.retrying, call);
}

static void park(const Call *call, bool joins) {
    Jobs *jobs = &call->engine->jobs;
    if (is_behind_others(call)) {
        gate_defer(call);
        return;
    }
    if (call->from_primary) {
        call->engine->upstream.parked_us = call->engine->now_us;
    }
    park_on(&jobs->parked, call);
    jobs->joiners += joins;
    access_any(call, claim, NULL);
    call->client->has_claims = true;
    call->client->joins = joins;
}

void gate_park(const Call *call) {
    park(call, access_flags(call) & (CMD_JOINS | CMD_FORKS));
}

void gate_join(const Call *call) {
    park(call, true);
}

static bool keeps_due_members(void *now, Access access) {
    return db_reap_some_members(access.db, access.key, *(int64_t *)now);
}

bool gate_holds_for_pause(const Call *call) {
    Engine *engine = call->engine;
    bool holds = call->client->peer != PEER_REPLICA &&
                 (engine->pause == PAUSE_ALL || (access_flags(call) & (CMD_WRITE | CMD_MAY_WRITE)));
    if (holds) {
        park_on(&engine->jobs.paused, call);
        call->client->is_paused = true;
    }
    return holds;
}

void engine_pause(Engine *engine, Pause pause) {
    engine->pause = pause;
    keyspace_hold_still(engine->keyspace, pause != PAUSE_NONE);
    while (pause == PAUSE_NONE && !list_is_empty(&engine->jobs.paused)) {
        Link *link = engine->jobs.paused.next;
        list_remove(link);
        list_append(&engine->jobs.retrying, link);
    }
}

bool gate_admits(const Call *call) {
    Engine *engine = call->engine;
    if (engine->jobs.running_count > 0 && must_wait_for_jobs(call)) {
        gate_park(call);
        return false;
    }
    if (keyspace_may_have_due_members(engine->keyspace, call->now) &&
        access_any(call, keeps_due_members, &(int64_t){call->now})) {
        gate_defer(call);
        return false;
    }
    return true;
}

static void drop_claims(Engine *engine, Client *client) {
    if (client->has_claims) {
        Call call = call_make(engine, client, &client->held, 0);
        engine->jobs.joiners -= client->joins;
        access_any(&call, unclaim, NULL);
        client->has_claims = false;
    }
}

void gate_unpark(Engine *engine, Client *client) {
    drop_claims(engine, client);
    list_remove(&client->parked_link);
    engine->jobs.parked_count--;
    client->is_paused = false;
    client->state = CLIENT_READY;
}

static void begin_catch_up(Upstream *upstream, int64_t now_us) {
    enum { TIMES_THE_WAIT = 4 };
    int64_t from = upstream->catch_up_by_us > now_us ? upstream->catch_up_by_us : now_us;
    upstream->catch_up_by_us = from + TIMES_THE_WAIT * (now_us - upstream->parked_us);
    upstream->parked_us = 0;
}

static void retry(Engine *engine, Client *client) {
    gate_unpark(engine, client);
    client_admit_pushes(client);
    engine_tick(engine, client->held.command);
    if (client->peer == PEER_PRIMARY && engine->upstream.parked_us) {
        begin_catch_up(&engine->upstream, engine->now_us);
    }
    HeldCommand request = client->held;
    engine->jobs.retried = client;
    /* The server may have become a replica meanwhile. */
    if (!engine->role_refusal || !request_refuse(engine, client, &request)) {
        dispatch_admitted(engine, client, &request);
    }
    engine->jobs.retried = NULL;
    engine_tick_after(engine, client, &client->held, NULL);
    if (client->state == CLIENT_PARKED) {
        return;
    }
    if (client->state != CLIENT_BLOCKED) {
        held_command_release(&client->held);
    }
    engine->resumed(client);
    if (engine->carry_on && client->state == CLIENT_READY) {
        engine->carry_on(client);
    }
}

void engine_retry_parked(Engine *engine) {
    enum { SHARE_US = 500 };
    Link *retrying = &engine->jobs.retrying;
    if (list_is_empty(retrying)) {
        return;
    }
    engine_tick(engine, NULL);
    for (int64_t stop_at = engine->now_us + SHARE_US;
         !list_is_empty(retrying) && engine->now_us <= stop_at;) {
        retry(engine, CONTAINER_OF(retrying->next, Client, parked_link));
    }
}

static void make_parked_due(Engine *engine) {
    Link *front = engine->jobs.retrying.next;
    /* A client must yield only to the claims of those before it. */
    while (!list_is_empty(&engine->jobs.parked)) {
        Client *client = CONTAINER_OF(engine->jobs.parked.next, Client, parked_link);
        drop_claims(engine, client);
        list_remove(&client->parked_link);
        list_append(front, &client->parked_link);
    }
}

void gate_reopen(Engine *engine) {
    make_parked_due(engine);
    engine_retry_parked(engine);
}

void engine_end_catch_up(Engine *engine) {
    engine->upstream.catch_up_by_us = 0;
    make_parked_due(engine);
}
