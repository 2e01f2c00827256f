#include "crowd.h"

static void watch(Crowd *crowd, size_t id, const char *key, int64_t now) {
    watch_key(&crowd->watches, &crowd->clients[id], slice_of(key), now);
}

/* A letter for each of the first clients: 'x' where the watch is broken, and '.' elsewhere. */
static void assert_broken(Crowd *crowd, int64_t now, const char *expected) {
    char actual[CLIENTS + 1] = {0};
    for (size_t id = 0; expected[id]; id++) {
        actual[id] = watch_is_broken(&crowd->clients[id], now) ? 'x' : '.';
    }
    assert_string_equal(actual, expected);
}

static void change_breaks_the_watches_on_that_key_and_database_only(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    crowd.clients[3].db = crowd.world.other_db;
    watch(&crowd, 0, "k", NOW);
    watch(&crowd, 1, "other", NOW);
    watch(&crowd, 1, "k", NOW);
    watch(&crowd, 2, "other", NOW);
    watch(&crowd, 3, "k", NOW);
    assert_broken(&crowd, NOW, "....");
    put_string(crowd.world.db, SLICE("k"), NO_DEADLINE);
    db_delete(crowd.world.db, SLICE("k"), NOW);
    assert_broken(&crowd, NOW, "xx..");
    crowd_release(&crowd);
}

static void watch_stays_with_its_database_when_the_client_selects_another(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    put_string(crowd.world.db, SLICE("k"), NOW);
    watch(&crowd, 0, "k", NOW);
    crowd.clients[0].db = crowd.world.other_db;
    put_string(crowd.world.other_db, SLICE("k"), NO_DEADLINE);
    assert_broken(&crowd, NOW, ".");
    assert_broken(&crowd, NOW + 1, "x");
    crowd_release(&crowd);
}

static void only_clearing_mends_a_broken_watch(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    watch(&crowd, 0, "k", NOW);
    put_string(crowd.world.db, SLICE("k"), NO_DEADLINE);
    watch(&crowd, 0, "k", NOW);
    assert_broken(&crowd, NOW, "x");
    watch_clear(&crowd.watches, &crowd.clients[0]);
    put_string(crowd.world.db, SLICE("k"), NO_DEADLINE);
    assert_broken(&crowd, NOW, ".");
    crowd_release(&crowd);
}

static void expiry_breaks_only_a_watch_that_began_before_it(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    put_string(crowd.world.db, SLICE("unswept"), NOW + 5);
    put_string(crowd.world.db, SLICE("shared"), NOW);
    watch(&crowd, 0, "unswept", NOW);
    watch(&crowd, 1, "shared", NOW);
    watch(&crowd, 2, "shared", NOW + 1);
    assert_broken(&crowd, NOW + 5, ".x.");
    assert_broken(&crowd, NOW + 6, "xx.");
    crowd_release(&crowd);
}

static void flush_breaks_watches_on_keys_that_existed(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    put_string(crowd.world.db, SLICE("k"), NO_DEADLINE);
    watch(&crowd, 0, "k", NOW);
    watch(&crowd, 1, "absent", NOW);
    db_flush(crowd.world.other_db, NOW);
    assert_broken(&crowd, NOW, "..");
    db_flush(crowd.world.db, NOW);
    assert_broken(&crowd, NOW, "x.");
    crowd_release(&crowd);
}

static void swap_breaks_watches_on_keys_that_either_database_has(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    put_string(crowd.world.db, SLICE("leaving"), NO_DEADLINE);
    put_string(crowd.world.other_db, SLICE("coming"), NO_DEADLINE);
    crowd.clients[3].db = crowd.world.other_db;
    crowd.clients[4].db = keyspace_db(crowd.world.keyspace, 2);
    watch(&crowd, 0, "leaving", NOW);
    watch(&crowd, 1, "coming", NOW);
    watch(&crowd, 2, "absent", NOW);
    watch(&crowd, 3, "leaving", NOW);
    watch(&crowd, 4, "leaving", NOW);
    db_swap(crowd.world.db, crowd.world.other_db, NOW);
    assert_broken(&crowd, NOW, "xx.x.");
    crowd_release(&crowd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(change_breaks_the_watches_on_that_key_and_database_only),
        balanced_test(watch_stays_with_its_database_when_the_client_selects_another),
        balanced_test(only_clearing_mends_a_broken_watch),
        balanced_test(expiry_breaks_only_a_watch_that_began_before_it),
        balanced_test(flush_breaks_watches_on_keys_that_existed),
        balanced_test(swap_breaks_watches_on_keys_that_either_database_has),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
