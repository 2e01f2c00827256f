/* Searches and changes. skipnode.h describes the layout. Only the head's run is ever empty, and
 * only when the list is. */
#include "skipfinger.h"
#include "venn/base/allocator.h"

#include <wchar.h>

enum { RUN_MIN = RUN_MAX / 4 + 4, MERGED_MAX = RUN_MAX - RUN_MAX / 8 };

static bool is_below(double score, double bound, bool inclusive) {
    return inclusive ? score <= bound : score < bound;
}

/* Its branches depend on the run's length alone. */
static inline size_t run_count_below(const SkipNode *node, double bound, bool inclusive) {
    size_t low = 0;
    size_t size = node->count;
    for (; size > 1; size -= size / 2) {
        low +=
            size / 2 & (0 - (size_t)is_below(node->scores[low + size / 2 - 1], bound, inclusive));
    }
    return low + (size == 1 && is_below(node->scores[low], bound, inclusive));
}

/* A bound by key, among the entries of one score or, without `by_score`, among all. */
typedef struct {
    const Arena *arena;
    bool by_score;
    double score;
    Slice key;
    bool inclusive;
} KeyBound;

static bool entry_is_below(const SkipNode *node, size_t index, const KeyBound *bound) {
    if (bound->by_score && node->scores[index] != bound->score) {
        return node->scores[index] < bound->score;
    }
    Slice key = arena_key(bound->arena, node_handles(node)[index]);
    return slice_compare(key, bound->key) < (int)bound->inclusive;
}

static size_t run_count_below_key(const SkipNode *node, const KeyBound *bound) {
    size_t low = 0;
    for (size_t size = node->count; size > 0; size /= 2) {
        if (entry_is_below(node, low + size / 2, bound)) {
            low += size / 2 + 1;
            size--;
        }
    }
    return low;
}

static bool starts_by(const SkipNode *node, const Arena *arena, SkipEntry entry) {
    return node->scores[0] == entry.score &&
           tie_order(arena, node_handles(node)[0], entry.handle) <= 0;
}

/* Finds the node that holds the entry, or should. */
static SkipNode *seek_entry(const Skiplist *list, const Arena *arena, SkipEntry entry, Path *path) {
    SkipNode *node = list->head;
    size_t rank = 0;
    size_t level = node->height;
    do {
        level--;
        const Lane *lane = &node->lanes[level];
        while (lane->fence <= entry.score &&
               (lane->fence < entry.score || starts_by(lane->next, arena, entry))) {
            rank += lane->span;
            node = lane->next;
            lane = &node->lanes[level];
        }
        path->nodes[level] = node;
        path->ranks[level] = rank;
    } while (level > 0);
    node_prefetch_run(node, RUN_WHOLE);
    return node;
}

/* The same for a change, which needs no ranks: the path's are not set. */
static SkipNode *seek_to_change(const Skiplist *list, const Arena *arena, SkipEntry entry,
                                Path *path) {
    const Finger *finger = finger_find(list, score_target(entry.score));
    for (size_t level = list->head->height; finger && level-- > 0;) {
        path->nodes[level] = finger->nodes[level];
        finger = path->nodes[level]->lanes[level].fence <= entry.score ? NULL : finger;
    }
    return finger ? finger->nodes[0] : seek_entry(list, arena, entry, path);
}

/* NULL unless it leads to the only run that can hold the score. */
static inline const Finger *finger_on_score(const Skiplist *list, double score) {
    const Finger *finger = finger_find_exact(list, score_target(score));
    return finger && finger->nodes[0]->lanes[0].fence != score ? finger : NULL;
}

/* Finds the node that holds the rank, which exists. */
static SkipNode *seek_rank(const Skiplist *list, size_t target, Path *path) {
    SkipNode *node = list->head;
    size_t rank = 0;
    size_t level = node->height;
    do {
        level--;
        while (rank + node->lanes[level].span <= target) {
            rank += node->lanes[level].span;
            node = node->lanes[level].next;
        }
        path->nodes[level] = node;
        path->ranks[level] = rank;
    } while (level > 0);
    return node;
}

/* The C library has a vector search for wide characters, and the handles are a third of a run. */
static size_t index_of(const SkipNode *node, SkipEntry entry) {
    _Static_assert(sizeof(wchar_t) == sizeof(Handle), "a handle can be sought as a wide character");
    const wchar_t *handles = (const wchar_t *)node_handles(node);
    return (size_t)(wmemchr(handles, (wchar_t)entry.handle, node->count) - handles);
}

/* Looking at them all is quicker than a search whose every branch is a guess. */
static size_t count_handles_below(const Handle *handles, size_t count, Handle bound) {
    uint32_t below = 0;
    for (size_t i = 0; i < count; i++) {
        below += handles[i] < bound;
    }
    return below;
}

static size_t index_for(const SkipNode *node, const Arena *arena, SkipEntry entry) {
    if (node->count == 0 || node->scores[node->count - 1] < entry.score) {
        return node->count; /* as in a queue, or with times for scores */
    }
    size_t low = run_count_below(node, entry.score, false);
    if (node->scores[low] != entry.score) {
        return low;
    }
    size_t last = node->count - 1U;
    size_t high =
        node->scores[last] == entry.score ? last + 1 : run_count_below(node, entry.score, true);
    if (!arena) {
        return low + count_handles_below(node_handles(node) + low, high - low, entry.handle);
    }
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tie_order(arena, node_handles(node)[middle], entry.handle) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

static void change_spans(Skiplist *list, const Path *path, size_t change) {
    for (size_t level = 0; level < list->head->height; level++) {
        path->nodes[level]->lanes[level].span += change;
    }
    list->count += change;
    list->changes++;
}

/* Splits the full run where the entry of rank `rank` is to go. At either end of the list the old
 * entries stay together, so that insertions in order leave full runs behind them. */
static void split(Skiplist *list, size_t run_rank, size_t rank) {
    size_t kept = rank == list->count ? RUN_MAX - 1 : rank == 0 ? 1 : RUN_MAX / 2;
    size_t height = skiplist_draw_height(list);
    skiplist_raise(list, height);
    Path path;
    SkipNode *node = seek_rank(list, run_rank, &path);
    SkipNode *upper = node_new(list, height, RUN_MAX - kept);
    node_append(list, upper, node, kept, RUN_MAX - kept);
    node->count = (uint16_t)kept;
    node_fit(list, node, kept);
    skiplist_link(&path, upper, run_rank + kept);
}

void skiplist_insert(Skiplist *list, const Arena *arena, SkipEntry entry) {
    if (!list->head) {
        list->head = node_new(list, 1, 1);
        skiplist_reshape(list);
    }
    Path path;
    SkipNode *node = seek_to_change(list, arena, entry, &path);
    if (node->count == RUN_MAX) {
        seek_entry(list, arena, entry, &path);
        split(list, path.ranks[0], path.ranks[0] + index_for(node, arena, entry));
        node = seek_entry(list, arena, entry, &path);
    }
    size_t index = index_for(node, arena, entry);
    if (node->count == node->capacity) {
        node_fit(list, node, node->count + 1U);
    }
    node_shift(list, node, index, index + 1);
    node->scores[index] = entry.score;
    node_handles(node)[index] = entry.handle;
    change_spans(list, &path, 1);
}

static void absorb_next(Skiplist *list, const Path *path) {
    SkipNode *next = path->nodes[0]->lanes[0].next;
    node_append(list, path->nodes[0], next, 0, next->count);
    for (size_t level = 0; level < next->height; level++) {
        Lane *lane = &path->nodes[level]->lanes[level];
        size_t span = lane->span + next->lanes[level].span;
        *lane = next->lanes[level];
        lane->span = span;
    }
    node_free(list, next);
    skiplist_reshape(list);
}

static void borrow_from_next(Skiplist *list, const Path *path) {
    SkipNode *node = path->nodes[0];
    SkipNode *next = node->lanes[0].next;
    size_t count = (size_t)(next->count - node->count) / 2;
    node_append(list, node, next, 0, count);
    node_shift(list, next, count, 0);
    node_fit(list, next, next->count);
    for (size_t level = 0; level < next->height; level++) {
        path->nodes[level]->lanes[level].span += count;
        path->nodes[level]->lanes[level].fence = next->scores[0];
        next->lanes[level].span -= count;
    }
    skiplist_reshape(list);
}

/* A path gives the links into the node after its own, so an underfull run turns to that one. */
static void remove_from_run(Skiplist *list, Path *path, size_t index, size_t count) {
    SkipNode *node = path->nodes[0];
    const SkipNode *next = node->lanes[0].next;
    node_shift(list, node, index + count, index);
    change_spans(list, path, 0 - count);
    if (next && node->count < RUN_MIN) {
        bool fits = node->count + next->count <= MERGED_MAX || node->count == 0;
        (fits ? absorb_next : borrow_from_next)(list, path);
    } else if (node->count == 0 && node != list->head) {
        seek_rank(list, list->count - 1, path);
        absorb_next(list, path);
    } else if (node->count < node->capacity / 2) {
        node_fit(list, node, node->count + 1U);
    }
}

void skiplist_remove(Skiplist *list, const Arena *arena, SkipEntry entry) {
    Path path;
    const SkipNode *node = seek_to_change(list, arena, entry, &path);
    remove_from_run(list, &path, index_of(node, entry), 1);
}

void skiplist_remove_ranks(Skiplist *list, size_t rank, size_t count) {
    while (count > 0) {
        Path path;
        const SkipNode *node = seek_rank(list, rank, &path);
        size_t index = rank - path.ranks[0];
        size_t here = node->count - index < count ? node->count - index : count;
        remove_from_run(list, &path, index, here);
        count -= here;
    }
}

void skiplist_rehandle(Skiplist *list, const Arena *arena, SkipEntry entry, Handle replacement) {
    Path path;
    SkipNode *node = seek_entry(list, arena, entry, &path);
    node_own_run(list, node);
    node_handles(node)[index_of(node, entry)] = replacement;
}

size_t skiplist_rank(const Skiplist *list, const Arena *arena, SkipEntry entry) {
    const Finger *finger = finger_on_score(list, entry.score);
    if (finger) {
        return finger->rank + index_of(finger->nodes[0], entry);
    }
    Path path;
    const SkipNode *node = seek_entry(list, arena, entry, &path);
    return path.ranks[0] + index_of(node, entry);
}

size_t skiplist_count_below_score(const Skiplist *list, double bound, bool inclusive) {
    if (list->count == 0) {
        return 0;
    }
    const Finger *finger = finger_on_score(list, bound);
    if (finger) {
        return finger->rank + run_count_below(finger->nodes[0], bound, inclusive);
    }
    const SkipNode *node = list->head;
    size_t rank = 0;
    for (size_t level = node->height; level-- > 0;) {
        while (is_below(node->lanes[level].fence, bound, inclusive)) {
            rank += node->lanes[level].span;
            node = node->lanes[level].next;
        }
    }
    node_prefetch_run(node, RUN_SCORES);
    return rank + run_count_below(node, bound, inclusive);
}

static size_t count_below_key(const Skiplist *list, const KeyBound *bound) {
    if (list->count == 0) {
        return 0;
    }
    const SkipNode *node = list->head;
    size_t rank = 0;
    for (size_t level = node->height; level-- > 0;) {
        const SkipNode *next;
        while ((next = node->lanes[level].next) && entry_is_below(next, 0, bound)) {
            rank += node->lanes[level].span;
            node = next;
        }
    }
    return rank + run_count_below_key(node, bound);
}

size_t skiplist_count_below(const Skiplist *list, const Arena *arena, double score, Slice key,
                            bool inclusive) {
    return count_below_key(list, &(KeyBound){arena, true, score, key, inclusive});
}

size_t skiplist_count_below_key(const Skiplist *list, const Arena *arena, Slice bound,
                                bool inclusive) {
    return count_below_key(list, &(KeyBound){arena, false, 0, bound, inclusive});
}

void skiplist_read(const Skiplist *list, size_t rank, size_t count, SkipEntry *out) {
    if (count == 0) {
        return;
    }
    Path path;
    const Finger *finger = finger_find_exact(list, rank_target(rank));
    const SkipNode *node = finger ? finger->nodes[0] : seek_rank(list, rank, &path);
    size_t index = rank - (finger ? finger->rank : path.ranks[0]);
    for (size_t i = 0; i < count; i++, index++) {
        if (index == node->count) {
            node = node->lanes[0].next;
            index = 0;
        }
        out[i] = (SkipEntry){node->scores[index], node_handles(node)[index]};
    }
}

/* A path gives the links into the node after its own, so that is the one that can move. */
static void move_next(const Path *path) {
    SkipNode *next = allocator_move(path->nodes[0]->lanes[0].next);
    if (next) {
        next->scores = allocator_move(next->scores);
        for (size_t level = 0; level < next->height; level++) {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no node is taller than a path
            path->nodes[level]->lanes[level].next = next;
        }
    }
}

bool skiplist_defrag(Skiplist *list, size_t step) {
    enum { STEP_RANKS = 8 * RUN_MAX };
    if (!list->head) {
        return false;
    }
    skiplist_reshape(list);
    if (step == 0) {
        list->head = allocator_move(list->head);
        list->head->scores = allocator_move(list->head->scores);
    }
    size_t end = (step + 1) * STEP_RANKS;
    for (size_t rank = step * STEP_RANKS; rank < end && rank < list->count;) {
        Path path;
        const SkipNode *node = seek_rank(list, rank, &path);
        if (path.ranks[0] == rank) {
            move_next(&path);
        }
        rank = path.ranks[0] + node->count;
    }
    return end < list->count;
}
