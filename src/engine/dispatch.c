/* A request's way to its handler: its row, admission, and afterwards the blocked clients that it
 * has given something to pop. A parked command takes the same way again, from admission on. */
#include "venn/engine/dispatch.h"

#include "engine/jobs/stand_in.h"
#include "venn/engine/admission.h"
#include "venn/engine/blocked.h"
#include "venn/engine/drafts.h"
#include "venn/engine/invoke.h"
#include "venn/engine/resolve.h"
#include "venn/engine/upstream.h"
#include "venn/engine/view_upkeep.h"

#include <assert.h>

static inline Verdict admit_and_run(Call *call, Origin origin) {
    Verdict verdict = admit(call, origin);
    if (verdict == VERDICT_RUN) {
        call_invoke(call);
    } else if (verdict == VERDICT_QUEUE) {
        const HeldCommand *request = call->request;
        transaction_queue(&call->client->transaction, held_command_keep(request));
        reply_status(call->reply, "QUEUED");
    }
    return verdict;
}

/* Neither a primary nor a replica is answered, so what cannot run ends the connection. */
static void dispatch_for_peer(Call *call) {
    Engine *engine = call->engine;
    Client *client = call->client;
    if (client->peer == PEER_REPLICA) {
        bool is_refused = admit_and_run(call, FROM_REPLICA) == VERDICT_REFUSED;
        client->state = is_refused ? CLIENT_CLOSING : client->state;
        return;
    }
    if (engine->upstream.fault.length > 0) {
        client->state = CLIENT_CLOSING;
        return;
    }
    upstream_apply(engine, true);
    if (admit_and_run(call, FROM_PRIMARY) == VERDICT_REFUSED) {
        upstream_fail(call);
        client->state = CLIENT_CLOSING;
    }
    upstream_apply(engine, false);
}

static inline void dispatch(Engine *engine, Client *client, const HeldCommand *request) {
    Call call = call_make(engine, client, request, engine_now(engine));
    if (client->peer != PEER_USER) {
        dispatch_for_peer(&call);
    } else if (admit_and_run(&call, FROM_CLIENT) == VERDICT_REFUSED) {
        client->transaction.refused = client->transaction.open;
    }
    if (client->muted) {
        reply_release(&engine->discarded);
    }
}

/* Under a busy script, the keys have been changed by half a script. */
static bool may_serve_blocked(const Engine *engine) {
    return !list_is_empty(&engine->blocking.changed) && !engine->busy_refusal;
}

static bool keeps_caching_exception(const Client *client) {
    const CommandEntry *last = client->last_command;
    return client->transaction.open ||
           (last && slice_starts_with(slice_of(last->row->name), SLICE("client|")));
}

static void begin_request(Engine *engine, Client *client, const HeldCommand *request) {
    if (client->tracker) {
        tracking_begin_request(&engine->tracking, client->tracker, keeps_caching_exception(client));
    }
    client_admit_pushes(client);
    client->muted = client->reply_mode != REPLIES_ON;
    if (client->reply_mode == REPLIES_SKIP_NEXT) {
        client->reply_mode = REPLIES_ON;
    }
    client->last_command = request->command;
}

size_t engine_run(Engine *engine, Client *client, const Request *requests, size_t count,
                  int64_t stop_at_us) {
    Meter *meter = &engine->meter;
    HeldCommand resolved[REQUEST_BATCH_MAX];
    requests_resolve(engine->commands, client, requests, count, resolved);
    const HeldCommand *last = resolved;
    size_t taken = 0;
    for (; taken < count && client->state == CLIENT_READY; taken++) {
        const HeldCommand *request = &resolved[taken];
        if (taken > 0 && reply_memory(&client->reply) > CLIENT_OUTPUT_PAUSE) {
            break;
        }
        /* A series of one quick command, all received before the first began, shares a reading. */
        if (request->command != meter->timed || !meter_may_skip(meter, request)) {
            meter_conclude(meter, client, last, request->command);
            if (taken > 0 && meter->now_us > stop_at_us) {
                break;
            }
        }
        last = request;
        db_expect_next(client->db);
        if (client->peer == PEER_PRIMARY) {
            engine->upstream.taken += requests[taken].size;
            request = carrier_open(&engine->upstream.carriers, engine->commands, request);
        }
        if (request->argc > 0) {
            begin_request(engine, client, request);
            dispatch(engine, client, request);
        }
        if (may_serve_blocked(engine)) {
            meter_conclude(meter, client, last, NULL);
            blocked_serve(engine);
        }
    }
    meter_conclude(meter, client, last, NULL);
    return taken;
}

static void try_again(Engine *engine, Client *client) {
    assert(!engine->call);
    meter_switch(&engine->meter, client->held.command);
    if (client->peer == PEER_PRIMARY) {
        upstream_begin_catch_up(engine, &client->wait);
    }
    if (client->drafts) {
        drafts_unlock(client);
    }
    wait_begin_try(&engine->waits, client);
    dispatch(engine, client, &client->held);
    bool ends_drafts =
        client->drafts && (client->state != CLIENT_WAITING || client->holes || client->job);
    meter_conclude_try(&engine->meter, client, ends_drafts ? drafts_end(client) : 0);
    if (client->state != CLIENT_WAITING) {
        wait_end(&engine->waits, client);
    }
    if (may_serve_blocked(engine)) {
        blocked_serve(engine);
    }
}

Client *engine_run_ready(Engine *engine) {
    Client *client = waits_take_ready(&engine->waits);
    if (client && client->state == CLIENT_WAITING) {
        try_again(engine, client);
    }
    if (!client || !client->is_stand_in) {
        return client;
    }
    if (client->state != CLIENT_WAITING) {
        stand_in_free(client);
    }
    return NULL;
}

bool engine_run_if_ready(Engine *engine, Client *client) {
    Link *link = &client->wait.ready_link;
    if (list_is_empty(link)) {
        return false;
    }
    list_remove(link);
    list_append(engine->waits.ready.next, link);
    return engine_run_ready(engine) != NULL;
}

void engine_begin_turn(Engine *engine) {
    wait_wake(&engine->waits, wait_first(&engine->waits.room));
    wait_wake_all(&engine->waits, &engine->waits.next_turn);
}

/* Those who wait for room need no turn while a worker is freeing memory: its end brings one. Upkeep
 * does not run while the server loads. */
bool engine_has_work(const Engine *engine) {
    const Waits *waits = &engine->waits;
    bool has_upkeep = !list_is_empty(&waits->reaping) || engine->upkeep.is_due ||
                      !list_is_empty(&engine->upkeep.chores) || engine->upkeep.views_are_due ||
                      views_have_news(engine);
    return !list_is_empty(&waits->ready) || !list_is_empty(&waits->next_turn) ||
           (has_upkeep && !engine->loading) ||
           (!list_is_empty(&waits->room) && keyspace_stats(engine->keyspace)->freeing == 0);
}
