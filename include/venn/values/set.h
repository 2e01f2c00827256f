/* Sets. They move through the encodings intset, listpack and hashtable exactly when Redis's do. */
#pragma once

#include "venn/values/members.h"

typedef Value Set;

/* An empty set, in the encoding that suits `expected` members like `first`. */
Set set_new(Slice first, size_t expected, const ValueLimits *limits);

bool set_contains(const Set *set, Slice member);
/* Returns how many were new. */
size_t set_add(Set *set, const Slice *members, size_t count, const ValueLimits *limits);
/* Never converts early, as set_add does for more members than a compact encoding holds. */
bool set_add_one(Set *set, Slice member, const ValueLimits *limits);
/* Returns how many were there. */
size_t set_remove(Set *set, const Slice *members, size_t count);

/* Removes `count` uniformly chosen members, which is fewer than all, and gives them to `sink` in
 * random order. */
void set_pop(Set *set, size_t count, Random *random, const ValueLimits *limits, MemberSink *sink);
/* Gives what a pop of every member does, and leaves the set as it is. */
void set_emit_as_popped(const Set *set, Random *random, MemberSink *sink);

/* Whether set_add would have to lay out every member anew, because the set holds only integers
 * and must become a table of strings. */
bool set_would_convert(const Set *set, const Slice *members, size_t count,
                       const ValueLimits *limits);
/* A copy in that layout. Its `type` is TYPE_NONE if it would pass the size limit. */
Set set_converted(const Set *set);

/* For set_may_return. */
bool set_table_may_return(const Set *set);

/* Whether a value of any type is a table of integers alone, and would be better as integer runs. */
static inline bool set_may_return(const Value *value) {
    return value->type == TYPE_SET && value->strays == STRAYS_NONE && set_table_may_return(value);
}

typedef struct {
    bool is_over;
    int64_t wait_ms; /* before the next step */
    Set table;       /* that the runs have replaced, if they have: the caller's to free */
} SetReturn;

/* One short step of the way there. It may be changed, or replaced by any value, between steps. */
SetReturn set_return_step(Set *set, const ValueLimits *limits);
