/* The two readers of the stream of effects. The replica's first actor is its primary, and the
 * others only read. */
#include "support/sim.h"
#include "venn/engine/replay.h"
#include "venn/engine/upkeep.h"
#include "venn/engine/upstream.h"
#include "venn/engine/view_outdated.h"
#include "venn/keyspace/replica.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void records_attach(Sim *sim) {
    effects_start(sim->real->engine.keyspace, FOR_LOG);
    effects_start(sim->real->engine.keyspace, FOR_REPLICAS);
    Rig *rig = sim_rig(sim->seed / 3 % 2 * 3);
    rig->holds_ready = true;
    rig->engine.role_refusal = "READONLY";
    keyspace_be_replica(rig->engine.keyspace, true);
    upstream_attach(&rig->engine, &rig->actors[0].client);
    sim->replica = (SimReplica){rig, .patience = {.epoch = 1}};
}

static void collect(Reply *stream, Buffer *into) {
    for (Slice part; reply_peek(stream, &part, 1, SIZE_MAX) > 0;) {
        buffer_append(into, part);
        reply_consume(stream, part.length);
    }
}

void records_collect(Sim *sim) {
    collect(effects_stream(sim->real->engine.keyspace, FOR_LOG), &sim->log);
    collect(effects_stream(sim->real->engine.keyspace, FOR_REPLICAS), &sim->replica.stream);
}

static void apply_some(Sim *sim) {
    SimReplica *replica = &sim->replica;
    Engine *engine = &replica->rig->engine;
    Client *primary = &replica->rig->actors[0].client;
    if (engine_run_if_ready(engine, primary)) {
        patience_watch(sim, &replica->patience, replica->rig, NULL);
    }
    RequestBatch batch = {0};
    Slice left = buffer_slice(&replica->stream);
    left = (Slice){left.data + replica->taken, left.length - replica->taken};
    request_parse(&batch, &(RequestProgress){0}, left,
                  &(RequestLimits){.max_requests = 1 + sim_draw(sim, 8), .max_bulk = left.length});
    size_t count = engine_run(engine, primary, batch.requests, batch.count, INT64_MAX);
    for (size_t i = 0; i < count; i++) {
        replica->taken += batch.requests[i].size;
    }
    request_batch_release(&batch);
    upstream_pace(engine, engine->upstream.applied < replica->stream.length);
    sim->sights->counts[SEEN_CATCH_UP] += engine->upstream.catch_up_by_us != 0;
    if (engine->upstream.fault.length > 0) {
        sim_fail(sim, "the replica %s", engine->upstream.fault.data);
    }
}

/* A job that reads must reply as the same command does on the loop, at the job's start. */
static void promise(SimReplica *replica, size_t who, const char *command) {
    Rig *rig = replica->rig;
    size_t threshold = rig->settings.job_threshold;
    rig->settings.job_threshold = SIZE_MAX;
    Actor witness;
    actor_open(&witness, rig);
    witness.client.db = rig->actors[who].client.db;
    buffer_printf(&replica->promised[who], "%s", actor_ask(&witness, command));
    actor_close(&witness);
    rig->settings.job_threshold = threshold;
}

static void take_reply(Sim *sim, size_t who) {
    Actor *actor = &sim->replica.rig->actors[who];
    Buffer *promised = &sim->replica.promised[who];
    const char *got = actor_reply(actor, ORDER_AS_SENT);
    if (promised->length > 0 && strcmp(got, promised->data) != 0) {
        sim_fail(sim, "a reader of the replica: want %s, got %s", promised->data, got);
    }
    buffer_release(promised);
}

static void commit(Sim *sim, size_t who) {
    actor_commit(&sim->replica.rig->actors[who]);
    take_reply(sim, who);
}

static void read_replica(Sim *sim, size_t who) {
    Actor *actor = &sim->replica.rig->actors[who];
    Buffer text = {0};
    take_reply(sim, who);
    workload_draw(sim, sim->features & WITH_OVERLOAD ? WORK_HOT_READ : WORK_READ, false, &text);
    if (actor_send(actor, text.data) == ACTOR_WORKING) {
        promise(&sim->replica, who, text.data);
    }
    buffer_release(&text);
}

static void take_turn(Sim *sim) {
    SimReplica *replica = &sim->replica;
    Engine *engine = &replica->rig->engine;
    rig_do_chores(replica->rig);
    apply_some(sim);
    upkeep_tick(engine);
    rig_turn(replica->rig);
    patience_end_turn(&replica->patience, replica->rig);
}

void replica_step(Sim *sim) {
    Rig *rig = sim->replica.rig;
    size_t who = sim_draw(sim, 2) == 0 ? 0 : sim_draw(sim, RIG_ACTORS);
    if (sim_draw(sim, 8) == 0) {
        take_turn(sim);
    } else if (actor_job(&rig->actors[who])) {
        commit(sim, who);
    } else if (who == 0) {
        apply_some(sim);
    } else if (actor_state(&rig->actors[who]) == ACTOR_READY) {
        read_replica(sim, who);
    } else {
        engine_run_ready(&rig->engine);
    }
    patience_watch(sim, &sim->replica.patience, rig, NULL);
}

static void expect_dump(Sim *sim, Rig *rig, const char *name, const char *want) {
    Buffer got = rig_dump(rig);
    sim_expect_dump(sim, name, got.data, want);
    buffer_release(&got);
    rig_free(rig);
}

static void conclude_replica(Sim *sim, const char *dump) {
    SimReplica *replica = &sim->replica;
    Engine *engine = &replica->rig->engine;
    do {
        for (size_t who = 0; who < RIG_ACTORS; who++) {
            if (actor_job(&replica->rig->actors[who])) {
                commit(sim, who);
                patience_watch(sim, &replica->patience, replica->rig, NULL);
            }
        }
        take_turn(sim);
        patience_watch(sim, &replica->patience, replica->rig, NULL);
    } while (replica->taken < replica->stream.length || !rig_is_idle(replica->rig) ||
             engine->waits.parked_count > 0);
    for (size_t who = 0; who < RIG_ACTORS; who++) {
        take_reply(sim, who);
    }
    assert_int_equal(engine->upstream.applied, replica->stream.length);
    for (size_t i = 0; i < keyspace_db_count(engine->keyspace); i++) {
        assert_null(views_first_outdated(&engine->views, keyspace_db(engine->keyspace, i)));
    }
    expect_dump(sim, replica->rig, "the replica", dump);
    buffer_release(&replica->stream);
}

static void write_file(Buffer *path, const char *folder, const char *name, Slice bytes) {
    buffer_printf(path, "%s/%s", folder, name);
    FILE *file = fopen(path->data, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes.data, 1, bytes.length, file), bytes.length);
    assert_int_equal(fclose(file), 0);
}

static void conclude_log(Sim *sim, const char *dump) {
    char folder[] = "/tmp/venn-sim-XXXXXX";
    assert_non_null(mkdtemp(folder));
    Buffer paths[2] = {0};
    write_file(&paths[0], folder, "a.manifest", SLICE("file a.1.incr.aof seq 1 type i\n"));
    write_file(&paths[1], folder, "a.1.incr.aof", buffer_slice(&sim->log));
    Rig *rig = sim_rig(SIZE_MAX);
    Load load = {rig->engine.keyspace, &rig->settings.limits, .now = *sim->now_ms};
    rig->engine.loading = true;
    bool is_loaded = engine_replay_log(&rig->engine, (AofNames){folder, "a"}, &load, false);
    rig->engine.loading = false;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_int_equal(unlink(paths[i].data), 0);
        buffer_release(&paths[i]);
    }
    assert_int_equal(rmdir(folder), 0);
    if (!is_loaded) {
        sim_fail(sim, "%s", load.error.data);
    }
    expect_dump(sim, rig, "the log", dump);
    buffer_release(&sim->log);
}

void records_conclude(Sim *sim, const char *dump) {
    conclude_log(sim, dump);
    conclude_replica(sim, dump);
}
