/* An arena's records in order of score, then key, with ranks. Each node is a sorted run of up to
 * 64 entries. Searches are O(log n), however many scores are equal. No score is NaN, and no handle
 * is there twice.
 *
 * A list whose ties may stand in any order passes NULL for the arena throughout. Handles then
 * break the ties, which reads no record, and skiplist_rehandle does not apply. */
#pragma once

#include "venn/containers/arena.h"

typedef struct SkipNode SkipNode;

/* All zeros is an empty list. */
typedef struct {
    SkipNode *head;
    size_t count;
    size_t bytes;
    /* No other list has had this number. It is replaced whenever a node goes or moves, or hands
     * entries to the one before it. */
    uint64_t shape;
    uint64_t changes;
} Skiplist;

typedef struct {
    double score;
    Handle handle;
} SkipEntry;

/* The list's order: below 0 if the first position comes first. */
static inline int position_compare(double score, Slice key, double other_score, Slice other_key) {
    if (score != other_score) {
        return score < other_score ? -1 : 1;
    }
    return slice_compare(key, other_key);
}

/* `entries` are in order. O(count). */
Skiplist skiplist_build(const SkipEntry *entries, size_t count);
/* The same for records of an arena whose payload is their score. */
Skiplist skiplist_build_scored(const Arena *arena, const Handle *handles, size_t count);
Skiplist skiplist_copy(const Skiplist *list);
/* Leaves an empty list. */
void skiplist_release(Skiplist *list);

/* A snapshot is made in two steps. The first notes the runs, which stay as they are until the share
 * is closed. The second, on any thread, gives a head to `view`, which has the list's count. */
typedef struct SkipRuns SkipRuns;
Share *skiplist_snapshot(Skiplist *list, SkipRuns **noted);
void skiplist_build_towers(Skiplist *view, const SkipRuns *runs, Share *share);

/* Puts entries in the list's order. About O(count), also when scores tie. */
void skiplist_sort(SkipEntry *entries, size_t count, const Arena *arena);

void skiplist_insert(Skiplist *list, const Arena *arena, SkipEntry entry);

/* In these, `entry` is in the list. */
void skiplist_remove(Skiplist *list, const Arena *arena, SkipEntry entry);
void skiplist_rehandle(Skiplist *list, const Arena *arena, SkipEntry entry, Handle replacement);
size_t skiplist_rank(const Skiplist *list, const Arena *arena, SkipEntry entry);

/* How many entries lie below the bound, or also at it when `inclusive`. The count by key has
 * meaning only if all scores are equal. */
size_t skiplist_count_below(const Skiplist *list, const Arena *arena, double score, Slice key,
                            bool inclusive);
size_t skiplist_count_below_score(const Skiplist *list, double bound, bool inclusive);
size_t skiplist_count_below_key(const Skiplist *list, const Arena *arena, Slice bound,
                                bool inclusive);

/* In these, the ranks from `rank` to `rank + count` exist. */
void skiplist_read(const Skiplist *list, size_t rank, size_t count, SkipEntry *out);
void skiplist_remove_ranks(Skiplist *list, size_t rank, size_t count);

/* What is read of the run that a search by score ends in. */
typedef enum { RUN_SCORES = 1, RUN_HANDLES = 2, RUN_WHOLE = RUN_SCORES | RUN_HANDLES } RunParts;

/* A search that is about to be made in a list that has entries. */
typedef struct {
    const Skiplist *list;
    const Arena *arena;
    double score;
    RunParts parts;
    size_t rank;    /* exists */
    size_t entries; /* that will be read from that rank on; at least 1 */
} SkipProbe;

enum { SKIP_PROBES_MAX = 64 };

/* Make the searches, by score or by rank, side by side, and start loading the runs. When this
 * thread makes one of them again, it starts where that one ended. */
void skiplist_prefetch_scores(const SkipProbe *probes, size_t count);
void skiplist_prefetch_ranks(const SkipProbe *probes, size_t count);

/* As arena_defrag. */
bool skiplist_defrag(Skiplist *list, size_t step);

bool skiplist_is_sound(const Skiplist *list, const Arena *arena);
