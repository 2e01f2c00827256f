#pragma once

#include "venn/base/slice.h"

/* Redis's patterns: `*`, `?`, `[a-z]`, `[^a]` and backslash escapes. Never recurses, and takes
 * at most O(pattern * text). */
bool glob_matches(Slice pattern, Slice text);
bool glob_matches_any_case(Slice pattern, Slice text);
