/* Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and backslash escapes. */
#pragma once

#include "venn/base/slice.h"

/* The longest pattern. It bounds the work for each byte of a text at 256 word operations. */
enum { GLOB_PATTERN_MAX = 16 * 1024 };

typedef enum { GLOB_EXACT_CASE, GLOB_ANY_CASE } GlobCase;

/* A pattern made ready for many texts. It keeps no pointer to its source. Freed with mem_free. */
typedef struct Glob Glob;

/* Whether the text holds a `*`, `?` or `[`. */
bool glob_has_wildcard(Slice text);

Glob *glob_compile(Slice pattern, GlobCase letter_case);
bool glob_matches(const Glob *glob, Slice text);
