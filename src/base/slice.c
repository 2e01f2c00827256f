#include "venn/base/slice.h"

#include "venn/base/mem.h"

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

bool slice_is_word(Slice text, const char *word) {
    for (size_t i = 0; i < text.length; i++) {
        if (word[i] == '\0' || lower(text.data[i]) != lower(word[i])) {
            return false;
        }
    }
    return word[text.length] == '\0';
}

Slice *slices_clone(const Slice *slices, size_t count) {
    size_t size = count * sizeof(Slice);
    for (size_t i = 0; i < count; i++) {
        size += slices[i].length;
    }
    Slice *clone = mem_alloc(size);
    char *bytes = (char *)(clone + count);
    for (size_t i = 0; i < count; i++) {
        slice_copy_to(bytes, slices[i]);
        clone[i] = (Slice){bytes, slices[i].length};
        bytes += slices[i].length;
    }
    return clone;
}
