/* WATCH: follows the change feed, and marks the clients whose keys change. */
#pragma once

#include "venn/client/waitlists.h"

typedef struct {
    KeyObserver observer;
    Waitlists lists;
} Watches;

void watches_init(Watches *watches, Keyspace *keyspace);
void watch_key(Watches *watches, Client *client, Slice key, int64_t now);
void watch_clear(Watches *watches, Client *client);
/* Whether a key has changed or expired since the client began to watch it. */
bool watch_is_broken(Client *client, int64_t now);
