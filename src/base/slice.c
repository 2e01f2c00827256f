#include "venn/base/slice.h"

static bool are_alike(char a, char b) {
    enum { CASE_BIT = 'a' - 'A' };
    return a == b || ((a ^ b) == CASE_BIT && (a | CASE_BIT) >= 'a' && (a | CASE_BIT) <= 'z');
}

bool slice_is_word(Slice text, const char *word) {
    for (size_t i = 0; i < text.length; i++) {
        if (word[i] == '\0' || !are_alike(text.data[i], word[i])) {
            return false;
        }
    }
    return word[text.length] == '\0';
}
