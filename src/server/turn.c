/* In a *turn*, the loop polls once and gives each client that has something to run one share. So a
 * turn grows with the clients, and nothing that the server owes can wait for its end. That work is
 * done at the end of each *round* instead: whenever clients have had half a millisecond, and at the
 * end of the turn. Its part of the loop's time is then the same under any number of clients. */
#include "turn.h"

#include "venn/admin/admin.h"
#include "venn/admin/shutdown.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"
#include "venn/cluster/cluster.h"
#include "venn/config/settings.h"
#include "venn/engine/locks.h"
#include "venn/engine/upkeep.h"
#include "venn/monitoring/monitoring.h"
#include "venn/net/limits.h"
#include "venn/net/serving.h"
#include "venn/replication/acks.h"
#include "venn/replication/failover.h"
#include "venn/replication/fsyncs.h"
#include "venn/replication/held.h"
#include "venn/replication/replicas.h"
#include "venn/replication/replication.h"
#include "venn/storage/refusal.h"
#include "venn/storage/storage.h"

static void heed_stop_signal(Server *server) {
    StopSignals *signals = &server->signals;
    const ShutdownManner *manner = signals->wanted;
    if (manner && barrier_pass(&server->engine, &signals->barrier, QUIET_NO_JOBS)) {
        signals->wanted = NULL;
        if (!server->net.is_stopping) {
            admin_shut_down(&server->admin, *manner);
        }
    }
}

/* Whatever changes the data comes first, and commits before the rest, since they free keys and end
 * barriers. Then the log gets all those changes. Only then may anyone hear of them. */
static void end_round(void *context) {
    Server *server = context;
    Net *net = &server->net;
    int64_t clients_us = net->spent_us;
    net->spent_us = 0;
    if (!server->engine.loading && !net->is_stopping) {
        workers_collect(&server->workers);
        replication_apply(&server->replication, clients_us);
        server->engine.upkeep.has_child = server->storage.child.kind != CHILD_NONE;
        upkeep_run(&server->engine, clients_us);
    }
    /* A write to the log, an fsync or a write to each subscriber costs the same for few changes as
     * for many. So where those are slow, rounds grow. A short turn is one round anyway. */
    bool is_timed = clients_us >= SHARE_US / 2;
    int64_t start_us = is_timed ? clock_steady_us() : 0;
    storage_round(&server->storage);
    heed_stop_signal(server);
    if (server->replication.failover.stage != FAILOVER_NONE) {
        failover_round(&server->replication);
    }
    replication_round(&server->replication);
    if (server->engine.router) {
        cluster_round(&server->cluster);
    }
    net->is_hurried |= tracking_end_round(&server->engine.tracking);
    serving_send(net);
    int64_t overhead_us = is_timed ? clock_steady_us() - start_us : 0;
    net->round_us = 2 * overhead_us > net->least_round_us ? 2 * overhead_us : net->least_round_us;
}

static void after_poll(uv_check_t *handle) {
    Server *server = CONTAINER_OF(handle, Server, turn.after_poll);
    Net *net = &server->net;
    net->is_hurried = false;
    engine_begin_turn(&server->engine);
    serving_run_due(net);
    end_round(server);
    limits_evict(net);
    net->stats.loop_turns++;
    net->turn++;
}

static void do_nothing(uv_idle_t *handle) {
    (void)handle;
}

/* The timer only ends the poll. The round that follows rings the alarm. */
static void on_alarm(uv_timer_t *alarm) {
    (void)alarm;
}

/* Brings about a turn at the first alarm of a blocked client. Those are on the wall clock, which
 * may jump, so the timer is set anew each time. */
static void time_first_alarm(Server *server) {
    int64_t first = server->engine.blocking.alarms.first;
    if (first != NO_DEADLINE && !server->engine.loading && !server->net.is_stopping) {
        int64_t left = first - clock_wall_us() / 1000;
        uv_timer_start(&server->turn.alarm, on_alarm, left > 0 ? (uint64_t)left : 0, 0);
    }
}

/* An active idle handle keeps libuv from sleeping in its poll. */
static void before_poll(uv_prepare_t *handle) {
    Server *server = CONTAINER_OF(handle, Server, turn.before_poll);
    time_first_alarm(server);
    if (serving_has_work(&server->net) ||
        (!server->net.is_stopping && engine_has_work(&server->engine))) {
        uv_idle_start(&server->turn.keep_turning, do_nothing);
    } else {
        uv_idle_stop(&server->turn.keep_turning);
    }
}

/* A tick only finds what is due. The turn that it brings about does the work. */
static void on_tick(uv_timer_t *tick) {
    enum { LIMITS_CHECK_MS = 500 };
    Server *server = CONTAINER_OF(tick, Server, turn.tick);
    Turn *turn = &server->turn;
    if (server->net.is_stopping) {
        return;
    }
    monitoring_tick(&server->monitoring);
    if (uv_now(&server->loop) - turn->limits_checked_ms >= LIMITS_CHECK_MS) {
        turn->limits_checked_ms = uv_now(&server->loop);
        limits_tick(&server->net);
    }
    if (!server->config.disable_thp) {
        allocator_steer_huge_pages(&turn->huge_pages, mem_used(),
                                   server->monitoring.metrics.peak_memory,
                                   server->engine.jobs.away > 0);
    }
    if (!server->engine.loading) {
        storage_tick(&server->storage);
        upkeep_tick(&server->engine);
        net_hurry(&server->net);
    }
}

static void follow_hz(void *context) {
    enum { HZ_MAX = 500 };
    Server *server = context;
    size_t *hz = &server->config.hz;
    *hz = *hz < 1 ? 1 : *hz > HZ_MAX ? HZ_MAX : *hz;
    uv_timer_start(&server->turn.tick, on_tick, 1000 / *hz, 1000 / *hz);
}

static const char *confirm_writes(void *context, Connection *connection) {
    Server *server = context;
    acks_note_write(&server->replication, connection);
    fsyncs_note_write(&server->replication, connection);
    if (connection->client.needs_replicas) {
        held_add(&server->replication, connection);
    }
    return storage_unkept_write_error(&server->storage);
}

static void forget_connection(void *context, Connection *connection) {
    replication_forget(&((Server *)context)->replication, connection);
}

NetHooks turn_hooks(Server *server) {
    return (NetHooks){server, end_round, confirm_writes, replica_lag, forget_connection};
}

void turn_start(Server *server) {
    static const Reaction reactions[] = {{"hz", .follow = follow_hz}};
    Turn *turn = &server->turn;
    uv_prepare_init(&server->loop, &turn->before_poll);
    uv_check_init(&server->loop, &turn->after_poll);
    uv_idle_init(&server->loop, &turn->keep_turning);
    uv_timer_init(&server->loop, &turn->tick);
    uv_timer_init(&server->loop, &turn->alarm);
    uv_prepare_start(&turn->before_poll, before_poll);
    uv_check_start(&turn->after_poll, after_poll);
    follow_hz(server);
    config_react(&server->config, reactions, COUNT_OF(reactions), server);
}

void turn_stop(Server *server) {
    Turn *turn = &server->turn;
    barrier_pass(&server->engine, &server->signals.barrier, QUIET_NOT_NEEDED);
    uv_close((uv_handle_t *)&turn->before_poll, NULL);
    uv_close((uv_handle_t *)&turn->after_poll, NULL);
    uv_close((uv_handle_t *)&turn->keep_turning, NULL);
    uv_close((uv_handle_t *)&turn->tick, NULL);
    uv_close((uv_handle_t *)&turn->alarm, NULL);
}
