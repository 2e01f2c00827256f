/* What the files of the server layer share. */
#pragma once

#include "directive.h"
#include "listeners.h"
#include "metrics.h"
#include "observation.h"
#include "replication.h"
#include "service.h"
#include "storage.h"
#include "upkeep.h"
#include "venn/commands/engine.h"
#include "workers.h"

#include <uv.h>

/* Redis reports when a key was used, and the present, in seconds modulo this. */
enum { LRU_CLOCK_PERIOD = 1 << 24 };

typedef struct {
    uint64_t connections_received;
    uint64_t connections_rejected;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t reads;
    uint64_t writes;
    uint64_t loop_turns;
    uint64_t query_buffer_disconnections;
    uint64_t output_buffer_disconnections;
    uint64_t evicted_clients;
    uint64_t full_syncs;
    uint64_t partial_syncs;
    uint64_t refused_partial_syncs;
} NetworkStats;

/* The open connections, and the turn that serves them. See connection.h. */
typedef struct {
    Link all;
    size_t count;
    Link due; /* those with commands to run or replies to send */
    uv_check_t after_poll;
    uv_idle_t keep_turning;
    uint64_t turn;
    RequestBatch batch;
    char *read_space; /* shared: only a request that is left unfinished gets copied out of it */
} Connections;

typedef struct Server {
    uv_loop_t loop;
    Config config;
    Engine engine;
    Scripting *scripting;
    Workers workers;
    Connections connections;
    NetworkStats network;
    Listeners listeners;
    Upkeep upkeep;
    Metrics metrics;
    Observations observations;
    Storage storage;
    Replication replication;
    Service service;
    uv_signal_t stop_signals[2];
    bool stopping;
} Server;

/* Serves until told to stop. `server` is all zeros but for its config, which stays the caller's.
 * False, with the reason in the log, if it could not start. */
bool server_run(Server *server);

/* Stops listening and running commands at once, and ends server_run after this turn of the loop.
 * Saves nothing: see storage_shut_down. Unless `now`, replicas get time to catch up first. Safe in
 * a command. */
void server_request_stop(Server *server, bool now);

/* Adds this layer's commands, whose context is the server, and the scripting layer's. */
void server_register_commands(Server *server);
