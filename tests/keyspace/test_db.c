/* Keys and their deadlines against a model. */
#include "world.h"

enum { KEYS = 1500 };

typedef struct {
    bool stored;
    int64_t integer;
    int64_t deadline;
} Key;

typedef struct {
    World world;
    Key keys[KEYS];
    int64_t now;
    uint64_t expired;
    Random random;
} Modelled;

static bool is_due(const Key *key, int64_t now) {
    return key->stored && key->deadline != NO_DEADLINE && key->deadline < now;
}

static void model_reap(Modelled *both, Key *key) {
    if (is_due(key, both->now)) {
        key->stored = false;
        both->expired++;
    }
}

static void assert_entry_is(const Entry *entry, const Key *key) {
    assert_int_equal(entry != NULL, key->stored);
    if (entry) {
        int64_t integer = 0;
        assert_true(string_as_integer(&entry->value, &integer));
        assert_int_equal(integer, key->integer);
        assert_int_equal(entry_deadline(entry), key->deadline);
    }
}

static void assert_agree(const Modelled *both) {
    size_t count = 0;
    size_t deadlines = 0;
    for (size_t number = 0; number < KEYS; number++) {
        const Key *key = &both->keys[number];
        assert_entry_is(db_peek(both->world.db, key_of(number)), key);
        count += key->stored;
        deadlines += key->stored && key->deadline != NO_DEADLINE;
    }
    assert_int_equal(db_count(both->world.db), count);
    assert_int_equal(db_deadline_count(both->world.db), deadlines);
    assert_int_equal(both->world.stats->expired, both->expired);
}

static void change_live_key(Modelled *both, Slice name, const Entry *entry, Key *key) {
    Db *db = both->world.db;
    uint64_t pick = random_below(&both->random, 8);
    if (pick == 0) {
        Value value = db_take(db, name).value;
        assert_int_equal(value.type, TYPE_STRING);
        value_free(&value);
        key->stored = false;
    } else if (pick == 1) {
        db_replace(db, name, entry, string_make_integer(++key->integer));
    } else {
        int64_t soon = both->now + (int64_t)random_below(&both->random, 200);
        key->deadline = pick == 2 ? NO_DEADLINE : pick == 3 ? INT64_MAX - soon : soon;
        db_set_deadline(db, name, entry, key->deadline);
    }
}

static void step_randomly(Modelled *both, bool growing) {
    Db *db = both->world.db;
    size_t number = random_below(&both->random, KEYS);
    Key *key = &both->keys[number];
    model_reap(both, key);
    if (random_below(&both->random, 2)) {
        const Entry *entry = db_find(db, key_of(number), both->now);
        assert_entry_is(entry, key);
        if (entry) {
            change_live_key(both, key_of(number), entry, key);
        }
    } else if ((random_below(&both->random, 16) > 0) == growing) {
        *key = (Key){true, (int64_t)random_below(&both->random, 1000000), NO_DEADLINE};
        db_put(db, key_of(number), string_make_integer(key->integer), both->now);
    } else {
        assert_int_equal(db_delete(db, key_of(number), both->now), key->stored);
        key->stored = false;
    }
}

static void sweep_all(Modelled *both) {
    world_settle(&both->world, both->now, true);
    for (size_t number = 0; number < KEYS; number++) {
        model_reap(both, &both->keys[number]);
    }
}

static void random_operations_match_the_model_as_time_passes(void **state) {
    (void)state;
    Modelled both = {.now = NOW, .random = {1}};
    world_init(&both.world);
    for (size_t step = 1; step <= 100000; step++) {
        step_randomly(&both, step / 10000 % 2 == 0);
        both.now += step % 16 == 0;
        if (step % 32 == 0) {
            keyspace_maintain(both.world.keyspace, both.now, false);
        }
        if (step % 3000 == 0) {
            sweep_all(&both);
        }
        if (step % 500 == 0) {
            assert_agree(&both);
        }
    }
    assert_true(both.expired > 1000);
    world_release(&both.world);
}

static void key_lives_through_the_millisecond_of_its_deadline(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_string(world.db, SLICE("k"), NOW + 5);
    assert_false(keyspace_maintain(world.keyspace, NOW + 5, true));
    assert_non_null(db_find(world.db, SLICE("k"), NOW + 5));
    assert_null(db_find(world.db, SLICE("k"), NOW + 6));
    assert_null(db_peek(world.db, SLICE("k")));
    world_release(&world);
}

static void collection_that_is_left_empty_is_deleted(void **state) {
    (void)state;
    World world;
    world_init(&world);
    const Entry *entry = put_value(world.db, SLICE("k"), set_of(2), NOW + 5);
    for (size_t number = 0; number < 2; number++) {
        assert_int_equal(db_count(world.db), 1);
        Slice member = key_of(number);
        set_remove(db_edit(world.db, SLICE("k"), entry, ANY_MEMBER), &member, 1);
        db_modified(world.db, SLICE("k"), entry);
    }
    assert_int_equal(db_count(world.db), 0);
    assert_int_equal(db_deadline_count(world.db), 0);
    world_release(&world);
}

static void swap_takes_deadlines_along_and_flush_empties_one_database(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_string(world.db, SLICE("mortal"), NOW + 5);
    put_string(world.other_db, SLICE("lasting"), NO_DEADLINE);
    db_swap(world.db, world.other_db, NOW);
    assert_int_equal(db_index(world.other_db), 1);
    assert_non_null(db_peek(world.db, SLICE("lasting")));
    db_flush(world.db, NOW);
    assert_int_equal(db_count(world.db), 0);
    assert_int_equal(db_deadline_count(world.other_db), 1);
    world_settle(&world, NOW + 6, true);
    assert_int_equal(db_count(world.other_db), 0);
    world_release(&world);
}

static void average_ttl_is_of_the_live_keys_that_have_a_deadline(void **state) {
    (void)state;
    World world;
    world_init(&world);
    put_string(world.db, SLICE("lasting"), NO_DEADLINE);
    put_string(world.db, SLICE("expired"), 1);
    assert_int_equal(db_average_ttl(world.db, NOW), 0);
    for (size_t number = 0; number <= 1000; number++) {
        put_string(world.db, key_of(number), NOW + (int64_t)number * 100);
    }
    assert_in_range(db_average_ttl(world.db, NOW), 49500, 50500);
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(random_operations_match_the_model_as_time_passes),
        balanced_test(key_lives_through_the_millisecond_of_its_deadline),
        balanced_test(collection_that_is_left_empty_is_deleted),
        balanced_test(swap_takes_deadlines_along_and_flush_empties_one_database),
        balanced_test(average_ttl_is_of_the_live_keys_that_have_a_deadline),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
