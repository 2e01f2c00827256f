/* A *finger* is the result of a search that was made ahead of time, so that the command need not
 * make it again. Each thread keeps its last ones. They are outside the list, which a read never
 * changes, and they name it by its shape, so one that outlives its list is simply never matched. */
#pragma once

#include "skipnode.h"

typedef struct {
    uint64_t shape;
    uint64_t changes; /* the ranks hold only while the list's are the same */
    uint64_t target;  /* see below */
    size_t rank;      /* of the first entry of `nodes[0]` */
    SkipNode *nodes[HEIGHT_MAX];
} Finger;

enum { FINGERS_KEPT = 2 * SKIP_PROBES_MAX, FINGER_SLOT_BITS = 10 };

typedef struct {
    Finger ring[FINGERS_KEPT];
    size_t made;
    uint8_t slots[1 << FINGER_SLOT_BITS]; /* by a hash of the target, the finger that last had it */
} Fingers;

extern _Thread_local Fingers skip_fingers;

static inline uint64_t score_target(double score) {
    return bytes_load64(&score);
}

/* The bits of a NaN, which no score has. */
static inline uint64_t rank_target(size_t rank) {
    return ~(uint64_t)rank;
}

static inline size_t finger_slot(uint64_t target) {
    return word_slot(target, FINGER_SLOT_BITS);
}

/* NULL if there is none. Its nodes exist, and none is past the target, but others may have come
 * between them and it. */
static inline const Finger *finger_find(const Skiplist *list, uint64_t target) {
    const Finger *finger = &skip_fingers.ring[skip_fingers.slots[finger_slot(target)]];
    return finger->shape == list->shape && finger->target == target ? finger : NULL;
}

/* The same, if no entry has come or gone since. */
static inline const Finger *finger_find_exact(const Skiplist *list, uint64_t target) {
    const Finger *finger = finger_find(list, target);
    return finger && finger->changes == list->changes ? finger : NULL;
}
