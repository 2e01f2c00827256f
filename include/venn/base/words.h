/* Splits a line into words, as Redis splits an inline command or a line of its configuration.
 * Within "..." a backslash gives \n, \r, \t, \b, \a, \xHH or else the byte after it; within '...'
 * it escapes only the quote. A quote may open anywhere in a word, and closing it ends the word. */
#pragma once

#include "venn/base/buffer.h"

typedef enum {
    WORD_FOUND,
    WORD_NONE,
    WORD_UNBALANCED, /* a quote is not closed, or its word goes on after it */
} WordStatus;

/* Takes the next word off the front of `line`. A word without quotes points into the line. One
 * with quotes is appended to `unquoted` and points there; if room for the whole line is reserved
 * first, that never moves the words before it. */
WordStatus words_next(Slice *line, Buffer *unquoted, Slice *word);
