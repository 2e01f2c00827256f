#include "intruns_checks.h"

enum { MEMBERS = 200000 };

static Model model_one_in_ten(Random *random) {
    Model model = {0};
    for (int64_t i = 0; i < MEMBERS; i++) {
        model_add(&model, 10 * i + (int64_t)random_below(random, 10));
    }
    return model;
}

/* Frees the set, which must give back exactly what it reported. */
static void assert_bytes_a_member_at_most(IntRuns *runs, double bytes) {
    size_t memory = intruns_memory(runs);
    size_t used = mem_used();
    assert_true(intruns_is_sound(runs));
    assert_in_range(memory, 1, (size_t)(bytes * (double)intruns_count(runs)));
    intruns_free(runs);
    assert_int_equal(used - mem_used(), memory);
}

static void dense_ids_take_little_over_two_bytes_in_any_order(void **state) {
    (void)state;
    Random random = {1};
    Model model = model_one_in_ten(&random);
    IntRuns *ascending = intruns_new();
    IntRuns *descending = intruns_new();
    for (size_t i = 0; i < model.count; i++) {
        intruns_add(ascending, model.values[i]);
        intruns_add(descending, model.values[model.count - 1 - i]);
    }
    assert_bytes_a_member_at_most(ascending, 2.1);
    assert_bytes_a_member_at_most(descending, 2.1);
    assert_bytes_a_member_at_most(runs_appended(&model), 2.1);
    assert_bytes_a_member_at_most(runs_added_at_random(&model, &random), 2.3);
    model_release(&model);
}

static void descending_into_the_gap_above_a_full_block_fills_blocks(void **state) {
    (void)state;
    IntRuns *runs = intruns_new();
    for (int64_t i = 0; i < MEMBERS / 2; i++) {
        intruns_add(runs, i);
        intruns_add(runs, INT64_MAX - i);
    }
    assert_bytes_a_member_at_most(runs, 2.1);
}

static void other_ids_take_little_over_the_width_that_they_need(void **state) {
    (void)state;
    static const double bytes[SHAPES] = {
        [SHAPE_SPREAD] = 4.7, [SHAPE_SPARSE] = 9.5, [SHAPE_CLUSTERED] = 2.6};
    Random random = {2};
    for (Shape shape = SHAPE_SPREAD; shape <= SHAPE_CLUSTERED; shape++) {
        Model model = model_draw(shape, MEMBERS, NULL, &random);
        assert_bytes_a_member_at_most(runs_added_at_random(&model, &random), bytes[shape]);
        model_release(&model);
    }
}

/* Full blocks thin in step, so at worst all are a whole size class above their need. */
static void thinning_gives_memory_back(void **state) {
    (void)state;
    static const struct {
        size_t left;
        double bytes;
    } cases[] = {{MEMBERS / 2, 2.6}, {MEMBERS / 10, 3}, {MEMBERS / 100, 6}, {20, 50}};
    Random random = {3};
    Model model = model_one_in_ten(&random);
    int64_t *order = model_shuffled(&model, &random);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        IntRuns *runs = runs_appended(&model);
        for (size_t j = cases[i].left; j < model.count; j++) {
            intruns_remove(runs, order[j]);
        }
        assert_bytes_a_member_at_most(runs, cases[i].bytes);
    }
    mem_free(order);
    model_release(&model);
}

static void results_of_algebra_are_compact(void **state) {
    (void)state;
    Random random = {4};
    Model a_model = model_one_in_ten(&random);
    Model b_model = model_one_in_ten(&random);
    IntRuns *a = runs_appended(&a_model);
    IntRuns *b = runs_appended(&b_model);
    assert_bytes_a_member_at_most(intruns_union(a, b), 2.1);
    assert_bytes_a_member_at_most(intruns_difference(a, b), 2.1);
    assert_bytes_a_member_at_most(intruns_intersection(a, b), 2.5);
    intruns_free(a);
    intruns_free(b);
    model_release(&a_model);
    model_release(&b_model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dense_ids_take_little_over_two_bytes_in_any_order),
        cmocka_unit_test(descending_into_the_gap_above_a_full_block_fills_blocks),
        cmocka_unit_test(other_ids_take_little_over_the_width_that_they_need),
        cmocka_unit_test(thinning_gives_memory_back),
        cmocka_unit_test(results_of_algebra_are_compact),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
