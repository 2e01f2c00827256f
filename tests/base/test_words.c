#include "base/slices.h"
#include "venn/base/words.h"

/* `expected` has a "|" after each word, and "!" where the quotes are found to be unbalanced. */
static void assert_splits(const char *text, Slice expected) {
    Slice isolated = slice_isolate(slice_of(text));
    Slice line = isolated;
    Buffer unquoted = {0};
    Buffer joined = {0};
    Slice word;
    WordStatus status;
    while ((status = words_next(&line, &unquoted, &word)) == WORD_FOUND) {
        buffer_append(&joined, word);
        buffer_append(&joined, SLICE("|"));
    }
    buffer_append(&joined, status == WORD_UNBALANCED ? SLICE("!") : SLICE(""));
    assert_slice_equal(buffer_slice(&joined), expected);
    buffer_release(&joined);
    buffer_release(&unquoted);
    slice_free(isolated);
}

static void white_space_separates_words(void **state) {
    (void)state;
    assert_splits("", SLICE(""));
    assert_splits(" \t\r\n\v\f", SLICE(""));
    assert_splits(" a  b\tc\rd\ne ", SLICE("a|b|c|d|e|"));
    assert_splits("\xa0\x85 a\\n", SLICE("\xa0\x85|a\\n|"));
}

static void form_feed_and_vertical_tab_do_not_end_a_bare_word(void **state) {
    (void)state;
    assert_splits("\fa\fb\v \"c\"\vd", SLICE("a\fb\v|c|d|"));
}

static void double_quotes_have_escapes(void **state) {
    (void)state;
    assert_splits("\"a b\" \"\" \"'\"", SLICE("a b||'|"));
    assert_splits("\"\\n\\r\\t\\b\\a\\\\\\\"\"", SLICE("\n\r\t\b\a\\\"|"));
    assert_splits("\"\\x41\\x00\\xfF\"", SLICE("A\0\xff|"));
    assert_splits("\"\\f\\X41\\xg1\\x4\"", SLICE("fX41xg1x4|"));
}

static void single_quotes_escape_only_themselves(void **state) {
    (void)state;
    assert_splits("'a\\'b' '\\n\\x41\\\\c\"' ''", SLICE("a'b|\\n\\x41\\\\c\"||"));
}

static void quote_may_open_inside_a_word(void **state) {
    (void)state;
    assert_splits("a\"b c\" d'e'", SLICE("ab c|de|"));
}

static void quote_must_close_and_then_end_its_word(void **state) {
    (void)state;
    static const char *const lines[] = {"\"",     "\"a",     "'a",     "\"a\\", "\"a\\\"",
                                        "\"\\x4", "'a\\\\'", "\"a\"b", "'a''b'"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        assert_splits(lines[i], SLICE("!"));
    }
}

static void room_for_the_line_keeps_every_word_in_place(void **state) {
    (void)state;
    Slice line = SLICE("bare 'one' t\"wo\" '3'");
    const char *start = line.data;
    Buffer unquoted = {0};
    buffer_reserve(&unquoted, line.length);
    Slice words[4];
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        assert_int_equal(words_next(&line, &unquoted, &words[i]), WORD_FOUND);
    }
    assert_ptr_equal(words[0].data, start);
    assert_ptr_equal(words[1].data, unquoted.data);
    assert_slice_equal(buffer_slice(&unquoted), SLICE("onetwo3"));
    buffer_release(&unquoted);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(white_space_separates_words),
        cmocka_unit_test(form_feed_and_vertical_tab_do_not_end_a_bare_word),
        cmocka_unit_test(double_quotes_have_escapes),
        cmocka_unit_test(single_quotes_escape_only_themselves),
        cmocka_unit_test(quote_may_open_inside_a_word),
        cmocka_unit_test(quote_must_close_and_then_end_its_word),
        cmocka_unit_test(room_for_the_line_keeps_every_word_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
