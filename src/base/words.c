#include "venn/base/words.h"

#include <ctype.h>

static void line_skip(Slice *line, size_t count) {
    line->data += count;
    line->length -= count;
}

static bool byte_is_quote(char byte) {
    return byte == '"' || byte == '\'';
}

/* Form feeds and vertical tabs are skipped between words, but do not end one. */
static bool byte_ends_word(char byte) {
    return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n';
}

static bool line_starts_with_space(Slice line) {
    return line.length > 0 && isspace((unsigned char)line.data[0]);
}

static bool line_starts_with_hex_escape(Slice line) {
    return line.length >= 4 && line.data[1] == 'x' && isxdigit((unsigned char)line.data[2]) &&
           isxdigit((unsigned char)line.data[3]);
}

static int hex_value(char digit) {
    return digit <= '9' ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

static char escape_value(char letter) {
    switch (letter) {
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    case 't':
        return '\t';
    case 'b':
        return '\b';
    case 'a':
        return '\a';
    default:
        return letter;
    }
}

/* Takes one byte of quoted text, or the escape that stands for one. */
static char line_take_quoted_byte(Slice *line, char quote) {
    const char *at = line->data;
    if (at[0] != '\\' || line->length < 2 || (quote == '\'' && at[1] != quote)) {
        line_skip(line, 1);
        return at[0];
    }
    if (line_starts_with_hex_escape(*line)) {
        line_skip(line, 4);
        return (char)(hex_value(at[2]) * 16 + hex_value(at[3]));
    }
    line_skip(line, 2);
    return escape_value(at[1]);
}

/* `line` starts at the opening quote, and `word` holds what came before it. */
static WordStatus line_take_quoted(Slice *line, Buffer *unquoted, Slice *word) {
    char *out = buffer_reserve(unquoted, word->length + line->length);
    slice_copy_to(out, *word);
    size_t length = word->length;
    char quote = line->data[0];
    line_skip(line, 1);
    while (line->length > 0 && line->data[0] != quote) {
        out[length++] = line_take_quoted_byte(line, quote);
    }
    if (line->length == 0) {
        return WORD_UNBALANCED;
    }
    line_skip(line, 1);
    unquoted->length += length;
    *word = (Slice){out, length};
    return line->length == 0 || line_starts_with_space(*line) ? WORD_FOUND : WORD_UNBALANCED;
}

WordStatus words_next(Slice *line, Buffer *unquoted, Slice *word) {
    while (line_starts_with_space(*line)) {
        line_skip(line, 1);
    }
    if (line->length == 0) {
        return WORD_NONE;
    }
    *word = (Slice){line->data, 0};
    for (; line->length > 0 && !byte_ends_word(line->data[0]); line_skip(line, 1)) {
        if (byte_is_quote(line->data[0])) {
            return line_take_quoted(line, unquoted, word);
        }
        word->length++;
    }
    return WORD_FOUND;
}
