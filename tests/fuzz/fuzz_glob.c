/* A pattern matches a text exactly when a plain table of prefixes says so, given what each of the
 * pattern's items matches alone. The input is the pattern, a newline and the text. */
#include "fuzz/fuzz.h"
#include "venn/base/glob.h"
#include "venn/base/mem.h"

static bool matches(Slice pattern, Slice text, GlobCase letter_case) {
    Glob *glob = glob_compile(pattern, letter_case);
    bool matched = glob_matches(glob, text);
    mem_free(glob);
    return matched;
}

/* The length of the byte, escape or class that the pattern starts with. */
static size_t item_length(Slice pattern) {
    const char *bytes = pattern.data;
    if (*bytes != '[') {
        return *bytes == '\\' && pattern.length > 1 ? 2 : 1;
    }
    size_t at = pattern.length > 1 && bytes[1] == '^' ? 2 : 1;
    while (at < pattern.length && bytes[at] != ']') {
        bool is_escape = bytes[at] == '\\' && at + 1 < pattern.length;
        at += is_escape ? 2 : at + 2 < pattern.length && bytes[at + 1] == '-' ? 3 : 1;
    }
    return at + (at < pattern.length);
}

/* `reached[n]` tells whether the items so far match the text's first n bytes. */
static void advance(bool *reached, Slice item, Slice text, GlobCase letter_case) {
    if (*item.data == '*') {
        for (size_t n = 1; n <= text.length; n++) {
            reached[n] |= reached[n - 1];
        }
        return;
    }
    Glob *glob = glob_compile(item, letter_case);
    for (size_t n = text.length; n > 0; n--) {
        reached[n] = reached[n - 1] && glob_matches(glob, (Slice){text.data + n - 1, 1});
    }
    reached[0] = false;
    mem_free(glob);
}

FUZZ(input) {
    const char *gap = memchr(input.data, '\n', input.length);
    /* Redis has rules of its own for an empty text, which test_glob.c holds. */
    if (!gap || gap + 1 == input.data + input.length || input.length > GLOB_PATTERN_MAX) {
        return;
    }
    Slice pattern = {input.data, (size_t)(gap - input.data)};
    Slice text = {gap + 1, input.length - pattern.length - 1};
    GlobCase letter_case = input.length % 2 ? GLOB_ANY_CASE : GLOB_EXACT_CASE;
    bool *reached = mem_zalloc(text.length + 1);
    reached[0] = true;
    for (Slice rest = pattern; rest.length > 0;) {
        size_t length = item_length(rest);
        advance(reached, (Slice){rest.data, length}, text, letter_case);
        rest = (Slice){rest.data + length, rest.length - length};
    }
    assert_int_equal(matches(pattern, text, letter_case), reached[text.length]);
    mem_free(reached);
}
