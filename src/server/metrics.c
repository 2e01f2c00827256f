#include "metrics.h"

#include "server.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

/* Just under the default tick, so that jitter skips none. */
enum { SAMPLE_GAP_US = 90000 };

static Sample take_sample(const Server *server) {
    return (Sample){clock_steady_us(),
                    {
                        [RATE_COMMANDS] = server->engine.stats.commands,
                        [RATE_BYTES_IN] = server->network.bytes_in,
                        [RATE_BYTES_OUT] = server->network.bytes_out,
                        [RATE_LOOP_TURNS] = server->network.loop_turns,
                    }};
}

static void forget_samples(Server *server) {
    Sample sample = take_sample(server);
    for (size_t i = 0; i < METRICS_SAMPLES; i++) {
        server->metrics.samples[i] = sample;
    }
}

void metrics_start(Server *server) {
    Metrics *metrics = &server->metrics;
    metrics->run_id = random_id();
    metrics->started_wall_us = clock_wall_us();
    metrics->started_steady_us = clock_steady_us();
    metrics->startup_memory = metrics_note_memory(metrics);
    forget_samples(server);
}

void metrics_sample(Server *server) {
    Metrics *metrics = &server->metrics;
    metrics_note_memory(metrics);
    Sample sample = take_sample(server);
    if (sample.steady_us - metrics->samples[metrics->newest].steady_us >= SAMPLE_GAP_US) {
        metrics->newest = (metrics->newest + 1) % METRICS_SAMPLES;
        metrics->samples[metrics->newest] = sample;
    }
}

void metrics_reset(Server *server) {
    engine_reset_stats(&server->engine);
    scripting_reset_stats(server->scripting);
    server->network = (NetworkStats){0};
    server->storage.snapshots.attempts.count = 0;
    server->storage.journal.rewrites.count = 0;
    server->storage.child.forks = 0;
    forget_samples(server);
}

size_t metrics_note_memory(Metrics *metrics) {
    size_t used = mem_used();
    if (used > metrics->peak_memory) {
        metrics->peak_memory = used;
        metrics->peak_wall_us = clock_wall_us();
    }
    return used;
}

double metrics_rate(const Metrics *metrics, Rate rate) {
    const Sample *newest = &metrics->samples[metrics->newest];
    const Sample *oldest = &metrics->samples[(metrics->newest + 1) % METRICS_SAMPLES];
    int64_t span_us = newest->steady_us - oldest->steady_us;
    uint64_t growth = newest->totals[rate] - oldest->totals[rate];
    return span_us > 0 ? (double)growth * 1e6 / (double)span_us : 0;
}
