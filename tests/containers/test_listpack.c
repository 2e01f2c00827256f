#include "numbered_keys.h"
#include "scores.h"
#include "venn/containers/listpack.h"

enum { ENTRIES_MAX = 150 };

/* A list beside the array of numbered members that models it. */
typedef struct {
    Listpack *list;
    bool scored;
    struct {
        size_t number;
        double score;
    } entries[ENTRIES_MAX];
    size_t count;
    size_t members_made;
} Modelled;

static void assert_agree(const Modelled *both) {
    assert_true(listpack_is_sound(both->list));
    assert_int_equal(listpack_count(both->list), both->count);
    size_t position = 0;
    for (size_t i = 0; i < both->count; i++) {
        ListpackEntry entry = listpack_at(both->list, position);
        char digits[NUMBER_INTEGER_MAX];
        assert_int_equal(number_of(listpack_member(&entry, digits)), both->entries[i].number);
        assert_true(entry.score == both->entries[i].score);
        position = entry.next;
    }
    assert_int_equal(position, listpack_end(both->list));
}

static void assert_find_agrees(const Modelled *both, size_t number) {
    size_t expected = 0;
    while (expected < both->count && both->entries[expected].number != number) {
        expected++;
    }
    size_t index;
    size_t position = listpack_find(both->list, key_of(number), &index);
    assert_int_equal(index, expected);
    assert_int_equal(position, listpack_skip(both->list, 0, expected));
}

static void insert_randomly(Modelled *both, Random *random) {
    size_t index = random_below(random, both->count + 1);
    double score = score_draw((ScoreKind)random_below(random, SCORE_KINDS), random);
    listpack_insert(&both->list, listpack_skip(both->list, 0, index), key_of(both->members_made),
                    score);
    memmove(both->entries + index + 1, both->entries + index,
            (both->count++ - index) * sizeof both->entries[0]);
    both->entries[index].number = both->members_made++;
    both->entries[index].score = both->scored ? score : 0;
}

static void remove_randomly(Modelled *both, Random *random) {
    size_t index = random_below(random, both->count + 1);
    size_t count = random_below(random, both->count - index + 1);
    listpack_remove(&both->list, listpack_skip(both->list, 0, index), count);
    both->count -= count;
    memmove(both->entries + index, both->entries + index + count,
            (both->count - index) * sizeof both->entries[0]);
}

static void random_operations_match_the_model(void **state) {
    (void)state;
    Random random = {1};
    for (int scored = 0; scored < 2; scored++) {
        Modelled both = {.list = listpack_new(scored), .scored = scored};
        for (size_t step = 0; step < 5000; step++) {
            bool inserts = both.count < ENTRIES_MAX && random_below(&random, 16) > 0;
            (inserts ? insert_randomly : remove_randomly)(&both, &random);
            assert_agree(&both);
            assert_find_agrees(&both, (both.members_made - random_below(&random, 100)) % 5000);
        }
        Listpack *original = both.list;
        both.list = listpack_copy(original);
        listpack_free(original);
        assert_agree(&both);
        listpack_free(both.list);
    }
}

static void members_of_any_length_are_found_and_skipped(void **state) {
    (void)state;
    static const size_t lengths[] = {70000, 0,   1,   126, 127, 128,   246,
                                     247,   248, 254, 255, 256, 65535, 65536};
    static char bytes[70000];
    memset(bytes, 0xff, sizeof bytes);
    for (int scored = 0; scored < 2; scored++) {
        Listpack *list = listpack_new(scored);
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            listpack_insert(&list, listpack_end(list), (Slice){bytes, lengths[i]}, -300);
        }
        for (size_t i = 0; i < COUNT_OF(lengths); i++) {
            Slice member = {bytes, lengths[i]};
            size_t position = listpack_skip(list, 0, i);
            assert_int_equal(listpack_find(list, member, NULL), position);
            assert_true(slice_equals(listpack_at(list, position).member, member));
            assert_true(listpack_at(list, position).score == (scored ? -300 : 0));
        }
        assert_true(listpack_is_sound(list));
        listpack_free(list);
    }
}

static void values_of_pairs_keep_their_spelling_and_counters_take_the_fewest_bytes(void **state) {
    (void)state;
    static const struct {
        const char *text;
        size_t size;
    } values[] = {{"0", 2},
                  {"", 1},
                  {"007", 4},
                  {"255", 2},
                  {"256", 3},
                  {"-300", 5},
                  {"1000000", 4},
                  {"1e6", 4},
                  {"72057594037927935", 8},
                  {"9223372036854775807", 9},
                  {"9223372036854775808", 20}};
    Listpack *list = listpack_new(false);
    listpack_put_pair(&list, 0, SLICE("1"), SLICE("2"));
    listpack_put_pair(&list, listpack_end(list), SLICE("2"), SLICE("last"));
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        Slice value = slice_of(values[i].text);
        listpack_put_pair(&list, listpack_find_key(list, SLICE("1")), SLICE("1"), value);
        ListpackEntry entry = listpack_at(list, listpack_skip(list, 0, 1));
        char digits[NUMBER_INTEGER_MAX];
        assert_true(slice_equals(listpack_member(&entry, digits), value));
        assert_int_equal(listpack_find_key(list, SLICE("2")), 2 + values[i].size);
        assert_int_equal(listpack_count(list), 4);
        assert_true(listpack_is_sound(list));
    }
    listpack_free(list);
}

static void members_that_look_like_integers_keep_their_spelling(void **state) {
    (void)state;
    static const char *const members[] = {"0",
                                          "",
                                          "00",
                                          "-0",
                                          "7",
                                          "07",
                                          "+7",
                                          "-7",
                                          "7 ",
                                          "255",
                                          "256",
                                          "65536",
                                          "4294967296",
                                          "72057594037927936",
                                          "9223372036854775807",
                                          "9223372036854775808",
                                          "-9223372036854775808"};
    static const double scores[] = {0, -300, 0.5, 1e14};
    Listpack *list = listpack_new(true);
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        Slice member = {members[i], strlen(members[i])};
        assert_int_equal(listpack_find(list, member, NULL), listpack_end(list));
        listpack_insert(&list, listpack_end(list), member, scores[i % COUNT_OF(scores)]);
    }
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        Slice member = {members[i], strlen(members[i])};
        size_t index;
        ListpackEntry entry = listpack_at(list, listpack_find(list, member, &index));
        char digits[NUMBER_INTEGER_MAX];
        assert_int_equal(index, i);
        assert_true(slice_equals(listpack_member(&entry, digits), member));
        assert_true(entry.score == scores[i % COUNT_OF(scores)]);
    }
    assert_true(listpack_is_sound(list));
    listpack_free(list);
}

static void scored_ids_take_the_fewest_bytes_and_tie_as_text(void **state) {
    (void)state;
    Listpack *list = listpack_new(true);
    listpack_insert(&list, 0, SLICE("16777215"), 1000);
    assert_int_equal(listpack_end(list), 1 + 3 + 2);
    size_t index;
    assert_int_equal(listpack_seek(list, 1000, SLICE("9"), false, &index), listpack_end(list));
    assert_int_equal(listpack_seek(list, 1000, SLICE("100000000"), true, &index), 0);
    listpack_free(list);
}

/* Returns the bytes that the score took. The empty member puts it as near the start as can be. */
static size_t assert_score_is_kept(double score, double expected) {
    Listpack *list = listpack_new(true);
    listpack_insert(&list, 0, SLICE(""), score);
    assert_int_equal(score_bits(listpack_at(list, 0).score), score_bits(expected));
    size_t width = listpack_end(list) - 2;
    listpack_free(list);
    return width;
}

static void scores_around_every_power_of_two_are_exact(void **state) {
    (void)state;
    for (int power = 0; power < 70; power++) {
        for (int halves = -3; halves <= 3; halves++) {
            double above = ldexp(1, power) + halves / 2.0;
            double below = halves / 2.0 - ldexp(1, power);
            assert_score_is_kept(above, above);
            assert_score_is_kept(below, below);
        }
    }
}

static void whole_scores_take_the_fewest_bytes(void **state) {
    (void)state;
    for (int width = 1; width <= 6; width++) {
        double limit = ldexp(1, 8 * width - 1);
        assert_int_equal(assert_score_is_kept(limit - 1, limit - 1), width);
        assert_int_equal(assert_score_is_kept(1 - limit, 1 - limit), width);
        assert_int_equal(assert_score_is_kept(limit, limit), width < 6 ? width + 1 : 8);
    }
}

static void negative_zero_is_stored_as_zero(void **state) {
    (void)state;
    assert_score_is_kept(-0.0, 0.0);
}

static void removal_gives_memory_back(void **state) {
    (void)state;
    Listpack *list = listpack_new(false);
    for (size_t number = 0; number < 500; number++) {
        listpack_insert(&list, 0, key_of(number), 0);
    }
    listpack_remove(&list, 0, 499);
    assert_in_range(mem_size(list), 1, 64);
    listpack_free(list);
}

static void room_ends_at_a_gibibyte(void **state) {
    (void)state;
    const size_t limit = (size_t)1 << 30;
    Listpack *list = listpack_new(false);
    listpack_insert(&list, 0, key_of(122), 0);
    assert_true(listpack_has_room(NULL, 1, limit - 100));
    assert_false(listpack_has_room(list, 1, limit - 100));
    assert_false(listpack_has_room(NULL, 100, limit - 100));
    listpack_free(list);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(random_operations_match_the_model),
        balanced_test(members_of_any_length_are_found_and_skipped),
        balanced_test(values_of_pairs_keep_their_spelling_and_counters_take_the_fewest_bytes),
        balanced_test(members_that_look_like_integers_keep_their_spelling),
        balanced_test(scored_ids_take_the_fewest_bytes_and_tie_as_text),
        balanced_test(scores_around_every_power_of_two_are_exact),
        balanced_test(whole_scores_take_the_fewest_bytes),
        balanced_test(negative_zero_is_stored_as_zero),
        balanced_test(removal_gives_memory_back),
        balanced_test(room_ends_at_a_gibibyte),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
