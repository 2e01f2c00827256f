#include "world.h"

#include <stdio.h>

/* Writes down what it is told: "0:k" for a key, and "0<1" or "0<none" for a database. */
typedef struct {
    KeyObserver observer;
    char text[200];
    size_t length;
    size_t keys_when_replaced;
} Listener;

static void key_changed(KeyObserver *observer, Db *db, Slice key, uint64_t client_id) {
    (void)client_id;
    Listener *listener = (Listener *)observer;
    listener->length += (size_t)snprintf(listener->text + listener->length,
                                         sizeof listener->text - listener->length, "%zu:%.*s ",
                                         db_index(db), (int)key.length, key.data);
}

static void db_replaced(KeyObserver *observer, Db *db, Db *successor, int64_t now) {
    (void)now;
    static const char *const db_names[DBS] = {"0", "1", "2"};
    Listener *listener = (Listener *)observer;
    listener->keys_when_replaced = db_count(db);
    listener->length += (size_t)snprintf(
        listener->text + listener->length, sizeof listener->text - listener->length, "%zu<%s ",
        db_index(db), successor ? db_names[db_index(successor)] : "none");
}

static void listen_to(World *world, Listener *listener) {
    *listener = (Listener){.observer = {.key_changed = key_changed, .db_replaced = db_replaced}};
    keyspace_observe(world->keyspace, &listener->observer);
}

/* Since the last call. */
static void assert_heard(Listener *listener, const char *text) {
    assert_string_equal(listener->text, text);
    listener->text[0] = '\0';
    listener->length = 0;
}

static void every_change_is_announced_and_counted_once(void **state) {
    (void)state;
    World world;
    Listener listener;
    world_init(&world);
    listen_to(&world, &listener);
    Author author = {0};
    keyspace_set_author(world.keyspace, &author);
    Db *db = world.other_db;
    const Entry *entry = db_put(db, SLICE("k"), set_of(1), NOW);
    assert_heard(&listener, "1:k ");
    db_modified(db, SLICE("k"), entry);
    assert_heard(&listener, "1:k ");
    entry = db_set_deadline(db, SLICE("k"), entry, NOW + 1);
    assert_heard(&listener, "1:k ");
    db_replace(db, SLICE("k"), entry, set_of(0));
    assert_heard(&listener, "1:k ");
    db_modified(db, SLICE("k"), entry);
    assert_heard(&listener, "1:k ");
    assert_int_equal(author.changes, 5);
    world_release(&world);
}

static void every_way_for_a_key_to_go_is_announced_to_every_observer(void **state) {
    (void)state;
    World world;
    Listener listeners[2];
    world_init(&world);
    put_string(world.db, SLICE("deleted"), NO_DEADLINE);
    put_string(world.db, SLICE("taken"), NO_DEADLINE);
    put_string(world.db, SLICE("found"), NOW);
    put_string(world.db, SLICE("swept"), NOW);
    listen_to(&world, &listeners[0]);
    listen_to(&world, &listeners[1]);
    db_delete(world.db, SLICE("deleted"), NOW);
    keyspace_dispose(world.keyspace, db_take(world.db, SLICE("taken")).value);
    db_find(world.db, SLICE("found"), NOW + 1);
    world_settle(&world, NOW + 1, true);
    assert_heard(&listeners[0], "0:deleted 0:taken 0:found 0:swept ");
    assert_heard(&listeners[1], "0:deleted 0:taken 0:found 0:swept ");
    world_release(&world);
}

static void what_changes_nothing_is_not_announced(void **state) {
    (void)state;
    World world;
    Listener listener;
    world_init(&world);
    put_string(world.db, SLICE("k"), NOW);
    listen_to(&world, &listener);
    db_find(world.db, SLICE("k"), NOW);
    db_delete(world.db, SLICE("absent"), NOW);
    db_swap(world.db, world.db, NOW);
    db_lock(world.db, SLICE("k"), (KeyLock){.sources = 1});
    db_find(world.db, SLICE("k"), NOW + 1);
    world_settle(&world, NOW + 1, true);
    assert_heard(&listener, "");
    world_release(&world);
}

static void flush_and_swap_are_announced_while_the_old_keys_are_there(void **state) {
    (void)state;
    World world;
    Listener listener;
    world_init(&world);
    put_string(world.other_db, SLICE("k"), NO_DEADLINE);
    listen_to(&world, &listener);
    db_swap(world.db, world.other_db, NOW);
    assert_heard(&listener, "0<1 1<0 ");
    assert_int_equal(listener.keys_when_replaced, 1);
    db_flush(world.db, NOW);
    assert_heard(&listener, "0<none ");
    assert_int_equal(listener.keys_when_replaced, 1);
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(every_change_is_announced_and_counted_once),
        balanced_test(every_way_for_a_key_to_go_is_announced_to_every_observer),
        balanced_test(what_changes_nothing_is_not_announced),
        balanced_test(flush_and_swap_are_announced_while_the_old_keys_are_there),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
