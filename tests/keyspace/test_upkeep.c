/* The sweep and compaction, and the locks that hold them off. */
#include "world.h"

enum { KEYS = 3000 };

/* Scattered over the keys, with ties. */
static int64_t deadline_of(size_t number) {
    return NOW + (int64_t)(number * 7919 % 1000);
}

static void put_mortals(Db *db, size_t count) {
    for (size_t number = 0; number < count; number++) {
        put_string(db, key_of(number), deadline_of(number));
    }
}

/* Insists that keys go in the order of their deadlines. */
typedef struct {
    KeyObserver observer;
    int64_t last;
    size_t count;
} Mourner;

static void mourn(KeyObserver *observer, Db *db, Slice key, uint64_t client_id) {
    (void)client_id;
    (void)db;
    Mourner *mourner = (Mourner *)observer;
    int64_t deadline = deadline_of(number_of(key));
    assert_true(deadline >= mourner->last);
    mourner->last = deadline;
    mourner->count++;
}

static void sweep_takes_due_keys_in_deadline_order_and_in_short_steps(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_mortals(world.db, KEYS);
    Mourner mourner = {.observer = {.key_changed = mourn}};
    keyspace_observe(world.keyspace, &mourner.observer);
    for (size_t passed = 0; passed <= 1000; passed += 250) {
        for (bool more = true; more;) {
            size_t before = mourner.count;
            more = keyspace_maintain(world.keyspace, NOW + (int64_t)passed, true);
            assert_in_range(mourner.count - before, 0, 128);
        }
        assert_int_equal(mourner.count, passed * KEYS / 1000);
        assert_int_equal(world.stats->expired, mourner.count);
        assert_int_equal(db_count(world.db), KEYS - mourner.count);
    }
    world_release(&world);
}

static void sweep_that_is_switched_off_reaps_nothing(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_mortals(world.db, 100);
    assert_false(keyspace_maintain(world.keyspace, NOW + 5000, false));
    assert_int_equal(db_count(world.db), 100);
    world_release(&world);
}

static void busy_database_does_not_starve_the_others(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_mortals(world.db, KEYS);
    put_mortals(world.other_db, 1);
    for (size_t step = 0; step < DBS; step++) {
        assert_true(keyspace_maintain(world.keyspace, NOW + 5000, true));
    }
    assert_int_equal(db_count(world.other_db), 0);
    world_release(&world);
}

static void locked_key_is_hidden_once_expired_but_never_reaped(void **state) {
    (void)state;
    const KeyLock locks[] = {
        {.sources = 1}, {.destinations = 1}, {.destinations = 1, .exclusive = 1}};
    World world;
    world_init(&world);
    for (size_t i = 0; i < COUNT_OF(locks); i++) {
        put_string(world.db, SLICE("k"), NOW);
        db_lock(world.db, SLICE("k"), locks[i]);
        assert_null(db_find(world.db, SLICE("k"), NOW + 1));
        assert_false(db_delete(world.db, SLICE("k"), NOW + 1));
        assert_false(keyspace_maintain(world.keyspace, NOW + 1, true));
        assert_non_null(db_peek(world.db, SLICE("k")));
        db_unlock(world.db, SLICE("k"), locks[i]);
        world_settle(&world, NOW + 1, true);
        assert_null(db_peek(world.db, SLICE("k")));
    }
    world_release(&world);
}

static void sweep_reaches_past_many_locked_keys(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_mortals(world.db, KEYS);
    for (size_t number = 0; number < KEYS; number++) {
        if (deadline_of(number) < NOW + 100) {
            db_lock(world.db, key_of(number), (KeyLock){.sources = 1});
        }
    }
    world_settle(&world, NOW + 5000, true);
    for (size_t number = 0; number < KEYS; number++) {
        assert_int_equal(db_peek(world.db, key_of(number)) != NULL,
                         deadline_of(number) < NOW + 100);
    }
    world_release(&world);
}

static void locks_add_up_for_each_name_and_database(void **state) {
    (void)state;
    World world;
    world_init(&world);
    const KeyLock reading = {.sources = 1};
    const KeyLock writing = {.destinations = 1, .exclusive = 1};
    const KeyLock steps[] = {reading, reading, writing};
    const KeyLock sums[] = {{2, 1, 1}, {1, 1, 1}, {0, 1, 1}, {0}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        db_lock(world.db, SLICE("k"), steps[i]);
    }
    assert_false(lock_is_held(db_lock_on(world.other_db, SLICE("k"))));
    assert_false(lock_is_held(db_lock_on(world.db, SLICE("other"))));
    for (size_t i = 0; i < COUNT_OF(sums); i++) {
        KeyLock lock = db_lock_on(world.db, SLICE("k"));
        assert_memory_equal(&lock, &sums[i], sizeof lock);
        if (i < COUNT_OF(steps)) {
            db_unlock(world.db, SLICE("k"), steps[i]);
        }
    }
    world_release(&world);
}

static void prefetch_keeps_away_from_an_exclusive_value(void **state) {
    (void)state;
    World world;
    world_init(&world);
    const ComingKey keys[] = {{.name = SLICE("open")}, {.name = SLICE("exclusive")}};
    ValueLookup lookups[2];
    put_value(world.db, keys[0].name, set_of(3), NO_DEADLINE);
    put_value(world.db, keys[1].name, set_of(3), NO_DEADLINE);
    db_lock(world.db, keys[1].name, (KeyLock){.destinations = 1, .exclusive = 1});
    db_prefetch(world.db, keys, 2, lookups);
    assert_int_equal(lookups[0].value.type, TYPE_SET);
    assert_int_equal(lookups[1].value.type, TYPE_NONE);
    world_release(&world);
}

static void compaction_returns_memory_and_keeps_deadlines_working(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_mortals(world.db, KEYS);
    size_t full = db_memory(world.db);
    for (size_t number = 0; number < KEYS; number++) {
        assert_true(number % 10 == 0 || db_delete(world.db, key_of(number), NOW));
    }
    assert_true(db_memory(world.db) > full / 2);
    world_settle(&world, NOW, true);
    assert_in_range(db_memory(world.db), 1, full / 4);

    Mourner mourner = {.observer = {.key_changed = mourn}};
    keyspace_observe(world.keyspace, &mourner.observer);
    world_settle(&world, NOW + 5000, true);
    assert_int_equal(mourner.count, KEYS / 10);
    assert_int_equal(db_count(world.db), 0);
    assert_in_range(db_memory(world.db), 0, 4096);
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(sweep_takes_due_keys_in_deadline_order_and_in_short_steps),
        balanced_test(sweep_that_is_switched_off_reaps_nothing),
        balanced_test(busy_database_does_not_starve_the_others),
        balanced_test(locked_key_is_hidden_once_expired_but_never_reaped),
        balanced_test(sweep_reaches_past_many_locked_keys),
        balanced_test(locks_add_up_for_each_name_and_database),
        balanced_test(prefetch_keeps_away_from_an_exclusive_value),
        balanced_test(compaction_returns_memory_and_keeps_deadlines_working),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
