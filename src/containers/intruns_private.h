/* What the algebra of integer runs shares with their other operations. */
#pragma once

#include "inttree.h"
#include "venn/containers/intruns.h"

struct IntRuns {
    IntTree tree;
};

/* Adds keys that are all above the set's own. intruns_trim follows the last such call. */
void intruns_extend(IntRuns *runs, Packed keys);
void intruns_trim(IntRuns *runs);
