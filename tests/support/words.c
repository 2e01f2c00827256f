#include "support/words.h"

#include "support/test.h"
#include "venn/base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Decodes what follows a backslash, and moves `*at` past it. */
static char take_escape(const char **at) {
    const char *text = (*at)++;
    switch (text[0]) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    case 'x':
        assert_true(isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2]));
        *at += 2;
        return (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16);
    default:
        assert_true(text[0] == '"' || text[0] == '\\');
        return text[0];
    }
}

static size_t take_quoted(const char **at, char *out) {
    size_t length = 0;
    for ((*at)++; **at != '"'; length++) {
        out[length] = *(*at)++;
        assert_int_not_equal(out[length], '\0');
        if (out[length] == '\\') {
            out[length] = take_escape(at);
        }
    }
    (*at)++;
    return length;
}

static size_t take_bare(const char **at, char *out) {
    size_t length = strcspn(*at, " ");
    memcpy(out, *at, length);
    *at += length;
    return length;
}

Words words_split(const char *line) {
    size_t size = strlen(line) + 1;
    size_t most = size / 2 + 1;
    Words words = {.data = mem_zalloc(most * sizeof(char *)),
                   .lengths = mem_zalloc(most * sizeof(size_t)),
                   .bytes = mem_zalloc(size)};
    char *out = words.bytes;
    for (line += strspn(line, " "); *line; line += strspn(line, " ")) {
        size_t length = *line == '"' ? take_quoted(&line, out) : take_bare(&line, out);
        words.data[words.count] = out;
        words.lengths[words.count++] = length;
        out += length + 1;
    }
    return words;
}

void words_release(Words *words) {
    mem_free(words->data);
    mem_free(words->lengths);
    mem_free(words->bytes);
    *words = (Words){0};
}
