#include "base/slices.h"
#include "venn/base/buffer.h"
#include "venn/base/glob.h"
#include "venn/base/mem.h"
#include "venn/base/random.h"

#include <fnmatch.h>

static bool matches_as(GlobCase letter_case, Slice pattern, Slice text) {
    Glob *glob = glob_compile(pattern, letter_case);
    bool result = glob_matches(glob, text);
    mem_free(glob);
    return result;
}

static bool matches(const char *pattern, const char *text) {
    Slice isolated_pattern = slice_isolate(slice_of(pattern));
    Slice isolated_text = slice_isolate(slice_of(text));
    bool result = matches_as(GLOB_EXACT_CASE, isolated_pattern, isolated_text);
    slice_free(isolated_pattern);
    slice_free(isolated_text);
    return result;
}

static Buffer repeated(const char *piece, size_t times) {
    Buffer buffer = {0};
    for (size_t i = 0; i < times; i++) {
        buffer_append(&buffer, slice_of(piece));
    }
    return buffer;
}

static void well_formed_patterns_agree_with_fnmatch(void **state) {
    (void)state;
    static const char *const elements[] = {"a", "b", "*", "*", "?", "[ab]", "[^a]", "[a-c]", "\\*"};
    Random random = {1};
    for (int round = 0; round < 20000; round++) {
        Buffer pattern = {0};
        for (uint64_t left = 1 + random_below(&random, 6); left > 0; left--) {
            buffer_append(&pattern, slice_of(elements[random_below(&random, COUNT_OF(elements))]));
        }
        buffer_append(&pattern, SLICE("\0"));
        char text[8] = {0};
        for (uint64_t left = 1 + random_below(&random, sizeof text - 1); left > 0; left--) {
            text[left - 1] = "aabc*"[random_below(&random, 5)];
        }
        assert_int_equal(matches(pattern.data, text), fnmatch(pattern.data, text, 0) == 0);
        buffer_release(&pattern);
    }
}

static void empty_text_matches_only_no_pattern_or_one_star(void **state) {
    (void)state;
    assert_true(matches("", ""));
    assert_true(matches("*", ""));
    assert_false(matches("**", ""));
    assert_false(matches("?", ""));
    assert_false(matches("", "a"));
}

static void unfinished_patterns_still_have_a_meaning(void **state) {
    (void)state;
    assert_true(matches("[ab", "b"));
    assert_false(matches("[", "["));
    assert_true(matches("[^", "x"));
    assert_true(matches("[a-", "-"));
    assert_true(matches("a\\", "a\\"));
    assert_true(matches("[\\", "\\"));
}

static void classes_differ_from_the_shell(void **state) {
    (void)state;
    assert_false(matches("[]]", "]"));
    assert_true(matches("[\\]]", "]"));
    assert_true(matches("[^]", "x"));
    assert_true(matches("[z-a]", "m"));
    assert_true(matches("[a-]", "_"));
    assert_false(matches("[!a]", "b"));
}

static void ranges_compare_signed_bytes(void **state) {
    (void)state;
    assert_true(matches("[a-\xff]", "0"));
    assert_false(matches("[a-\xff]", "z"));
}

static void nul_is_an_ordinary_byte(void **state) {
    (void)state;
    assert_true(matches_as(GLOB_EXACT_CASE, SLICE("a\0?*z"), SLICE("a\0\0\0z")));
    assert_false(matches_as(GLOB_EXACT_CASE, SLICE("a"), SLICE("a\0")));
}

static void any_case_folds_all_but_escapes_in_a_class(void **state) {
    (void)state;
    assert_false(matches("MAX*", "maxmemory"));
    assert_true(matches_as(GLOB_ANY_CASE, SLICE("M\\A[X]*[X-Z]"), SLICE("maxmemory")));
    assert_false(matches_as(GLOB_ANY_CASE, SLICE("[\\M]"), SLICE("m")));
}

/* A matcher that tried every way to share the text among the stars would never finish. */
static void many_stars_fail_without_exponential_search(void **state) {
    (void)state;
    Buffer pattern = repeated("a*", 100);
    buffer_append(&pattern, SLICE("b"));
    Buffer text = repeated("a", 10000);
    assert_false(matches_as(GLOB_EXACT_CASE, buffer_slice(&pattern), buffer_slice(&text)));
    buffer_release(&pattern);
    buffer_release(&text);
}

static void any_number_of_stars_gives_the_right_answer(void **state) {
    (void)state;
    Buffer pattern = repeated("*a", 1001);
    Buffer text = repeated("a", 1001);
    assert_true(matches_as(GLOB_EXACT_CASE, buffer_slice(&pattern), buffer_slice(&text)));
    text.length--;
    assert_false(matches_as(GLOB_EXACT_CASE, buffer_slice(&pattern), buffer_slice(&text)));
    buffer_release(&pattern);
    buffer_release(&text);
}

/* Long stretches between stars take more than one word of the matcher's state. */
static void long_patterns_agree_with_fnmatch(void **state) {
    (void)state;
    Random random = {2};
    size_t matched = 0;
    for (int round = 0; round < 2000; round++) {
        char text[400] = {0};
        char pattern[400] = {0};
        size_t length = 0;
        for (size_t at = 0; at < sizeof text - 1; at++) {
            text[at] = random_below(&random, 20) ? 'a' : 'b';
        }
        for (size_t at = 0; at < sizeof text - 1; at++) {
            uint64_t draw = random_below(&random, 1000);
            pattern[length++] = (char)(draw < 10    ? '*'
                                       : draw < 100 ? '?'
                                       : draw < 102 ? 'b'
                                                    : text[at]);
            at += draw < 10 ? random_below(&random, 30) : 0;
        }
        assert_int_equal(matches(pattern, text), fnmatch(pattern, text, 0) == 0);
        matched += matches(pattern, text);
    }
    assert_in_range(matched, 200, 1800);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(well_formed_patterns_agree_with_fnmatch),
        cmocka_unit_test(empty_text_matches_only_no_pattern_or_one_star),
        cmocka_unit_test(unfinished_patterns_still_have_a_meaning),
        cmocka_unit_test(classes_differ_from_the_shell),
        cmocka_unit_test(ranges_compare_signed_bytes),
        cmocka_unit_test(nul_is_an_ordinary_byte),
        cmocka_unit_test(any_case_folds_all_but_escapes_in_a_class),
        cmocka_unit_test(many_stars_fail_without_exponential_search),
        cmocka_unit_test(any_number_of_stars_gives_the_right_answer),
        cmocka_unit_test(long_patterns_agree_with_fnmatch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
