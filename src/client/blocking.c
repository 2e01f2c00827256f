#include "venn/client/blocking.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/keyspace/pins.h"

static void flag(Blocking *blocking, Waitlist *list) {
    if (blocking->passed && blocking->passed->list == list) {
        blocking->passed = NULL;
    }
    if (list && list_is_empty(&list->flag_link)) {
        list_append(&blocking->changed, &list->flag_link);
    }
}

void blocking_notice(Blocking *blocking, const Db *db, Slice key) {
    flag(blocking, waitlists_find(&blocking->lists, db, key));
}

static void key_changed(KeyObserver *observer, Db *db, Slice key) {
    blocking_notice((Blocking *)observer, db, key);
}

static void db_replaced(KeyObserver *observer, Db *db, Db *successor, int64_t now) {
    (void)successor;
    (void)now;
    Blocking *blocking = (Blocking *)observer;
    const Link *lists = &blocking->lists.lists;
    for (Link *link = lists->next; link != lists; link = link->next) {
        Waitlist *list = CONTAINER_OF(link, Waitlist, link);
        if (list->db == db) {
            flag(blocking, list);
        }
    }
}

void blocking_init(Blocking *blocking, Keyspace *keyspace) {
    blocking->observer = (KeyObserver){.key_changed = key_changed, .db_replaced = db_replaced};
    waitlists_init(&blocking->lists, keyspace_db_count(keyspace));
    list_init(&blocking->changed);
    blocking->polled = 0;
    blocking->passed = NULL;
    keyspace_observe(keyspace, &blocking->observer);
}

void blocking_begin(Blocking *blocking, Client *client, const Slice *keys, size_t count,
                    Wait wait) {
    client->wait = wait;
    blocking->polled += wait.is_polled;
    for (size_t i = 0; i < count; i++) {
        waitlists_join(&blocking->lists, &client->awaited, client, client->db, keys[i]);
    }
}

void blocking_end(Blocking *blocking, Client *client) {
    if (blocking->passed && blocking->passed->client == client) {
        blocking->passed = NULL;
    }
    blocking->polled -= client->wait.is_polled;
    client->wait.is_polled = false;
    waitlists_leave_all(&blocking->lists, &client->awaited);
}

static Client *first_to_serve(Blocking *blocking, const Waitlist *list, int64_t now) {
    if (db_pin(list->db, list->key).withheld > 0) {
        return NULL;
    }
    if (db_reap_some_members(list->db, list->key, now)) {
        /* The last step of reaping flags the list again. By then a job may hold the key. */
        for (Link *link = list->waiters.next; link != &list->waiters; link = link->next) {
            CONTAINER_OF(link, Waiter, in_list)->client->wait.uses_other_keys = true;
        }
        return NULL;
    }
    const Entry *entry = db_find(list->db, list->key, now);
    const Link *before = blocking->passed ? &blocking->passed->in_list : &list->waiters;
    for (Link *link = before->next; link != &list->waiters; link = link->next) {
        Client *client = CONTAINER_OF(link, Waiter, in_list)->client;
        if (client->wait.is_over ? client->wait.is_over(&client->held, list->key, entry, now)
                                 : entry && entry->value.type == client->wait.type) {
            return client;
        }
        blocking->passed = CONTAINER_OF(link, Waiter, in_list);
    }
    return NULL;
}

Client *blocking_next(Blocking *blocking, int64_t now) {
    while (!list_is_empty(&blocking->changed)) {
        Waitlist *list = CONTAINER_OF(blocking->changed.next, Waitlist, flag_link);
        Client *client = first_to_serve(blocking, list, now);
        if (client) {
            return client;
        }
        blocking->passed = NULL;
        list_remove(&list->flag_link);
    }
    return NULL;
}

void blocking_poll(Blocking *blocking) {
    const Link *lists = &blocking->lists.lists;
    for (Link *link = lists->next; blocking->polled > 0 && link != lists; link = link->next) {
        flag(blocking, CONTAINER_OF(link, Waitlist, link));
    }
}
