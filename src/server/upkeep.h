/* The work that no command asks for: reaping expired keys, closing idle clients and sampling. */
#pragma once

#include "allocator.h"
#include "venn/commands/engine.h"

#include <stdbool.h>
#include <uv.h>

struct Server;

typedef struct {
    uv_timer_t tick;
    uv_timer_t pause_end;
    uv_idle_t sweep; /* active while the keyspace has work that is due */
    bool reaping;    /* DEBUG SET-ACTIVE-EXPIRE */
    uint64_t idle_check_ms;
    HugePagePolicy huge_pages;
} Upkeep;

void upkeep_start(struct Server *server);
/* Follows a change of `hz`, which it first brings within bounds. */
void upkeep_schedule(struct Server *server);
void upkeep_stop(struct Server *server);

/* CLIENT PAUSE. Over a pause that is under way, the stricter kind and the later end count. */
void upkeep_pause(struct Server *server, Pause pause, uint64_t milliseconds);
void upkeep_unpause(struct Server *server);
