/* Entries without room for a deadline, the stamps of those with one, and lookups made ahead. */
#include "world_test.h"

enum { KEYS = 20000 };

static void any_deadline_reads_back_as_it_was_set(void **state) {
    (void)state;
    World world;
    world_init(&world);
    char long_name[200];
    memset(long_name, 'k', sizeof long_name);
    for (size_t length = 120; length < 132; length++) {
        Slice key = {long_name, length};
        put_string(world.db, key, NO_DEADLINE);
        for (int bits = 0; bits < 63; bits++) {
            int64_t power = INT64_C(1) << bits;
            const int64_t deadlines[] = {power, power + (power - 1), NO_DEADLINE};
            for (size_t i = 0; i < COUNT_OF(deadlines); i++) {
                db_set_deadline(world.db, key, db_peek(world.db, key), deadlines[i]);
                assert_int_equal(entry_deadline(db_peek(world.db, key)), deadlines[i]);
                assert_int_equal(db_deadline_count(world.db), deadlines[i] != NO_DEADLINE);
                assert_int_equal(db_peek(world.db, key)->value.type, TYPE_STRING);
            }
        }
    }
    world_release(&world);
}

static void keys_that_share_a_deadline_all_live_through_it_and_no_longer(void **state) {
    (void)state;
    World world;
    world_init(&world);
    for (size_t number = 0; number < KEYS; number++) {
        put_string(world.db, key_of(number), NOW + 1 + (int64_t)(number % 2));
    }
    for (int64_t passed = 0; passed <= 2; passed++) {
        world_settle(&world, NOW + 1 + passed, true);
        assert_int_equal(db_count(world.db), KEYS - KEYS / 2 * passed);
    }
    world_release(&world);
}

static size_t memory_with_deadlines(bool are_given_late) {
    World world;
    world_init(&world);
    for (size_t number = 0; number < KEYS; number++) {
        put_string(world.db, key_of(number), are_given_late ? NO_DEADLINE : NOW + 1);
    }
    for (size_t number = 0; number < KEYS; number++) {
        db_set_deadline(world.db, key_of(number), db_peek(world.db, key_of(number)), NOW + 2);
    }
    world_settle(&world, NOW, true);
    size_t memory = db_memory(world.db);
    world_release(&world);
    return memory;
}

static void gaps_of_keys_that_get_deadlines_late_are_closed(void **state) {
    (void)state;
    assert_in_range(memory_with_deadlines(true), 1, memory_with_deadlines(false) * 11 / 10);
}

static void change_one(World *world, Slice key, Random *random) {
    const Entry *entry = db_peek(world->db, key);
    uint64_t kind = random_below(random, 100);
    if (kind == 0) {
        db_swap(world->db, world->other_db, NOW);
    } else if (kind == 1 && random_below(random, 20) == 0) {
        db_flush(world->db, NOW);
    } else if (kind < 5) {
        keyspace_maintain(world->keyspace, NOW, true);
    } else if (kind < 15) {
        db_delete(world->db, key, NOW);
    } else if (kind < 30 && entry) {
        db_set_deadline(world->db, key, entry, NOW + 1 + (int64_t)kind);
    } else if (kind < 45) {
        put_string(world->db, key, NO_DEADLINE);
    }
}

/* db_peek searches the table, whatever has been foreseen. */
static void lookups_made_ahead_stay_right_through_changes(void **state) {
    (void)state;
    World world;
    world_init(&world);
    Random random = {1};
    for (size_t batch = 0; batch < 2000; batch++) {
        KeyRoom rooms[COMING_KEYS_MAX];
        ComingKey keys[COMING_KEYS_MAX];
        ValueLookup lookups[COMING_KEYS_MAX];
        size_t range = batch % 2 ? 4 : 400;
        for (size_t i = 0; i < COMING_KEYS_MAX; i++) {
            keys[i] = (ComingKey){key_in(&rooms[i], random_below(&random, range)), true};
        }
        db_prefetch(world.db, keys, COMING_KEYS_MAX, lookups);
        for (size_t i = 0; i < COMING_KEYS_MAX; i++) {
            db_expect_next(world.db);
            change_one(&world, keys[random_below(&random, COMING_KEYS_MAX)].name, &random);
            assert_ptr_equal(db_find(world.db, keys[i].name, NOW), db_peek(world.db, keys[i].name));
        }
    }
    world_release(&world);
}

static void deadlines_that_are_moved_in_batches_leave_the_index_right(void **state) {
    (void)state;
    World world;
    world_init(&world);
    for (size_t number = 0; number < KEYS; number++) {
        put_string(world.db, key_of(number), NOW + 1);
    }
    for (size_t done = 0; done < KEYS / 2; done += COMING_KEYS_MAX / 2) {
        KeyRoom rooms[COMING_KEYS_MAX];
        ComingKey keys[COMING_KEYS_MAX];
        ValueLookup lookups[COMING_KEYS_MAX];
        for (size_t i = 0; i < COMING_KEYS_MAX; i++) {
            keys[i] = (ComingKey){key_in(&rooms[i], (done + i / 2) * 7919 % KEYS), true};
        }
        db_prefetch(world.db, keys, COMING_KEYS_MAX, lookups);
        for (size_t i = 0; i < COMING_KEYS_MAX; i++) {
            db_expect_next(world.db);
            db_set_deadline(world.db, keys[i].name, db_find(world.db, keys[i].name, NOW),
                            NOW + 100 + (int64_t)i);
        }
    }
    world_settle(&world, NOW + 2, true);
    assert_int_equal(db_count(world.db), KEYS / 2);
    world_settle(&world, NOW + 200, true);
    assert_int_equal(db_count(world.db), 0);
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(any_deadline_reads_back_as_it_was_set),
        balanced_test(keys_that_share_a_deadline_all_live_through_it_and_no_longer),
        balanced_test(gaps_of_keys_that_get_deadlines_late_are_closed),
        balanced_test(deadlines_that_are_moved_in_batches_leave_the_index_right),
        balanced_test(lookups_made_ahead_stay_right_through_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
