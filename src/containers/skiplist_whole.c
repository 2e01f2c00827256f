/* What goes over a whole list: building, copying, freeing and checking. */
#include "skipnode.h"

#include <math.h>

/* Makes an empty list that is as tall as `nodes` nodes need, and the path to its end. */
static Skiplist begin(size_t count, size_t nodes, Path *end) {
    Skiplist list = {.count = count};
    list.head = node_new(&list, ruler_height(0, nodes), count < RUN_MAX ? count : RUN_MAX);
    skiplist_start_path(&list, end);
    return list;
}

static SkipNode *node_number(Skiplist *list, size_t number, size_t nodes, size_t room) {
    return number == 0 ? list->head : node_new(list, ruler_height(number, nodes), room);
}

/* From `entries`, or else from the records that `handles` name. */
static inline Skiplist build(const SkipEntry *entries, const Arena *arena, const Handle *handles,
                             size_t count) {
    if (count == 0) {
        return (Skiplist){0};
    }
    Path end;
    size_t nodes = (count + RUN_MAX - 1) / RUN_MAX;
    Skiplist list = begin(count, nodes, &end);
    for (size_t rank = 0; rank < count; rank += RUN_MAX) {
        size_t size = count - rank < RUN_MAX ? count - rank : RUN_MAX;
        SkipNode *node = node_number(&list, rank / RUN_MAX, nodes, size);
        for (size_t i = 0; entries && i < size; i++) {
            node->scores[i] = entries[rank + i].score;
            node_handles(node)[i] = entries[rank + i].handle;
        }
        for (size_t i = 0; handles && i < size; i++) {
            node->scores[i] = arena_score(arena, handles[rank + i]);
            node_handles(node)[i] = handles[rank + i];
        }
        node->count = (uint16_t)size;
        skiplist_link_last(&list, &end, node, rank);
    }
    return list;
}

Skiplist skiplist_build(const SkipEntry *entries, size_t count) {
    return build(entries, NULL, NULL, count);
}

Skiplist skiplist_build_scored(const Arena *arena, const Handle *handles, size_t count) {
    return build(NULL, arena, handles, count);
}

Skiplist skiplist_copy(const Skiplist *list) {
    if (list->count == 0) {
        return (Skiplist){0};
    }
    size_t nodes = 0;
    for (const SkipNode *from = list->head; from; from = from->lanes[0].next) {
        nodes++;
    }
    Path end;
    Skiplist copy = begin(list->count, nodes, &end);
    size_t number = 0;
    size_t rank = 0;
    for (const SkipNode *from = list->head; from; from = from->lanes[0].next) {
        SkipNode *node = node_number(&copy, number++, nodes, from->count);
        node_append(&copy, node, from, 0, from->count);
        skiplist_link_last(&copy, &end, node, rank);
        rank += from->count;
    }
    return copy;
}

void skiplist_release(Skiplist *list) {
    for (SkipNode *node = list->head; node;) {
        SkipNode *next = node->lanes[0].next;
        node_free(list, node);
        node = next;
    }
    sharing_forget(list);
    *list = (Skiplist){0};
}

static bool entries_ascend(const Skiplist *list, const Arena *arena) {
    SkipEntry last = {-INFINITY, NO_HANDLE};
    for (const SkipNode *node = list->head; node; node = node->lanes[0].next) {
        if (node->count > node->capacity || (node->count == 0 && list->count > 0)) {
            return false;
        }
        for (size_t i = 0; i < node->count; i++) {
            SkipEntry entry = {node->scores[i], node_handles(node)[i]};
            bool tied = entry.score == last.score && last.handle != NO_HANDLE;
            if (tied ? tie_order(arena, last.handle, entry.handle) >= 0
                     : !(last.score <= entry.score)) {
                return false;
            }
            last = entry;
        }
    }
    return true;
}

static bool level_is_sound(const Skiplist *list, size_t level) {
    const Lane *lane = &list->head->lanes[level];
    size_t span = 0;
    size_t total = 0;
    for (const SkipNode *node = list->head; node; node = node->lanes[0].next) {
        const SkipNode *next = node->lanes[0].next;
        span += node->count;
        total += node->count;
        if (next && next->height > level) {
            if (lane->next != next || lane->span != span || lane->fence != node->lanes[0].fence ||
                lane->fence < node->scores[node->count - 1] || lane->fence > next->scores[0]) {
                return false;
            }
            lane = &next->lanes[level];
            span = 0;
        }
    }
    return !lane->next && isnan(lane->fence) && lane->span == span && total == list->count;
}

bool skiplist_is_sound(const Skiplist *list, const Arena *arena) {
    if (!list->head) {
        return list->count == 0;
    }
    bool sound = entries_ascend(list, arena);
    for (size_t level = 0; sound && level < list->head->height; level++) {
        sound = level_is_sound(list, level);
    }
    return sound;
}
