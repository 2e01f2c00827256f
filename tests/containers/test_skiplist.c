#include "entry_order.h"
#include "numbered_keys.h"

enum { ENTRIES_MAX = 4200 };

/* A list beside the sorted array that models it. */
typedef struct {
    Skiplist list;
    Arena arena;
    SkipEntry entries[ENTRIES_MAX];
    size_t count;
    uint32_t keys_made;
} Modelled;

static Modelled modelled_make(void) {
    return (Modelled){.arena = arena_make(0)};
}

static void modelled_release(Modelled *both) {
    skiplist_release(&both->list);
    arena_release(&both->arena);
}

static size_t model_rank(Modelled *both, SkipEntry entry) {
    size_t rank = 0;
    for (size_t stride = 4096; stride > 0; stride /= 2) {
        if (rank + stride <= both->count &&
            entry_order(&both->entries[rank + stride - 1], &entry, &both->arena) < 0) {
            rank += stride;
        }
    }
    return rank;
}

static SkipEntry model_add(Modelled *both, double score) {
    SkipEntry entry = {score, arena_add(&both->arena, key_of(both->keys_made++))};
    size_t rank = model_rank(both, entry);
    SkipEntry *at = both->entries + rank;
    memmove(at + 1, at, (both->count++ - rank) * sizeof entry);
    *at = entry;
    return entry;
}

static void model_remove(Modelled *both, size_t rank, size_t count) {
    SkipEntry *at = both->entries + rank;
    for (size_t i = 0; i < count; i++) {
        arena_remove(&both->arena, at[i].handle);
    }
    both->count -= count;
    memmove(at, at + count, (both->count - rank) * sizeof *at);
}

static void insert(Modelled *both, double score) {
    skiplist_insert(&both->list, &both->arena, model_add(both, score));
}

static void remove_ranks(Modelled *both, size_t rank, size_t count) {
    skiplist_remove_ranks(&both->list, rank, count);
    model_remove(both, rank, count);
}

static void assert_span_agrees(const Modelled *both, size_t rank, size_t count) {
    static SkipEntry read[ENTRIES_MAX];
    skiplist_read(&both->list, rank, count, read);
    assert_entries_equal(read, both->entries + rank, count);
}

static void assert_agree(const Modelled *both) {
    assert_true(skiplist_is_sound(&both->list, &both->arena));
    assert_int_equal(both->list.count, both->count);
    assert_span_agrees(both, 0, both->count);
}

static void assert_score_counts_agree(const Modelled *both, double bound) {
    size_t below = 0;
    size_t at = 0;
    for (size_t i = 0; i < both->count; i++) {
        below += both->entries[i].score < bound;
        at += both->entries[i].score == bound;
    }
    assert_int_equal(skiplist_count_below_score(&both->list, bound, false), below);
    assert_int_equal(skiplist_count_below_score(&both->list, bound, true), below + at);
}

static void step_randomly(Modelled *both, ScoreKind kind, bool growing, Random *random) {
    if (both->count == 0 || (random_below(random, 4) > 0) == growing) {
        insert(both, score_draw(kind, random));
        return;
    }
    size_t rank = random_below(random, both->count);
    SkipEntry entry = both->entries[rank];
    assert_int_equal(skiplist_rank(&both->list, &both->arena, entry), rank);
    assert_span_agrees(both, rank, random_below(random, both->count - rank + 1) % 100);
    skiplist_remove(&both->list, &both->arena, entry);
    model_remove(both, rank, 1);
    assert_score_counts_agree(both, entry.score);
}

static void random_operations_match_the_model(void **state) {
    (void)state;
    Random random = {1};
    for (ScoreKind kind = 0; kind < SCORE_KINDS; kind++) {
        Modelled both = modelled_make();
        for (size_t step = 0; step < 4000 || both.count > 0; step++) {
            step_randomly(&both, kind, step < 4000, &random);
            if (both.count < 150 || step % 64 == 0) {
                assert_agree(&both);
                assert_score_counts_agree(&both, score_draw(kind, &random));
            }
        }
        assert_in_range(both.list.bytes, 0, 1024);
        modelled_release(&both);
    }
}

/* Looks ahead for a batch of searches, and then makes them among other changes. */
static void run_foreseen_batch(Modelled *both, ScoreKind kind, bool growing, Random *random) {
    enum { BATCH = 24 };
    SkipProbe by_score[BATCH];
    SkipProbe by_rank[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        size_t rank = random_below(random, both->count);
        double score = i % 2 ? both->entries[rank].score : score_draw(kind, random);
        by_score[i] = by_rank[i] =
            (SkipProbe){&both->list, &both->arena, score, RUN_WHOLE, rank, 5};
    }
    skiplist_prefetch_scores(by_score, BATCH);
    skiplist_prefetch_ranks(by_rank, BATCH);
    size_t reads = random_below(random, BATCH);
    for (size_t i = 0; i < BATCH && by_rank[i].rank < both->count; i++) {
        size_t rank = by_rank[i].rank;
        assert_span_agrees(both, rank, 1);
        assert_score_counts_agree(both, by_score[i].score);
        size_t tied = skiplist_count_below_score(&both->list, by_score[i].score, false);
        rank = tied < both->count ? tied : rank;
        assert_int_equal(skiplist_rank(&both->list, &both->arena, both->entries[rank]), rank);
        if (i >= reads && growing) {
            insert(both, by_score[i].score);
        } else if (i >= reads) {
            skiplist_remove(&both->list, &both->arena, both->entries[rank]);
            model_remove(both, rank, 1);
        }
    }
}

static void searches_made_ahead_stay_right_through_changes(void **state) {
    (void)state;
    Random random = {7};
    for (ScoreKind kind = 0; kind < SCORE_KINDS; kind++) {
        Modelled both = modelled_make();
        insert(&both, score_draw(kind, &random));
        for (bool growing = true; both.count > 0; growing &= both.count < 1500) {
            run_foreseen_batch(&both, kind, growing, &random);
            assert_agree(&both);
        }
        modelled_release(&both);
    }
}

static void search_made_ahead_does_not_outlive_its_list(void **state) {
    (void)state;
    Modelled both = modelled_make();
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int i = 1; i <= 500; i++) {
            insert(&both, sign * i);
        }
        assert_score_counts_agree(&both, 0);
        skiplist_prefetch_scores(&(SkipProbe){&both.list, .score = 0, .parts = RUN_SCORES}, 1);
        assert_score_counts_agree(&both, 0);
        modelled_release(&both);
        both.count = 0;
    }
}

static void insertion_in_either_order_leaves_full_runs(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        Modelled both = modelled_make();
        for (int i = 0; i < ENTRIES_MAX; i++) {
            insert(&both, sign * i);
        }
        assert_agree(&both);
        assert_in_range(both.list.bytes, 12 * ENTRIES_MAX, 14 * ENTRIES_MAX);
        modelled_release(&both);
    }
}

static void queue_that_is_fed_at_one_end_and_drained_at_the_other_stays_small(void **state) {
    (void)state;
    for (int sign = -1; sign <= 1; sign += 2) {
        Modelled both = modelled_make();
        for (int i = 0; i < 3000; i++) {
            insert(&both, sign * i);
            if (both.count > 200) {
                remove_ranks(&both, sign > 0 ? 0 : 200, 1);
            }
            assert_agree(&both);
        }
        assert_in_range(both.list.bytes, 0, 200 * 30);
        modelled_release(&both);
    }
}

static Modelled modelled_built(ScoreKind kind, size_t count, Random *random) {
    Modelled both = modelled_make();
    while (both.count < count) {
        model_add(&both, score_draw(kind, random));
    }
    both.list = skiplist_build(both.entries, count);
    return both;
}

static void removing_spans_of_ranks_matches_the_model(void **state) {
    (void)state;
    Random random = {2};
    for (size_t round = 0; round < 30; round++) {
        ScoreKind kind = round % SCORE_KINDS;
        Modelled both = modelled_built(kind, 1500, &random);
        while (both.count > 0) {
            size_t count = random_below(&random, both.count + 1) % 200;
            size_t starts[] = {0, both.count - count,
                               random_below(&random, both.count - count + 1)};
            remove_ranks(&both, starts[random_below(&random, 3)], count);
            assert_agree(&both);
        }
        insert(&both, score_draw(kind, &random));
        assert_agree(&both);
        modelled_release(&both);
    }
}

static void assert_takes_changes(Modelled *both, ScoreKind kind, Random *random) {
    assert_agree(both);
    for (size_t step = 0; step < 200; step++) {
        step_randomly(both, kind, step % 2, random);
    }
    assert_agree(both);
}

static void built_and_copied_lists_of_any_size_take_changes(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 63, 64, 65, 128, 129, 256, 257, 1024, 1025, 4000};
    Random random = {3};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        ScoreKind kind = i % SCORE_KINDS;
        Modelled both = modelled_built(kind, counts[i], &random);
        assert_takes_changes(&both, kind, &random);
        Skiplist original = both.list;
        both.list = skiplist_copy(&original);
        skiplist_release(&original);
        assert_takes_changes(&both, kind, &random);
        modelled_release(&both);
    }
}

static void keys_are_counted_when_all_scores_are_equal(void **state) {
    (void)state;
    Random random = {4};
    Modelled both = modelled_built(SCORES_EQUAL, 2000, &random);
    for (size_t number = 0; number < 4000; number++) {
        Slice bound = key_of(number);
        size_t rank = model_rank(&both, (SkipEntry){7, arena_add(&both.arena, bound)});
        assert_int_equal(skiplist_count_below_key(&both.list, &both.arena, bound, false), rank);
        assert_int_equal(skiplist_count_below_key(&both.list, &both.arena, bound, true),
                         rank + (number < both.count));
    }
    modelled_release(&both);
}

static void rehandle_follows_records_that_move(void **state) {
    (void)state;
    Random random = {5};
    Modelled both = modelled_built(SCORES_TIED, 2000, &random);
    for (size_t i = 0; i < both.count; i++) {
        SkipEntry *entry = &both.entries[i * 7 % both.count];
        Handle moved = arena_add(&both.arena, arena_key(&both.arena, entry->handle));
        skiplist_rehandle(&both.list, &both.arena, *entry, moved);
        arena_remove(&both.arena, entry->handle);
        entry->handle = moved;
    }
    assert_agree(&both);
    modelled_release(&both);
}

static void list_without_an_arena_breaks_ties_by_handle(void **state) {
    (void)state;
    enum { PER_SCORE = 500, PLACES = 3 * PER_SCORE };
    Modelled both = modelled_make();
    bool present[PLACES] = {0};
    Random random = {6};
    for (size_t step = 0; step < 20000; step++) {
        size_t place = random_below(&random, PLACES);
        SkipEntry entry = {floor((double)place / PER_SCORE),
                           (Handle)(place % PER_SCORE * 3 + place / PER_SCORE)};
        (present[place] ? skiplist_remove : skiplist_insert)(&both.list, NULL, entry);
        present[place] = !present[place];
    }
    for (size_t place = 0; place < PLACES; place++) {
        both.entries[both.count] = (SkipEntry){floor((double)place / PER_SCORE),
                                               (Handle)(place % PER_SCORE * 3 + place / PER_SCORE)};
        both.count += present[place];
    }
    assert_true(skiplist_is_sound(&both.list, NULL));
    assert_int_equal(both.list.count, both.count);
    assert_span_agrees(&both, 0, both.count);
    modelled_release(&both);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(random_operations_match_the_model),
        balanced_test(searches_made_ahead_stay_right_through_changes),
        balanced_test(search_made_ahead_does_not_outlive_its_list),
        balanced_test(insertion_in_either_order_leaves_full_runs),
        balanced_test(queue_that_is_fed_at_one_end_and_drained_at_the_other_stays_small),
        balanced_test(removing_spans_of_ranks_matches_the_model),
        balanced_test(built_and_copied_lists_of_any_size_take_changes),
        balanced_test(keys_are_counted_when_all_scores_are_equal),
        balanced_test(rehandle_follows_records_that_move),
        balanced_test(list_without_an_arena_breaks_ties_by_handle),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
