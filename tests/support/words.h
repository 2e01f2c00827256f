/* Splits a line into arguments as the case files do: at spaces, except within double quotes,
 * where \n, \r, \t, \xHH, \" and \\ stand for bytes. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t count;
    const char **data; /* each word is followed by a NUL, and the array by a NULL */
    size_t *lengths;
    char *bytes;
} Words;

/* The caller releases the result, which does not point into `line`. */
Words words_split(const char *line);
void words_release(Words *words);
