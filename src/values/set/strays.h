/* What a set's table tells strays.c of its members. */
#pragma once

#include "values/common/layout.h"
#include "venn/values/set.h"

static inline bool counts_strays(const Set *set) {
    return set->strays != STRAYS_MANY;
}

/* For a table that was filled in bulk. */
void strays_count(Set *set);
/* For each member that comes or goes while the table counts. */
void strays_note_added(Set *set, Slice member);
void strays_note_removed(Set *set, Slice member);
