#include "world.h"

enum { BIG = 10000 };

typedef void Removal(World *world, Slice key);

static void by_delete(World *world, Slice key) {
    db_delete(world->db, key, NOW);
}

static void by_put(World *world, Slice key) {
    db_put(world->db, key, string_make_integer(1), NOW);
}

static void by_replace(World *world, Slice key) {
    db_replace(world->db, key, db_find(world->db, key, NOW), string_make_integer(1));
}

static void by_lookup(World *world, Slice key) {
    db_find(world->db, key, NOW + 1);
}

static void by_sweep(World *world, Slice key) {
    (void)key;
    world_settle(world, NOW + 1, true);
}

static void by_flush(World *world, Slice key) {
    (void)key;
    db_flush(world->db, NOW);
}

static Removal *const removals[] = {by_delete, by_put, by_replace, by_lookup, by_sweep, by_flush};

static void big_value_is_freed_by_a_worker_however_it_goes(void **state) {
    (void)state;
    World world;
    world_init(&world);
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        size_t memory = value_memory(&put_value(world.db, SLICE("k"), set_of(BIG), NOW)->value);
        removals[i](&world, SLICE("k"));
        assert_int_equal(world.stats->freeing, 1);
        size_t before = mem_used();
        assert_int_equal(world_run_tasks(&world), 1);
        assert_true(mem_used() + memory <= before);
        assert_int_equal(world.stats->freeing, 0);
        assert_int_equal(world.stats->freed_lazily, i + 1);
    }
    world_release(&world);
}

static void small_value_is_freed_at_once(void **state) {
    (void)state;
    World world;
    world_init(&world);
    for (size_t i = 0; i < COUNT_OF(removals); i++) {
        put_value(world.db, SLICE("k"), set_of(200), NOW);
        size_t before = mem_used();
        removals[i](&world, SLICE("k"));
        assert_true(mem_used() < before);
        assert_int_equal(world_run_tasks(&world), 0);
    }
    world_release(&world);
}

static void flush_of_many_keys_is_one_task_and_leaves_a_usable_database(void **state) {
    (void)state;
    World world;
    world_init(&world);
    for (size_t number = 0; number < 1000; number++) {
        put_value(world.db, key_of(number), set_of(number == 0 ? BIG : 1), NOW);
    }
    db_flush(world.db, NOW);
    assert_int_equal(db_count(world.db), 0);
    assert_int_equal(db_deadline_count(world.db), 0);
    assert_int_equal(world.stats->freeing, 1000);
    put_string(world.db, key_of(7), NOW);
    assert_int_equal(world_run_tasks(&world), 1);
    assert_int_equal(world.stats->freed_lazily, 1000);
    assert_non_null(db_find(world.db, key_of(7), NOW));
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(big_value_is_freed_by_a_worker_however_it_goes),
        balanced_test(small_value_is_freed_at_once),
        balanced_test(flush_of_many_keys_is_one_task_and_leaves_a_usable_database),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
