/* For each key, the clients that have signed up for it, in order of arrival. WATCH, blocking
 * commands and subscriptions each keep their own. */
#pragma once

#include "venn/client/client.h"
#include "venn/containers/dict.h"

/* Exists while it has a waiter. */
typedef struct {
    Link waiters;
    Link link;      /* among all lists */
    Link flag_link; /* for the owner to queue the list on; unlinked when the list goes */
    Db *db;
    Slice key;
    void *attachment; /* the owner's, of MEM_BUFFERS; freed with the list */
} Waitlist;

typedef struct {
    Link in_list;
    Link in_client;
    Waitlist *list;
    Client *client;
} Waiter;

typedef struct {
    Dict *by_db; /* key to Waitlist pointer */
    size_t db_count;
    Link lists;
    size_t key_count;
    size_t client_count;
} Waitlists;

void waitlists_init(Waitlists *lists, size_t db_count);
/* Every client has left. */
void waitlists_release(Waitlists *lists);

/* NULL when nobody waits for the key. */
Waitlist *waitlists_find(const Waitlists *lists, const Db *db, Slice key);
/* Does nothing if the client is on that key's list already. */
Waitlist *waitlists_join(Waitlists *lists, Signups *signups, Client *client, Db *db, Slice key);
/* Does nothing if it is not. */
void waitlists_leave(Waitlists *lists, Signups *signups, const Client *client, const Db *db,
                     Slice key);
void waitlists_leave_all(Waitlists *lists, Signups *signups);
