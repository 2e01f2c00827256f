#include "intruns_checks.h"

static void assert_read_matches(const IntRuns *runs, const Model *model, int64_t from, size_t max) {
    int64_t values[64];
    size_t rank = model_rank(model, from);
    size_t count = intruns_read(runs, from, values, max);
    assert_int_equal(count, model->count - rank < max ? model->count - rank : max);
    for (size_t i = rank; i < model->count && i < rank + count; i++) {
        assert_int_equal(values[i - rank], model->values[i]);
    }
}

/* One random operation, which mostly adds while `growing` and mostly removes otherwise. */
static void step_both(IntRuns *runs, Model *model, Shape shape, bool growing, Random *random) {
    bool adds = (random_below(random, 8) > 0) == growing;
    bool known = model->count && (random_below(random, 8) > 0) != adds;
    int64_t value =
        known ? model->values[random_below(random, model->count)] : shape_draw(shape, random);
    intruns_prefetch(runs, value);
    if (random_below(random, 2)) {
        intruns_look_ahead(runs, value);
    }
    assert_int_equal(intruns_contains(runs, value), model_contains(model, value));
    if (adds) {
        assert_int_equal(intruns_add(runs, value), model_add(model, value));
    } else {
        assert_int_equal(intruns_remove(runs, value), model_remove(model, value));
    }
    /* By the hint from before the change, and by one from long ago. */
    int64_t other = shape_draw(shape, random);
    assert_int_equal(intruns_contains(runs, value), adds);
    assert_int_equal(intruns_contains(runs, other), model_contains(model, other));
    assert_read_matches(runs, model, value, random_below(random, 64));
}

static void random_operations_match_the_model(void **state) {
    (void)state;
    Random random = {1};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        IntRuns *runs = intruns_new();
        Model model = {0};
        for (size_t step = 0; step < 15000 || model.count; step++) {
            step_both(runs, &model, shape, step < 15000, &random);
            if (model.count < 1000 || step % 64 == 0) {
                assert_true(intruns_is_sound(runs));
            }
            if (step % 1000 == 0) {
                assert_runs_equal(runs, &model);
            }
        }
        assert_int_equal(intruns_count(runs), 0);
        intruns_free(runs);
        model_release(&model);
    }
}

static void empty_set_answers_every_question(void **state) {
    (void)state;
    IntRuns *runs = intruns_new();
    IntRuns *copy = intruns_copy(runs);
    int64_t value;
    intruns_append(copy, NULL, 0);
    assert_false(intruns_contains(copy, 0));
    assert_false(intruns_remove(copy, 0));
    assert_int_equal(intruns_read(copy, INT64_MIN, &value, 1), 0);
    assert_true(intruns_is_sound(copy));
    intruns_free(runs);
    intruns_free(copy);
}

static void appending_in_pieces_builds_the_same_set(void **state) {
    (void)state;
    Random random = {2};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        Model model = model_draw(shape, 20000, NULL, &random);
        IntRuns *whole = runs_appended(&model);
        IntRuns *runs = intruns_new();
        for (size_t done = 0, count = 0; done < model.count; done += count) {
            count = random_below(&random, 700) % (model.count - done + 1);
            intruns_append(runs, model.values + done, count);
        }
        assert_runs_equal(whole, &model);
        assert_runs_equal(runs, &model);
        intruns_free(whole);
        intruns_free(runs);
        model_release(&model);
    }
}

/* Islands too large to widen take a block each, which makes a deep tree out of few members. */
enum { ISLANDS = 5000, ISLAND_SIZE = 48 };

static int64_t island_member(int64_t island, int64_t index) {
    return (island - ISLANDS / 2) * (INT64_C(1) << 40) + index;
}

static void change_islands(IntRuns *runs, bool (*change)(IntRuns *, int64_t), Random *random) {
    int64_t order[ISLANDS];
    for (int64_t i = 0; i < ISLANDS; i++) {
        order[i] = i;
    }
    values_shuffle(order, ISLANDS, random);
    for (size_t i = 0; i < ISLANDS; i++) {
        for (int64_t index = 0; index < ISLAND_SIZE; index++) {
            assert_true(change(runs, island_member(order[i], index)));
        }
        if (i % 100 == 0) {
            assert_true(intruns_is_sound(runs));
        }
    }
}

static void deep_tree_grows_copies_and_empties_in_any_order(void **state) {
    (void)state;
    Random random = {3};
    Model model = {0};
    for (int64_t i = 0; i < ISLANDS * ISLAND_SIZE; i++) {
        model_add(&model, island_member(i / ISLAND_SIZE, i % ISLAND_SIZE));
    }
    IntRuns *runs = intruns_new();
    size_t empty = intruns_memory(runs);
    change_islands(runs, intruns_add, &random);
    IntRuns *copy = intruns_copy(runs);
    change_islands(runs, intruns_remove, &random);
    assert_int_equal(intruns_memory(runs), empty);
    assert_runs_equal(copy, &model);
    intruns_free(runs);
    intruns_free(copy);
    model_release(&model);
}

/* With k members the statistic has mean k - 1 and a deviation of about sqrt(2k). */
static void assert_draws_are_uniform(const IntRuns *runs, const Model *model, Random *random) {
    enum { EACH = 40, DEVIATIONS = 5 };
    size_t *hits = mem_zalloc(model->count * sizeof *hits);
    for (size_t i = 0; i < EACH * model->count; i++) {
        int64_t value = intruns_random(runs, random);
        assert_true(model_contains(model, value));
        hits[model_rank(model, value)]++;
    }
    double excess = 1 - (double)model->count;
    for (size_t i = 0; i < model->count; i++) {
        assert_true(hits[i] > 0);
        excess += ((double)hits[i] - EACH) * ((double)hits[i] - EACH) / EACH;
    }
    assert_true(excess * excess < DEVIATIONS * DEVIATIONS * 2 * (double)model->count);
    mem_free(hits);
}

static void draws_are_uniform_after_skewed_deletion(void **state) {
    (void)state;
    Random random = {4};
    for (Shape shape = 0; shape < SHAPES; shape++) {
        Model model = model_draw(shape, 40000, NULL, &random);
        IntRuns *runs = runs_added_at_random(&model, &random);
        Model kept = {0};
        for (size_t i = 0; i < model.count; i++) {
            if (i < model.count / 20 || i % 97 == 0) {
                model_add(&kept, model.values[i]);
            } else {
                assert_true(intruns_remove(runs, model.values[i]));
            }
        }
        assert_draws_are_uniform(runs, &kept, &random);
        intruns_free(runs);
        model_release(&model);
        model_release(&kept);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_operations_match_the_model),
        cmocka_unit_test(empty_set_answers_every_question),
        cmocka_unit_test(appending_in_pieces_builds_the_same_set),
        cmocka_unit_test(deep_tree_grows_copies_and_empties_in_any_order),
        cmocka_unit_test(draws_are_uniform_after_skewed_deletion),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
