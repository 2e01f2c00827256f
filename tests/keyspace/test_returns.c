/* A set of ids goes back to integer runs once its strays have gone. */
#include "venn/keyspace/defrag.h"
#include "venn/values/snapshot.h"
#include "world.h"

#include <stdio.h>

enum { IDS = 5000, SECOND = 1000, DAY = 86400 * SECOND };

#define KEY SLICE("ids")
#define STRAY SLICE("undefined")

static const Value *set_in(const World *world) {
    return &db_peek(world->db, KEY)->value;
}

static void change(World *world, Slice member, bool adds) {
    const Entry *entry = db_peek(world->db, KEY);
    Set *set = db_edit(world->db, KEY, entry, ANY_MEMBER);
    if (adds) {
        set_add(set, &member, 1, &world_limits);
    } else {
        set_remove(set, &member, 1);
    }
    db_modified(world->db, KEY, entry);
}

static Slice id_in(char digits[NUMBER_INTEGER_MAX], size_t id) {
    return (Slice){digits, number_format_integer((int64_t)id, digits)};
}

static void pass_stray(World *world) {
    change(world, STRAY, true);
    change(world, STRAY, false);
}

static void begin(World *world) {
    world_init(world);
    Set set = set_new(SLICE("0"), IDS, &world_limits);
    for (size_t id = 0; id < IDS; id++) {
        char digits[NUMBER_INTEGER_MAX];
        set_add_one(&set, id_in(digits, id), &world_limits);
    }
    db_put(world->db, KEY, set, NOW);
    pass_stray(world);
}

static bool step(World *world, int64_t now) {
    return keyspace_return_sets(world->keyspace, &world_limits, now);
}

static bool is_runs_after(World *world, int64_t now) {
    for (size_t steps = 0; step(world, now); steps++) {
        assert_in_range(steps, 0, IDS);
    }
    assert_true(value_is_sound(set_in(world)));
    assert_string_equal(value_encoding_name(set_in(world)), "hashtable");
    return strcmp(value_layout_name(set_in(world)), "integer-runs") == 0;
}

static void writes_between_steps_are_kept_and_a_snapshot_stays(void **state) {
    (void)state;
    World world;
    begin(&world);
    assert_false(is_runs_after(&world, NOW));
    Snapshot *snapshot = snapshot_take(set_in(&world), SNAPSHOT_MEMBERS);
    bool has[2 * IDS] = {false};
    memset(has, true, IDS);
    Random random = {1};
    size_t steps = 0;
    char digits[NUMBER_INTEGER_MAX];
    for (; step(&world, NOW + DAY); steps++) {
        for (int i = 0; i < 100; i++) {
            size_t id = random_below(&random, COUNT_OF(has));
            has[id] = !has[id];
            change(&world, id_in(digits, id), has[id]);
        }
    }
    assert_in_range(steps, 10, 100);
    assert_true(is_runs_after(&world, NOW + DAY));
    world_run_tasks(&world);
    snapshot_prepare(snapshot);
    Value before = snapshot_value(snapshot);
    for (size_t id = 0; id < COUNT_OF(has); id++) {
        assert_int_equal(set_contains(set_in(&world), id_in(digits, id)), has[id]);
        assert_int_equal(set_contains(&before, id_in(digits, id)), id < IDS);
    }
    snapshot_release(snapshot);
    world_release(&world);
}

static void stray_that_comes_midway_stays(void **state) {
    (void)state;
    World world;
    begin(&world);
    assert_false(is_runs_after(&world, NOW));
    assert_true(step(&world, NOW + DAY));
    change(&world, STRAY, true);
    assert_false(is_runs_after(&world, NOW + 2 * DAY));
    assert_true(set_contains(set_in(&world), STRAY));
    change(&world, STRAY, false);
    assert_false(is_runs_after(&world, NOW + 2 * DAY));
    assert_true(is_runs_after(&world, NOW + 3 * DAY));
    assert_int_equal(value_count(set_in(&world)), IDS);
    world_release(&world);
}

static void stray_that_keeps_coming_soon_leaves_a_table(void **state) {
    (void)state;
    World world;
    begin(&world);
    size_t returns = 0;
    for (int64_t second = 5; second <= 900; second += 5) {
        bool is_runs = is_runs_after(&world, NOW + second * SECOND);
        if (second % 30 == 0) {
            returns += is_runs;
            pass_stray(&world);
        }
    }
    assert_int_equal(returns, 3);
    world_release(&world);
}

static void set_returns_after_hundreds_of_strays_and_so_does_its_copy(void **state) {
    (void)state;
    enum { STRAYS = IDS / 16 };
    World world;
    begin(&world);
    char text[32];
    for (int i = 0; i < STRAYS; i++) {
        change(&world, (Slice){text, (size_t)snprintf(text, sizeof text, "user:%d", i)}, true);
    }
    Snapshot *snapshot = snapshot_take(set_in(&world), SNAPSHOT_MEMBERS);
    Value frozen = snapshot_value(snapshot);
    Value copy = value_copy(&frozen);
    snapshot_release(snapshot);
    db_put(world.db, KEY, copy, NOW);
    for (int i = 0; i < STRAYS; i++) {
        assert_false(set_may_return(set_in(&world)));
        change(&world, (Slice){text, (size_t)snprintf(text, sizeof text, "user:%d", i)}, false);
    }
    assert_false(is_runs_after(&world, NOW));
    assert_true(is_runs_after(&world, NOW + DAY));
    assert_int_equal(value_count(set_in(&world)), IDS);
    world_release(&world);
}

static void locked_set_waits(void **state) {
    (void)state;
    World world;
    begin(&world);
    assert_false(is_runs_after(&world, NOW));
    db_lock(world.db, KEY, (KeyLock){.sources = 1});
    assert_false(is_runs_after(&world, NOW + DAY));
    db_unlock(world.db, KEY, (KeyLock){.sources = 1});
    assert_true(is_runs_after(&world, NOW + 2 * DAY));
    world_release(&world);
}

static void set_may_be_replaced_or_swapped_midway(void **state) {
    (void)state;
    World world;
    begin(&world);
    assert_false(is_runs_after(&world, NOW));
    assert_true(step(&world, NOW + DAY));
    db_put(world.db, KEY, value_copy(set_in(&world)), NOW);
    db_swap(world.db, world.other_db, NOW);
    world.db = world.other_db;
    assert_false(is_runs_after(&world, NOW + DAY));
    assert_true(is_runs_after(&world, NOW + 2 * DAY));
    pass_stray(&world);
    put_string(world.db, KEY, NO_DEADLINE);
    assert_true(step(&world, NOW + 3 * DAY));
    assert_false(step(&world, NOW + 4 * DAY));
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(writes_between_steps_are_kept_and_a_snapshot_stays),
        balanced_test(stray_that_comes_midway_stays),
        balanced_test(stray_that_keeps_coming_soon_leaves_a_table),
        balanced_test(set_returns_after_hundreds_of_strays_and_so_does_its_copy),
        balanced_test(locked_set_waits),
        balanced_test(set_may_be_replaced_or_swapped_midway),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
