/* A search of a big list waits for memory at several nodes in turn, and then at the run. Here
 * many searches take one step each, round and round, so that all their waits overlap. Each leaves a
 * finger. */
#include "skipfinger.h"
#include "venn/base/mem.h"

_Thread_local Fingers skip_fingers;

typedef struct {
    SkipNode *node;
    ptrdiff_t level; /* -1 once the node is found */
    size_t rank;     /* of the node's first entry */
    size_t sought_rank;
    double sought_score;
    Finger *finger;
} Descent;

/* Without a branch on the comparison, which nothing could predict. Returns whether more follow. */
static inline bool step(Descent *descent, bool by_rank) {
    SkipNode *node = descent->node;
    ptrdiff_t level = descent->level;
    const Lane *lane = &node->lanes[level];
    size_t beyond = descent->rank + lane->span;
    size_t onward = by_rank ? beyond <= descent->sought_rank : lane->fence < descent->sought_score;
    descent->finger->nodes[level] = node;
    SkipNode *const choices[] = {node, lane->next};
    descent->node = node = choices[onward];
    descent->rank += lane->span & (0 - onward);
    descent->level = level += (ptrdiff_t)onward - 1;
    mem_prefetch(node->lanes + level);
    return level >= 0;
}

static inline void leave_finger(const Descent *descent, const Skiplist *list, uint64_t target) {
    Finger *finger = descent->finger;
    finger->shape = list->shape;
    finger->changes = list->changes;
    finger->target = target;
    finger->rank = descent->rank;
    skip_fingers.slots[finger_slot(target)] = (uint8_t)(finger - skip_fingers.ring);
}

static inline __attribute__((always_inline)) void descend(const SkipProbe *probes, size_t count,
                                                          bool by_rank, Descent *descents) {
    Descent *active[SKIP_PROBES_MAX];
    for (size_t i = 0; i < count; i++) {
        mem_prefetch(probes[i].list->head);
    }
    for (size_t i = 0; i < count; i++) {
        SkipNode *head = probes[i].list->head;
        Finger *finger = &skip_fingers.ring[skip_fingers.made++ % FINGERS_KEPT];
        descents[i] = (Descent){head, head->height - 1, 0, probes[i].rank, probes[i].score, finger};
        active[i] = &descents[i];
    }
    for (size_t left = count, still; left > 0; left = still) {
        still = 0;
        for (size_t i = 0; i < left; i++) {
            Descent *descent = active[still] = active[i];
            still += step(descent, by_rank);
        }
    }
    for (size_t i = 0; i < count; i++) {
        leave_finger(&descents[i], probes[i].list,
                     by_rank ? rank_target(probes[i].rank) : score_target(probes[i].score));
    }
}

/* Rising scores beyond the end of one list all take the same way, which is in the cache. */
static bool are_appended(const SkipProbe *probes, size_t count) {
    enum { TELLING_COUNT = 4 };
    size_t rising = 1;
    while (rising < count && probes[rising].list == probes->list &&
           probes[rising].score >= probes[rising - 1].score) {
        rising++;
    }
    return rising == count && count >= TELLING_COUNT &&
           skiplist_count_below_score(probes->list, probes->score, true) == probes->list->count;
}

void skiplist_prefetch_scores(const SkipProbe *probes, size_t count) {
    if (count == 0 || are_appended(probes, count)) {
        return;
    }
    Descent descents[SKIP_PROBES_MAX];
    descend(probes, count, false, descents);
    for (size_t i = 0; i < count; i++) {
        node_prefetch_run(descents[i].node, probes[i].parts);
    }
}

/* Entries that are about to be read from one run. */
typedef struct {
    const SkipNode *node;
    const Arena *arena;
    size_t index;
    size_t count; /* which may reach into the next run */
} Excerpt;

static size_t length_in_run(const Excerpt *excerpt) {
    size_t left = excerpt->node->count - excerpt->index;
    return excerpt->count < left ? excerpt->count : left;
}

/* Leaves what lies in the next runs, and returns how many such excerpts there are. */
static size_t prefetch_excerpts(Excerpt *excerpts, size_t count) {
    for (const Excerpt *excerpt = excerpts; excerpt < excerpts + count; excerpt++) {
        const SkipNode *node = excerpt->node;
        size_t last = length_in_run(excerpt) - 1;
        mem_prefetch_range(node->scores + excerpt->index, last * sizeof(double));
        mem_prefetch_range(node_handles(node) + excerpt->index, last * sizeof(Handle));
        mem_prefetch(last + 1 < excerpt->count ? node->lanes[0].next : node);
    }
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        Excerpt excerpt = excerpts[i];
        size_t length = length_in_run(&excerpt);
        for (size_t k = 0; k < length; k++) {
            arena_prefetch(excerpt.arena, node_handles(excerpt.node)[excerpt.index + k]);
        }
        const SkipNode *next = excerpt.node->lanes[0].next;
        excerpts[left] = (Excerpt){next, excerpt.arena, 0, excerpt.count - length};
        left += next && length < excerpt.count;
    }
    return left;
}

void skiplist_prefetch_ranks(const SkipProbe *probes, size_t count) {
    enum { ENTRIES_MAX = 16 };
    if (count == 0) {
        return;
    }
    Descent descents[SKIP_PROBES_MAX];
    descend(probes, count, true, descents);
    Excerpt excerpts[SKIP_PROBES_MAX];
    for (size_t i = 0; i < count; i++) {
        excerpts[i] =
            (Excerpt){descents[i].node, probes[i].arena, probes[i].rank - descents[i].rank,
                      probes[i].entries < ENTRIES_MAX ? probes[i].entries : ENTRIES_MAX};
    }
    while (count > 0) {
        count = prefetch_excerpts(excerpts, count);
    }
}
