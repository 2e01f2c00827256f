/* Clients of one keyspace, all in its first database, with what lets them watch and block. */
#pragma once

#include "keyspace/world.h"
#include "venn/client/blocking.h"
#include "venn/client/watch.h"

enum { CLIENTS = 12 };

typedef struct {
    World world;
    Watches watches;
    Blocking blocking;
    Client clients[CLIENTS]; /* each one's id is its index */
} Crowd;

static inline void crowd_init(Crowd *crowd) {
    world_init(&crowd->world);
    watches_init(&crowd->watches, crowd->world.keyspace);
    blocking_init(&crowd->blocking, crowd->world.keyspace);
    for (size_t id = 0; id < CLIENTS; id++) {
        client_init(&crowd->clients[id], id, crowd->world.db);
    }
}

static inline void crowd_release(Crowd *crowd) {
    for (size_t id = 0; id < CLIENTS; id++) {
        watch_clear(&crowd->watches, &crowd->clients[id]);
        blocking_end(&crowd->blocking, &crowd->clients[id]);
        client_release(&crowd->clients[id]);
    }
    waitlists_release(&crowd->watches.lists);
    waitlists_release(&crowd->blocking.lists);
    world_release(&crowd->world);
}
