/* Two ways for a wait to be endless: nobody wakes it, or others keep overtaking it. */
#include "support/sim.h"

/* Each one ahead in line may need an epoch to wait and one for its job. */
enum { EPOCHS_MAX = 3 * RIG_ACTORS };

bool rig_is_idle(const Rig *rig) {
    return !engine_has_work(&rig->engine) && rig->engine.jobs.away == 0 &&
           list_is_empty(&rig->chores);
}

/* Returns for how many epochs it has been so. */
static uint64_t note(const Patience *patience, uint64_t *since, bool is_so) {
    if (!is_so || *since == 0) {
        *since = is_so ? patience->epoch : 0;
    }
    return is_so ? patience->epoch - *since : 0;
}

/* On a replica, that lasts as long as the primary takes. */
static bool awaits_outdated_view(const Engine *engine, const Client *client) {
    const Link *all = &engine->views.all;
    for (const Link *link = all->next; link != all; link = link->next) {
        const View *view = CONTAINER_OF(link, View, link);
        if (view->outdated_since_us != 0 && client->wait.queue == &view->readers) {
            return true;
        }
    }
    return false;
}

static bool is_paused(const Engine *engine, const Client *client) {
    if (client_waits_for(client, WAIT_VIEW)) {
        return engine->pause != PAUSE_NONE || awaits_outdated_view(engine, client);
    }
    return client_waits_for(client, WAIT_PAUSE) &&
           (engine->pause == PAUSE_ALL ||
            (engine->pause == PAUSE_WRITES && !(client->held.command->row->flags & CMD_READONLY)));
}

void patience_watch(Sim *sim, Patience *patience, Rig *rig, const Wait *server) {
    const Engine *engine = &rig->engine;
    bool is_server_waiting = server && server->queue;
    sim->sights->counts[SEEN_SERVER_WAIT] += is_server_waiting;
    sim->sights->counts[SEEN_OVERDUE] += engine->jobs.overdue > 0;
    if (note(patience, &patience->server_epoch, is_server_waiting) > EPOCHS_MAX) {
        sim_fail(sim, "%s starves at the barrier", "the server");
    }
    /* These two ask again in every round, and so hold nobody past the one in which they could. */
    bool is_idle = rig_is_idle(rig) && !is_server_waiting && !engine->upstream.catch_up_by_us;
    for (size_t who = 0; who < RIG_ACTORS; who++) {
        const Client *client = &rig->actors[who].client;
        bool is_parked = client_is_parked(client) && !is_paused(engine, client);
        sim->sights->counts[client->wait.reason]++;
        note(patience, &patience->job_epochs[who], actor_job(&rig->actors[who]) != NULL);
        bool is_timed = is_parked && (who == 0 || !engine->upstream.catch_up_by_us);
        bool starves = note(patience, &patience->park_epochs[who], is_timed) > EPOCHS_MAX;
        if (starves || (is_parked && is_idle)) {
            sim_fail(sim, "%s of client %zu %s, waiting for reason %d",
                     client->held.command->row->name, who, starves ? "starves" : "is forgotten",
                     client->wait.reason);
        }
    }
}

void patience_end_turn(Patience *patience, Rig *rig) {
    bool is_over = list_is_empty(&rig->chores);
    for (size_t who = 0; who < RIG_ACTORS; who++) {
        uint64_t since = patience->job_epochs[who];
        is_over &= since == 0 || since == patience->epoch;
    }
    patience->epoch += is_over;
}
