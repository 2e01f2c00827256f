/* Integer runs: a set of 64-bit integers of any size, as sorted blocks of 16-, 32- or 64-bit
 * offsets from a base. Calls that take a const set never write to it, so threads may share it. */
#pragma once

#include "venn/base/random.h"
#include "venn/containers/sharing.h"

#include <stdbool.h>

typedef struct IntRuns IntRuns;

IntRuns *intruns_new(void);
IntRuns *intruns_copy(const IntRuns *runs);
void intruns_free(IntRuns *runs);
/* Makes `*view` a read-only set that stays as this one is now, until the share is closed. */
Share *intruns_snapshot(IntRuns *runs, IntRuns **view);
/* As sharing_retired. */
size_t intruns_retired(const IntRuns *runs);

/* As arena_defrag. It may move the set. */
bool intruns_defrag(IntRuns **runs, size_t step);
bool intruns_has_snapshot(const IntRuns *runs);

size_t intruns_count(const IntRuns *runs);
/* O(1). */
size_t intruns_memory(const IntRuns *runs);
bool intruns_contains(const IntRuns *runs, int64_t value);

/* Both return whether the set changed. */
bool intruns_add(IntRuns *runs, int64_t value);
bool intruns_remove(IntRuns *runs, int64_t value);
/* Bulk build: `values` ascend strictly, and all are above the set's members. */
void intruns_append(IntRuns *runs, const int64_t *values, size_t count);

/* Copies out the lowest members that are at least `from`, ascending, and returns how many: fewer
 * than `max` only when there are no more. */
size_t intruns_read(const IntRuns *runs, int64_t from, int64_t *out, size_t max);

/* The member that has `rank` members below it. */
int64_t intruns_at(const IntRuns *runs, size_t rank);

/* Every cursor is below the first. Those of a set within 2^30 of zero are below the second. */
#define INTRUNS_CURSORS UINT64_C(20000000000000)
enum { INTRUNS_NEAR_CURSORS = 1 << 29 };

/* Told of `count` members, from the one at rank `first` up. */
typedef void RanksVisitor(void *context, size_t first, size_t count);

/* Visits the next `count` members, and any more that a cursor cannot tell from the last of them.
 * Returns the cursor to go on from, 0 at the end. A member that is present from cursor 0 to the end
 * is visited, even if another set has taken this one's place. O(log n), whatever `count` is. */
uint64_t intruns_scan(const IntRuns *runs, uint64_t cursor, size_t count, RanksVisitor *visit,
                      void *context);

/* Uniform over the members, of which there is at least one. */
int64_t intruns_random(const IntRuns *runs, Random *random);

/* Starts loading what a lookup of `value` will touch. */
void intruns_prefetch(const IntRuns *runs, int64_t value);
/* May follow that, once it has arrived. This thread's lookup then has next to nothing left to do.
 */
void intruns_look_ahead(const IntRuns *runs, int64_t value);

/* Each returns a new set. An intersection costs in proportion to its smaller input. */
IntRuns *intruns_intersection(const IntRuns *a, const IntRuns *b);
IntRuns *intruns_union(const IntRuns *a, const IntRuns *b);
IntRuns *intruns_difference(const IntRuns *a, const IntRuns *b);
/* Stops early, and returns `limit`, once that many are found. */
size_t intruns_intersection_count(const IntRuns *a, const IntRuns *b, size_t limit);

bool intruns_is_sound(const IntRuns *runs);
