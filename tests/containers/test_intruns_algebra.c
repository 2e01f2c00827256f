#include "intruns_checks.h"

#include "venn/base/slice.h"

/* Frees both. */
static void assert_result(IntRuns *result, Model expected) {
    assert_runs_equal(result, &expected);
    intruns_free(result);
    model_release(&expected);
}

static void assert_one_way(const IntRuns *a, const Model *a_model, const IntRuns *b,
                           const Model *b_model) {
    Model common = model_filter(a_model, b_model, true);
    assert_int_equal(intruns_intersection_count(a, b, SIZE_MAX), common.count);
    assert_int_equal(intruns_intersection_count(a, b, common.count + 1), common.count);
    assert_int_equal(intruns_intersection_count(a, b, common.count / 2), common.count / 2);
    assert_result(intruns_intersection(a, b), common);
    assert_result(intruns_difference(a, b), model_filter(a_model, b_model, false));
    assert_result(intruns_union(a, b), model_union(a_model, b_model));
}

/* The two sets are built differently, so that their blocks do not line up. */
static void assert_algebra_matches(const Model *a_model, const Model *b_model, Random *random) {
    IntRuns *a = runs_appended(a_model);
    IntRuns *b = runs_added_at_random(b_model, random);
    assert_one_way(a, a_model, b, b_model);
    assert_one_way(b, b_model, a, a_model);
    intruns_free(a);
    intruns_free(b);
}

static void assert_shapes_match(Shape a_shape, size_t a_draws, Shape b_shape, size_t b_draws,
                                Random *random) {
    Model a = model_draw(a_shape, a_draws, NULL, random);
    Model b = model_draw(b_shape, b_draws, &a, random);
    assert_algebra_matches(&a, &b, random);
    model_release(&a);
    model_release(&b);
}

static void every_pair_of_shapes_matches_the_model(void **state) {
    (void)state;
    Random random = {1};
    for (size_t i = 0; i < SHAPES * SHAPES; i++) {
        assert_shapes_match((Shape)(i / SHAPES), 6000, (Shape)(i % SHAPES), 5000, &random);
    }
}

static void every_small_size_matches_the_model(void **state) {
    (void)state;
    Random random = {2};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        for (size_t i = 0; i < 35 * 35; i++) {
            assert_shapes_match(shape, i / 35, shape, i % 35, &random);
        }
    }
}

static void lopsided_sizes_match_the_model(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 40, 600, 40000};
    Random random = {3};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            assert_shapes_match(shape, 40000, shape, sizes[i], &random);
        }
    }
}

static void spans_at_the_limit_of_a_width_match_the_model(void **state) {
    (void)state;
    static const uint64_t spans[] = {UINT16_MAX - 1, UINT16_MAX, UINT16_MAX + 1,   UINT32_MAX - 1,
                                     UINT32_MAX,     UINT64_MAX, UINT32_MAX + 1ULL};
    Random random = {4};
    for (size_t i = 0; i < 200 * COUNT_OF(spans); i++) {
        uint64_t span = spans[i % COUNT_OF(spans)];
        uint64_t low = i % 2 ? (uint64_t)INT64_MIN : INT64_MAX - span;
        Model sides[2] = {{0}};
        for (size_t j = 0; j < 40; j++) {
            uint64_t inset = random_below(&random, 12);
            model_add(&sides[j % 2], (int64_t)(j % 4 < 2 ? low + inset : low + span - inset));
        }
        assert_algebra_matches(&sides[0], &sides[1], &random);
        model_release(&sides[0]);
        model_release(&sides[1]);
    }
}

static void stretches_that_overlap_nothing_are_kept_or_dropped_whole(void **state) {
    (void)state;
    Random random = {5};
    Model sides[2] = {{0}};
    for (int64_t value = 0; value < 100000; value++) {
        model_add(&sides[value / 9000 % 2], value);
    }
    assert_algebra_matches(&sides[0], &sides[1], &random);
    model_release(&sides[0]);
    model_release(&sides[1]);
}

static void set_combines_with_itself(void **state) {
    (void)state;
    Random random = {6};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        Model model = model_draw(shape, 10000, NULL, &random);
        IntRuns *runs = runs_appended(&model);
        assert_one_way(runs, &model, runs, &model);
        intruns_free(runs);
        model_release(&model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_pair_of_shapes_matches_the_model),
        cmocka_unit_test(every_small_size_matches_the_model),
        cmocka_unit_test(lopsided_sizes_match_the_model),
        cmocka_unit_test(spans_at_the_limit_of_a_width_match_the_model),
        cmocka_unit_test(stretches_that_overlap_nothing_are_kept_or_dropped_whole),
        cmocka_unit_test(set_combines_with_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
