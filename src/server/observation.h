/* What operators are shown of the commands that run: MONITOR, SLOWLOG and LATENCY. */
#pragma once

#include "venn/base/buffer.h"
#include "venn/commands/call.h"

struct Server;

enum { LATENCY_SAMPLES = 160 };

/* The worst delay of each second that had one above latency-monitor-threshold. */
typedef struct {
    struct {
        int64_t second;
        int64_t milliseconds;
    } samples[LATENCY_SAMPLES]; /* the oldest first */
    size_t count;
    int64_t worst;
} LatencySeries;

typedef enum { LATENCY_COMMAND, LATENCY_FAST_COMMAND, LATENCY_FORK, LATENCY_EVENTS } LatencyEvent;

typedef struct {
    Link slow_commands; /* the newest first */
    size_t slow_count;
    uint64_t next_slow_id;
    LatencySeries latencies[LATENCY_EVENTS];
} Observations;

void observation_start(struct Server *server);
void observation_stop(struct Server *server);
/* Follows the directives. */
void observation_follow(struct Server *server);

/* An argument as it may be shown, which a password is not. */
Slice observed_argument(const HeldCommand *request, size_t index);

void monitor_show(const Call *call);
/* `client` may be NULL. */
void slowlog_add(struct Server *server, Client *client, const HeldCommand *request,
                 int64_t microseconds);
void slowlog_trim(struct Server *server, size_t count);
void latency_add(struct Server *server, LatencyEvent event, int64_t microseconds);
void info_latencystats(struct Server *server, Buffer *out);
