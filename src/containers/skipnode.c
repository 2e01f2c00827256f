#include "skipnode.h"

#include "venn/base/mem.h"
#include "venn/base/random.h"

#include <math.h>
#include <stdatomic.h>

/* Each just fills one of the allocator's size classes. */
static const uint16_t capacities[] = {4, 8, 16, 26, 37, 42, 53, RUN_MAX};

SkipNode *node_new(Skiplist *list, size_t height, size_t room) {
    SkipNode *node = mem_alloc(tower_size(height));
    *node = (SkipNode){.height = (uint16_t)height};
    for (size_t level = 0; level < height; level++) {
        node->lanes[level] = (Lane){.fence = NAN};
    }
    list->bytes += tower_size(height);
    node_fit(list, node, room);
    return node;
}

void node_free(Skiplist *list, SkipNode *node) {
    list->bytes -= tower_size(node->height) + (size_t)node->capacity * ENTRY_SIZE;
    sharing_drop(list, node->scores, node->age);
    mem_free(node);
}

void node_fit(Skiplist *list, SkipNode *node, size_t room) {
    size_t step = 0;
    while (capacities[step] < room) {
        step++;
    }
    size_t capacity = capacities[step];
    if (capacity == node->capacity) {
        return;
    }
    double *scores = mem_alloc(capacity * ENTRY_SIZE);
    if (node->count > 0) {
        memcpy(scores, node->scores, node->count * sizeof(double));
        memcpy(scores + capacity, node_handles(node), node->count * sizeof(Handle));
    }
    sharing_drop(list, node->scores, node->age);
    list->bytes += capacity * ENTRY_SIZE - (size_t)node->capacity * ENTRY_SIZE;
    node->scores = scores;
    node->age = 0;
    node->capacity = (uint16_t)capacity;
}

void node_shift(Skiplist *list, SkipNode *node, size_t index, size_t to) {
    node_own_run(list, node);
    size_t count = node->count - index;
    memmove(node->scores + to, node->scores + index, count * sizeof(double));
    memmove(node_handles(node) + to, node_handles(node) + index, count * sizeof(Handle));
    node->count = (uint16_t)(to + count);
}

void node_append(Skiplist *list, SkipNode *node, const SkipNode *from, size_t index, size_t count) {
    node_fit(list, node, node->count + count);
    node_own_run(list, node);
    memcpy(node->scores + node->count, from->scores + index, count * sizeof(double));
    memcpy(node_handles(node) + node->count, node_handles(from) + index, count * sizeof(Handle));
    node->count = (uint16_t)(node->count + count);
}

void skiplist_reshape(Skiplist *list) {
    static _Atomic uint64_t shapes;
    list->shape = atomic_fetch_add_explicit(&shapes, 1, memory_order_relaxed) + 1;
}

/* Half of the nodes of a level reach the next: more lanes than the usual quarter gives, but
 * fewer nodes loaded on the way down, and lanes are few beside entries. The seed is the head's
 * address, which clients cannot know. */
size_t skiplist_draw_height(const Skiplist *list) {
    Random random = {(uintptr_t)list->head + list->changes};
    size_t height = 1 + (size_t)__builtin_ctzll(random_next(&random) | 1ULL << (HEIGHT_MAX - 1));
    return height > list->head->height ? list->head->height + 1U : height;
}

void skiplist_raise(Skiplist *list, size_t height) {
    if (height > list->head->height) {
        list->bytes += tower_size(height) - tower_size(list->head->height);
        list->head = mem_realloc(list->head, tower_size(height));
        skiplist_reshape(list);
        while (list->head->height < height) {
            list->head->lanes[list->head->height++] = (Lane){.fence = NAN, .span = list->count};
        }
    }
}

void skiplist_link(const Path *path, SkipNode *node, size_t rank) {
    for (size_t level = 0; level < node->height; level++) {
        Lane *lane = &path->nodes[level]->lanes[level];
        size_t before = rank - path->ranks[level];
        node->lanes[level] = (Lane){lane->next, lane->fence, lane->span - before};
        *lane = (Lane){node, node->scores[0], before};
    }
}

size_t ruler_height(size_t number, size_t nodes) {
    if (number > 0) {
        return 1 + (size_t)__builtin_ctzll(number);
    }
    size_t height = 1;
    while (height < HEIGHT_MAX && (nodes - 1) >> (height - 1) > 1) {
        height++;
    }
    return height;
}

void skiplist_start_path(Skiplist *list, Path *end) {
    skiplist_reshape(list);
    for (size_t level = 0; level < list->head->height; level++) {
        list->head->lanes[level] = (Lane){.fence = NAN, .span = list->count};
        end->nodes[level] = list->head;
        end->ranks[level] = 0;
    }
}

void skiplist_link_last(const Skiplist *list, Path *end, SkipNode *node, size_t rank) {
    if (node != list->head) {
        skiplist_link(end, node, rank);
        for (size_t level = 0; level < node->height; level++) {
            end->nodes[level] = node;
            end->ranks[level] = rank;
        }
    }
}
