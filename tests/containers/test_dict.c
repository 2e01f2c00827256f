#include "dict_model.h"

static void step_randomly(Modelled *both, size_t keys, bool adds, Random *random) {
    (adds ? put : drop)(both, random_below(random, keys));
}

static void random_operations_match_the_model_through_splits_and_merges(void **state) {
    (void)state;
    enum { PHASE = 60000 };
    Modelled both = modelled_make(0);
    Random random = {1};
    for (size_t phase = 0; phase < 4; phase++) {
        bool growing = phase % 2 == 0;
        for (size_t step = 1; step <= PHASE; step++) {
            step_randomly(&both, KEYS, (random_below(&random, 32) > 0) == growing, &random);
            if (step % 10000 == 0) {
                assert_agree(&both);
            }
        }
        assert_true(growing ? both.dict.table.depth >= 3 : both.dict.table.depth < 3);
    }
    dict_release(&both.dict);
}

static void small_tables_stay_sound_under_churn(void **state) {
    (void)state;
    Random random = {2};
    for (size_t keys = 1; keys < 200; keys += keys / 3 + 1) {
        Modelled both = modelled_make(0);
        for (size_t step = 0; step < 3000; step++) {
            step_randomly(&both, keys, random_below(&random, 4) > step / 1000, &random);
            assert_true(dict_is_sound(&both.dict));
        }
        assert_agree(&both);
        dict_release(&both.dict);
    }
}

static void memory_comes_back_as_keys_go(void **state) {
    (void)state;
    size_t before = mem_used();
    Modelled both = modelled_make(KEYS);
    size_t full = mem_used() - before;
    assert_in_range(dict_memory(&both.dict), full - full / 20, full);
    for (size_t i = 0; both.count > 3; i++) {
        drop(&both, i * 7919 % KEYS);
        assert_in_range(mem_used() - before, 0, 4 * full * both.count / KEYS + 8192);
    }
    assert_int_equal(both.dict.table.depth, 0);
    assert_in_range(hashtable_capacity(&both.dict.table), 3, 24);
    assert_agree(&both);
    dict_release(&both.dict);
}

static void deleting_in_scan_order_ends_in_a_small_table(void **state) {
    (void)state;
    Modelled both = modelled_make(KEYS);
    Page page;
    uint64_t cursor = 0;
    do {
        cursor = scan_page(&both, cursor, 1000, &page);
        for (size_t i = 0; i < page.count; i++) {
            drop(&both, page.numbers[i]);
        }
        assert_true(dict_is_sound(&both.dict));
    } while (cursor != 0);
    assert_int_equal(dict_count(&both.dict), 0);
    assert_int_equal(both.dict.table.depth, 0);
    assert_in_range(dict_memory(&both.dict), 0, 4096);
    dict_release(&both.dict);
}

static void put_random_batch(Modelled *both, size_t keys, Random *random) {
    static KeyRoom rooms[DICT_BATCH];
    Slice batch[DICT_BATCH];
    Handle handles[DICT_BATCH];
    bool added[DICT_BATCH];
    size_t count = random_below(random, DICT_BATCH + 1);
    for (size_t i = 0; i < DICT_BATCH; i++) {
        batch[i] = key_in(&rooms[i], random_below(random, keys));
    }
    dict_find_batch(&both->dict, batch, count, handles);
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(handles[i], dict_find(&both->dict, batch[i]));
    }
    dict_put_batch(&both->dict, batch, count, handles, added);
    for (size_t i = 0; i < count; i++) {
        note_put(both, number_of(batch[i]), handles[i], added[i]);
    }
}

static void batches_act_like_single_calls_even_with_repeated_keys(void **state) {
    (void)state;
    Modelled both = modelled_make(0);
    Random random = {3};
    for (size_t keys = 20; keys < KEYS; keys += 20) {
        put_random_batch(&both, keys, &random);
    }
    assert_agree(&both);
    dict_release(&both.dict);
}

static void reindex_finds_records_that_were_added_to_the_arena(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 10, 2150, 2151, 4300, KEYS};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        Modelled both = modelled_make(counts[i] / 10);
        for (size_t number = both.count; number < counts[i]; number++) {
            note_put(&both, number, arena_add(&both.dict.arena, key_of(number)), true);
        }
        dict_reindex(&both.dict, both.count);
        assert_agree(&both);
        assert_in_range(hashtable_capacity(&both.dict.table), counts[i], 2 * counts[i] + 12);
        dict_release(&both.dict);
    }
}

/* A table that was reserved for too few keys has to put most of them off, and grow. */
static void reindex_notices_a_repeat_wherever_it_is(void **state) {
    (void)state;
    enum { COUNT = 3000 };
    static const size_t reserved[] = {1, COUNT / 2, COUNT};
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        for (size_t repeated = 0; repeated < COUNT; repeated += 111) {
            Modelled both = modelled_make(0);
            for (size_t number = 0; number < COUNT; number++) {
                note_put(&both, number, arena_add(&both.dict.arena, key_of(number)), true);
            }
            assert_true(dict_reindex_if_distinct(&both.dict, reserved[i]));
            assert_agree(&both);
            arena_add(&both.dict.arena, key_of(repeated));
            assert_false(dict_reindex_if_distinct(&both.dict, reserved[i]));
            dict_release(&both.dict);
        }
    }
}

static void fit_shrinks_a_table_that_was_reserved_for_more(void **state) {
    (void)state;
    Modelled both = modelled_make(0);
    hashtable_reserve(&both.dict.table, 100000);
    for (size_t number = 0; number < 100; number++) {
        put(&both, number);
    }
    assert_true(hashtable_capacity(&both.dict.table) >= 100000);
    dict_fit(&both.dict);
    assert_in_range(hashtable_capacity(&both.dict.table), 100, 250);
    assert_agree(&both);
    dict_release(&both.dict);
}

static void copy_keeps_handles_and_changes_on_its_own(void **state) {
    (void)state;
    static const size_t counts[] = {0, 5, 4700, KEYS};
    Random random = {4};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        Modelled original = modelled_make(counts[i]);
        Modelled copy = original;
        copy.dict = dict_copy(&original.dict);
        assert_int_equal(dict_find(&copy.dict, key_of(4)), dict_find(&original.dict, key_of(4)));
        for (size_t step = 0; step < 10000; step++) {
            step_randomly(&copy, KEYS, step % 2, &random);
        }
        assert_agree(&original);
        dict_release(&original.dict);
        assert_agree(&copy);
        dict_release(&copy.dict);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(random_operations_match_the_model_through_splits_and_merges),
        balanced_test(small_tables_stay_sound_under_churn),
        balanced_test(memory_comes_back_as_keys_go),
        balanced_test(deleting_in_scan_order_ends_in_a_small_table),
        balanced_test(batches_act_like_single_calls_even_with_repeated_keys),
        balanced_test(reindex_finds_records_that_were_added_to_the_arena),
        balanced_test(reindex_notices_a_repeat_wherever_it_is),
        balanced_test(fit_shrinks_a_table_that_was_reserved_for_more),
        balanced_test(copy_keeps_handles_and_changes_on_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
