/* The timer only starts the sweep. An idle handle then runs one slice of it in each turn of the
 * loop, so the sockets are polled between slices and yet the loop never sleeps on a backlog. */
#include "upkeep.h"

#include "admission.h"
#include "client_limits.h"
#include "turn.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

enum { HZ_MAX = 500, SLICE_US = 500, IDLE_CHECK_MS = 500 };

static void sweep_one_slice(uv_idle_t *sweep) {
    Server *server = sweep->data;
    int64_t now = clock_wall_us() / 1000;
    int64_t stop_at_us = clock_steady_us() + SLICE_US;
    while (keyspace_maintain(server->engine.keyspace, now, server->upkeep.reaping)) {
        if (clock_steady_us() >= stop_at_us) {
            return;
        }
    }
    uv_idle_stop(sweep);
    if (effects_are_recorded(server->engine.keyspace)) {
        turn_hurry(server); /* or what it has recorded would wait for the loop to wake */
    }
}

static void on_tick(uv_timer_t *tick) {
    Server *server = tick->data;
    Upkeep *upkeep = &server->upkeep;
    metrics_sample(server);
    if (uv_now(&server->loop) - upkeep->idle_check_ms >= IDLE_CHECK_MS) {
        upkeep->idle_check_ms = uv_now(&server->loop);
        admission_close_idle(server, clock_wall_us());
        client_limits_tick(server);
    }
    if (!server->config.disable_thp) {
        allocator_steer_huge_pages(&upkeep->huge_pages, mem_used(), server->metrics.peak_memory,
                                   server->engine.jobs.running_count > 0);
    }
    storage_tick(server);
    if (!server->engine.loading) {
        engine_poll(&server->engine);
        uv_idle_start(&upkeep->sweep, sweep_one_slice);
    }
}

void upkeep_schedule(Server *server) {
    size_t *hz = &server->config.hz;
    *hz = *hz < 1 ? 1 : *hz > HZ_MAX ? HZ_MAX : *hz;
    uv_timer_start(&server->upkeep.tick, on_tick, 1000 / *hz, 1000 / *hz);
}

void upkeep_start(Server *server) {
    Upkeep *upkeep = &server->upkeep;
    upkeep->reaping = true;
    uv_timer_init(&server->loop, &upkeep->tick);
    uv_idle_init(&server->loop, &upkeep->sweep);
    uv_timer_init(&server->loop, &upkeep->pause_end);
    upkeep->pause_end.data = server;
    upkeep->tick.data = server;
    upkeep->sweep.data = server;
    upkeep_schedule(server);
}

void upkeep_stop(Server *server) {
    uv_close((uv_handle_t *)&server->upkeep.tick, NULL);
    uv_close((uv_handle_t *)&server->upkeep.pause_end, NULL);
    uv_close((uv_handle_t *)&server->upkeep.sweep, NULL);
}

void upkeep_unpause(Server *server) {
    uv_timer_stop(&server->upkeep.pause_end);
    engine_pause(&server->engine, PAUSE_NONE);
    turn_hurry(server);
}

static void on_pause_end(uv_timer_t *timer) {
    upkeep_unpause(timer->data);
}

void upkeep_pause(Server *server, Pause pause, uint64_t milliseconds) {
    uv_timer_t *timer = &server->upkeep.pause_end;
    uv_update_time(&server->loop);
    if (server->engine.pause == PAUSE_NONE || milliseconds > uv_timer_get_due_in(timer)) {
        uv_timer_start(timer, on_pause_end, milliseconds, 0);
    }
    engine_pause(&server->engine, pause > server->engine.pause ? pause : server->engine.pause);
}
