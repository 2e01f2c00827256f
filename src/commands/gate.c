/* A job takes effect at its commit, with the sources as it found them, so nobody may write a
 * pinned key meanwhile. Expiry is the one write that cannot be held back. Once a pinned key is
 * past its deadline the job is *overdue*: it counts as having run just before that moment, and
 * whatever could show that it has not waits for the commit.
 *
 * A parked client *claims* its keys, which denies them to new jobs. With retries in order of
 * arrival, the first parked client therefore runs at the latest when today's jobs are done. */
#include "gate.h"

#include "access.h"
#include "dispatch.h"
#include "venn/keyspace/pins.h"

static bool conflicts(void *context, Access access) {
    bool overdue = *(const bool *)context;
    Pin pin = db_pin(access.db, access.key);
    return pin.withheld > 0 || (pin_is_held(pin) && (access.writes || overdue));
}

bool gate_must_wait(const Call *call) {
    bool overdue = call->now > call->engine->jobs.first_deadline;
    unsigned flags = access_flags(call);
    return (flags & CMD_JOINS) || (overdue && (flags & CMD_LISTS_KEYS)) ||
           access_any(call, conflicts, &overdue);
}

static bool is_spoken_for(void *context, Access access) {
    (void)context;
    Pin pin = db_pin(access.db, access.key);
    return pin.destinations > 0 || pin.claims > 0;
}

bool gate_may_pin(const Call *call) {
    const Jobs *jobs = &call->engine->jobs;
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

void gate_park(const Call *call) {
    Jobs *jobs = &call->engine->jobs;
    Client *client = call->client;
    call->engine->stats.parks += client->held.argv == NULL;
    call_hold(call);
    client->state = CLIENT_PARKED;
    list_append(&jobs->parked, &client->parked_link);
    jobs->parked_count++;
    jobs->joiners += (access_flags(call) & CMD_JOINS) != 0;
    access_any(call, claim, NULL);
    client->has_claims = true;
}

static void drop_claims(Engine *engine, Client *client) {
    if (client->has_claims) {
        Call call = call_make(engine, client, &client->held, 0);
        engine->jobs.joiners -= (access_flags(&call) & CMD_JOINS) != 0;
        access_any(&call, unclaim, NULL);
        client->has_claims = false;
    }
}

void gate_unpark(Engine *engine, Client *client) {
    drop_claims(engine, client);
    list_remove(&client->parked_link);
    engine->jobs.parked_count--;
    client->state = CLIENT_READY;
}

static void retry(Engine *engine, Client *client) {
    gate_unpark(engine, client);
    engine_tick(engine, client->held.command);
    HeldCommand request = client->held;
    dispatch_admitted(engine, client, &request);
    if (client->state == CLIENT_PARKED) {
        return;
    }
    if (client->state != CLIENT_BLOCKED) {
        held_command_release(&client->held);
    }
    engine->resumed(client);
}

void gate_retry(Engine *engine) {
    Link waiting;
    list_take_all(&waiting, &engine->jobs.parked);
    /* A client must yield only to the claims of those before it. */
    for (Link *link = waiting.next; link != &waiting; link = link->next) {
        drop_claims(engine, CONTAINER_OF(link, Client, parked_link));
    }
    while (!list_is_empty(&waiting)) {
        retry(engine, CONTAINER_OF(waiting.next, Client, parked_link));
    }
}
