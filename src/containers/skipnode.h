/* A skiplist node: a tower of lanes, and a sorted run of entries in a block of its own, so that
 * the towers stay dense in memory and a run can change size without any link changing.
 *
 * A lane carries a *fence*: a score that no entry before the next node is above and no entry from
 * it on is below. A search therefore loads a node only to move onto it. Fences need no update when
 * entries come and go. The head is an ordinary node, as tall as the list. */
#pragma once

#include "venn/base/mem.h"
#include "venn/containers/skiplist.h"

enum { RUN_MAX = 64, HEIGHT_MAX = 32 };

typedef struct {
    SkipNode *next;
    double fence; /* NaN where there is no next node, so that every comparison stops there */
    size_t span;  /* entries from this node's first to the next one's first, or to the end */
} Lane;

struct SkipNode {
    double *scores; /* `capacity` of them, followed by as many handles */
    uint16_t count;
    uint16_t capacity;
    uint16_t height;
    Age age; /* of the run */
    Lane lanes[];
};

/* At each level, the last node that is not past some place, and its first entry's rank. */
typedef struct {
    SkipNode *nodes[HEIGHT_MAX];
    size_t ranks[HEIGHT_MAX];
} Path;

enum { ENTRY_SIZE = sizeof(double) + sizeof(Handle) };

static inline size_t tower_size(size_t height) {
    return sizeof(SkipNode) + height * sizeof(Lane);
}

/* Comes before every write to a run. */
static inline void node_own_run(Skiplist *list, SkipNode *node) {
    if (__builtin_expect(node->age > 0, 0)) {
        size_t size = (size_t)node->capacity * ENTRY_SIZE;
        node->scores = sharing_own(list, node->scores, &node->age, size, mem_alloc);
    }
}

static inline Handle *node_handles(const SkipNode *node) {
    return (Handle *)(void *)(node->scores + node->capacity);
}

/* Asks for those parts at once. A binary search would wait for their lines one by one. */
static inline void node_prefetch_run(const SkipNode *node, RunParts parts) {
    const char *start = parts & RUN_SCORES ? (char *)node->scores : (char *)node_handles(node);
    const char *end = parts & RUN_HANDLES ? (char *)(node_handles(node) + node->count)
                                          : (char *)(node->scores + node->count);
    mem_prefetch_range(start, (size_t)(end - start));
}

/* Compares two entries whose scores are equal. */
static inline int tie_order(const Arena *arena, Handle a, Handle b) {
    return arena ? slice_compare(arena_key(arena, a), arena_key(arena, b)) : (a > b) - (a < b);
}

/* Its lanes lead nowhere and span nothing. */
SkipNode *node_new(Skiplist *list, size_t height, size_t room);
void node_free(Skiplist *list, SkipNode *node);
/* Gives the run the smallest block that has room for `room` entries. */
void node_fit(Skiplist *list, SkipNode *node, size_t room);
/* Moves the entries from `index` on so that they start at `to`, and adjusts the count. */
void node_shift(Skiplist *list, SkipNode *node, size_t index, size_t to);
/* Appends entries of `from`, which keeps them. */
void node_append(Skiplist *list, SkipNode *node, const SkipNode *from, size_t index, size_t count);

/* Gives the list a shape that none has had, which ends its fingers. */
void skiplist_reshape(Skiplist *list);
/* The height of the list's next node. */
size_t skiplist_draw_height(const Skiplist *list);
/* Makes the head at least that tall, which may move it. */
void skiplist_raise(Skiplist *list, size_t height);
/* Links a node, whose first entry has the given rank, after the place that `path` leads to. */
void skiplist_link(const Path *path, SkipNode *node, size_t rank);

/* These three lay out a whole list from its start. The heights of its `nodes` nodes follow the
 * ruler sequence, which is the ideal that random ones approach. Number 0 is the head. */
size_t ruler_height(size_t number, size_t nodes);
/* Makes the head's lanes span the list's count, and gives the path to the end. */
void skiplist_start_path(Skiplist *list, Path *end);
/* Does nothing for the head. */
void skiplist_link_last(const Skiplist *list, Path *end, SkipNode *node, size_t rank);
