/* What the files of the server layer share. */
#pragma once

#include "config.h"
#include "venn/commands/engine.h"
#include "workers.h"

#include <uv.h>

typedef struct {
    uint64_t connections_received;
    uint64_t connections_rejected;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t reads;
    uint64_t writes;
    uint64_t loop_turns;
    uint64_t query_buffer_disconnections;
} NetworkStats;

/* The open connections, and the turn that serves them. See connection.h. */
typedef struct {
    Link all;
    size_t count;
    Link due; /* those with commands to run or replies to send */
    uv_check_t after_poll;
    uv_idle_t keep_turning;
    RequestBatch batch;
    char *read_space; /* shared: only a request that is left unfinished gets copied out of it */
} Connections;

typedef struct Server {
    uv_loop_t loop;
    Config config;
    Engine engine;
    Workers workers;
    Connections connections;
    NetworkStats network;
} Server;
