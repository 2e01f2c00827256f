#include "entry_order.h"
#include "numbered_keys.h"

#include <stdlib.h>

enum { ENTRIES_MAX = 6000 };

/* Gives distinct keys for distinct numbers. */
typedef Slice KeyMaker(KeyRoom *room, size_t number, size_t prefix);

static Slice varied_key(KeyRoom *room, size_t number, size_t prefix) {
    return key_in(room, number + prefix);
}

/* After the prefix, every string over three bytes: many are prefixes of others, or differ from
 * them only in trailing NULs. */
static Slice branching_key(KeyRoom *room, size_t number, size_t prefix) {
    size_t length = prefix;
    memset(room->bytes, 'p', prefix);
    for (; number > 0; number = (number - 1) / 3) {
        room->bytes[length++] = "\0\1\xff"[(number - 1) % 3];
    }
    return (Slice){room->bytes, length};
}

static Slice nul_key(KeyRoom *room, size_t number, size_t prefix) {
    memset(room->bytes, 0, sizeof room->bytes);
    return (Slice){room->bytes, prefix + number};
}

static void assert_sorts_like_qsort(SkipEntry *entries, size_t count, Arena *arena) {
    static SkipEntry expected[ENTRIES_MAX];
    memcpy(expected, entries, count * sizeof *entries);
    qsort_r(expected, count, sizeof *expected, entry_order, arena);
    skiplist_sort(entries, count, arena);
    assert_entries_equal(entries, expected, count);
}

static void try_sort(size_t count, ScoreKind kind, KeyMaker *make_key, size_t prefix) {
    static SkipEntry entries[ENTRIES_MAX];
    Random random = {count + prefix};
    Arena arena = arena_make(0);
    for (size_t i = 0; i < count; i++) {
        KeyRoom room;
        size_t place = random_below(&random, i + 1);
        entries[i] = entries[place];
        entries[place] =
            (SkipEntry){score_draw(kind, &random), arena_add(&arena, make_key(&room, i, prefix))};
    }
    assert_sorts_like_qsort(entries, count, &arena);
    arena_release(&arena);
}

static void every_kind_of_score_sorts_at_every_size(void **state) {
    (void)state;
    static const size_t counts[] = {0, 1, 2, 24, 25, 64, 65, 66, 500, 2048, ENTRIES_MAX};
    for (ScoreKind kind = 0; kind < SCORE_KINDS; kind++) {
        for (size_t i = 0; i < COUNT_OF(counts); i++) {
            try_sort(counts[i], kind, varied_key, 0);
        }
    }
}

static void ties_sort_by_key_after_a_shared_prefix_of_any_length(void **state) {
    (void)state;
    for (size_t prefix = 0; prefix < 140; prefix++) {
        try_sort(20, SCORES_EQUAL, branching_key, prefix);
        try_sort(400, prefix % 3 ? SCORES_EQUAL : SCORES_EDGES, branching_key, prefix);
    }
    try_sort(ENTRIES_MAX, SCORES_EQUAL, branching_key, 3);
}

static void keys_of_nothing_but_nuls_sort_by_length(void **state) {
    (void)state;
    try_sort(20, SCORES_EQUAL, nul_key, 0);
    try_sort(KEY_MAX, SCORES_EQUAL, nul_key, 0);
    try_sort(KEY_MAX, SCORES_TIED, nul_key, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(every_kind_of_score_sorts_at_every_size),
        balanced_test(ties_sort_by_key_after_a_shared_prefix_of_any_length),
        balanced_test(keys_of_nothing_but_nuls_sort_by_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
