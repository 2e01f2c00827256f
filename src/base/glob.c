/* Every element of a pattern but `*` matches exactly one byte. So after a mismatch it is enough to
 * let the latest star take one more byte: an earlier star could gain nothing that this one cannot.
 *
 * No pattern is malformed. A class that is never closed ends with the pattern, and a final
 * backslash stands for itself. */
#include "venn/base/glob.h"

/* Redis matches nothing with a pattern that has more runs of stars than this before its end. */
enum { STAR_RUNS_MAX = 1000 };

typedef struct {
    const char *at;
    const char *end;
    bool any_case;
} Pattern;

/* Signed, as in Redis on x86-64, which decides what a range means if it has an end above 127. */
static int byte_value(char byte) {
    int value = (unsigned char)byte;
    return value > INT8_MAX ? value - (UINT8_MAX + 1) : value;
}

static int pattern_fold(const Pattern *pattern, char byte) {
    bool folds = pattern->any_case && byte >= 'A' && byte <= 'Z';
    return byte_value(byte) + (folds ? 'a' - 'A' : 0);
}

static size_t pattern_left(const Pattern *pattern) {
    return (size_t)(pattern->end - pattern->at);
}

static bool pattern_take(Pattern *pattern, char byte) {
    if (pattern->at == pattern->end || *pattern->at != byte) {
        return false;
    }
    pattern->at++;
    return true;
}

static bool pattern_take_stars(Pattern *pattern) {
    bool any = false;
    while (pattern_take(pattern, '*')) {
        any = true;
    }
    return any;
}

static bool range_holds(const Pattern *pattern, char from, char to, char byte) {
    bool reversed = byte_value(from) > byte_value(to);
    int low = reversed ? pattern_fold(pattern, to) : pattern_fold(pattern, from);
    int high = reversed ? pattern_fold(pattern, from) : pattern_fold(pattern, to);
    int value = pattern_fold(pattern, byte);
    return value >= low && value <= high;
}

/* This and the next two step over one part of the pattern, and tell whether `byte` matches it. */
static bool pattern_take_class_item(Pattern *pattern, char byte) {
    const char *item = pattern->at;
    if (item[0] == '\\' && pattern_left(pattern) >= 2) {
        pattern->at += 2;
        return item[1] == byte; /* an escaped letter keeps its case */
    }
    if (pattern_left(pattern) >= 3 && item[1] == '-') {
        pattern->at += 3;
        return range_holds(pattern, item[0], item[2], byte);
    }
    pattern->at++;
    return pattern_fold(pattern, item[0]) == pattern_fold(pattern, byte);
}

static bool pattern_take_class(Pattern *pattern, char byte) {
    bool negated = pattern_take(pattern, '^');
    bool found = false;
    while (pattern->at < pattern->end && !pattern_take(pattern, ']')) {
        found |= pattern_take_class_item(pattern, byte);
    }
    return found != negated;
}

static bool pattern_take_element(Pattern *pattern, char byte) {
    if (pattern->at == pattern->end) {
        return false;
    }
    char element = *pattern->at++;
    if (element == '?') {
        return true;
    }
    if (element == '[') {
        return pattern_take_class(pattern, byte);
    }
    if (element == '\\' && pattern->at < pattern->end) {
        element = *pattern->at++;
    }
    return pattern_fold(pattern, element) == pattern_fold(pattern, byte);
}

static bool pattern_matches(Pattern pattern, Slice text) {
    const char *after_star = NULL;
    size_t star_end = 0; /* where in the text the latest star's share ends */
    size_t star_runs = 0;
    for (size_t next = 0; next < text.length;) {
        if (pattern_take_stars(&pattern)) {
            if (pattern.at == pattern.end || ++star_runs > STAR_RUNS_MAX) {
                return pattern.at == pattern.end;
            }
            after_star = pattern.at;
            star_end = next;
        }
        if (pattern_take_element(&pattern, text.data[next])) {
            next++;
        } else if (after_star) {
            pattern.at = after_star;
            next = ++star_end;
        } else {
            return false;
        }
    }
    pattern_take_stars(&pattern);
    return pattern.at == pattern.end;
}

static bool glob_run(Slice pattern, Slice text, bool any_case) {
    if (text.length == 0) {
        /* KEYS and SCAN find the empty name with one star, but not with two. */
        return pattern.length == 0 || slice_equals(pattern, SLICE("*"));
    }
    return pattern_matches((Pattern){pattern.data, pattern.data + pattern.length, any_case}, text);
}

bool glob_matches(Slice pattern, Slice text) {
    return glob_run(pattern, text, false);
}

bool glob_matches_any_case(Slice pattern, Slice text) {
    return glob_run(pattern, text, true);
}
