#include "venn/client/watch.h"

static void break_watches(const Waitlist *list) {
    for (Link *link = list->waiters.next; link != &list->waiters; link = link->next) {
        CONTAINER_OF(link, Waiter, in_list)->client->watch_broken = true;
    }
}

static void key_changed(KeyObserver *observer, Db *db, Slice key) {
    const Waitlist *list = waitlists_find(&((Watches *)observer)->lists, db, key);
    if (list) {
        break_watches(list);
    }
}

/* A key that is absent before and after has not changed. One that arrives expired is reaped
 * beforehand, where that is announced to nobody who watches it here. */
static void db_replaced(KeyObserver *observer, Db *db, Db *successor, int64_t now) {
    const Link *lists = &((Watches *)observer)->lists.lists;
    for (Link *link = lists->next; link != lists; link = link->next) {
        const Waitlist *list = CONTAINER_OF(link, Waitlist, link);
        if (list->db == db &&
            (db_peek(db, list->key) || (successor && db_find(successor, list->key, now)))) {
            break_watches(list);
        }
    }
}

void watches_init(Watches *watches, Keyspace *keyspace) {
    watches->observer = (KeyObserver){.key_changed = key_changed, .db_replaced = db_replaced};
    waitlists_init(&watches->lists, keyspace_db_count(keyspace));
    keyspace_observe(keyspace, &watches->observer);
}

void watch_key(Watches *watches, Client *client, Slice key, int64_t now) {
    db_find(client->db, key, now); /* a key that has expired already goes before the watch begins */
    waitlists_join(&watches->lists, &client->watched, client, client->db, key);
}

void watch_clear(Watches *watches, Client *client) {
    waitlists_leave_all(&watches->lists, &client->watched);
    client->watch_broken = false;
}

bool watch_is_broken(Client *client, int64_t now) {
    const Link *waiters = &client->watched.waiters;
    for (Link *link = waiters->next; link != waiters && !client->watch_broken; link = link->next) {
        const Waitlist *list = CONTAINER_OF(link, Waiter, in_client)->list;
        db_find(list->db, list->key, now); /* reaping it is announced like any change */
    }
    return client->watch_broken;
}
