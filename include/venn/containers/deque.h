/* An array of items of one size that grows and shrinks at either end in amortised O(1), and
 * elsewhere by moving the shorter side. Any change may move the items. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    char *room;
    size_t first;
    size_t count;
    size_t capacity;
    size_t item_size;
} Deque;

static inline Deque deque_make(size_t item_size) {
    return (Deque){.item_size = item_size};
}

/* Copies the items' bytes. */
Deque deque_copy(const Deque *deque);
/* Leaves an empty one. */
void deque_release(Deque *deque);

static inline size_t deque_memory(const Deque *deque) {
    return deque->capacity * deque->item_size;
}

static inline void *deque_at(const Deque *deque, size_t index) {
    return deque->room + (deque->first + index) * deque->item_size;
}

/* Returns the new item, which is not initialised. */
void *deque_insert(Deque *deque, size_t index);
void deque_remove(Deque *deque, size_t index, size_t count);

/* For items in order: how many of them `is_before` holds for. */
size_t deque_count_before(const Deque *deque, bool (*is_before)(const void *item, const void *key),
                          const void *key);
