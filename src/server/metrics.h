/* What INFO can only tell by remembering: the start, the peak of memory, and recent rates. */
#pragma once

#include "venn/base/random.h"

struct Server;

typedef enum { RATE_COMMANDS, RATE_BYTES_IN, RATE_BYTES_OUT, RATE_LOOP_TURNS, RATE_COUNT } Rate;

enum { METRICS_SAMPLES = 16 };

typedef struct {
    int64_t steady_us;
    uint64_t totals[RATE_COUNT];
} Sample;

typedef struct {
    RandomId run_id;
    int64_t started_wall_us;
    int64_t started_steady_us;
    size_t startup_memory;
    size_t peak_memory;
    int64_t peak_wall_us;
    Sample samples[METRICS_SAMPLES]; /* a ring */
    size_t newest;
} Metrics;

void metrics_start(struct Server *server);
/* Called at every tick. */
void metrics_sample(struct Server *server);
/* Zeroes the counters of every layer. The peak of memory stays, as it does in Redis. */
void metrics_reset(struct Server *server);

/* Returns the memory in use, having counted it towards the peak. */
size_t metrics_note_memory(Metrics *metrics);
/* Per second, over the last samples: a second and a half at the default `hz`. */
double metrics_rate(const Metrics *metrics, Rate rate);
