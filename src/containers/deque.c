#include "venn/containers/deque.h"

#include "venn/base/mem.h"

#include <string.h>

/* The same items, in the middle of new room. */
static Deque centred(const Deque *deque, size_t capacity) {
    Deque moved = *deque;
    moved.room = mem_alloc(capacity * deque->item_size);
    moved.capacity = capacity;
    moved.first = (capacity - deque->count) / 2;
    if (deque->count > 0) {
        memcpy(deque_at(&moved, 0), deque_at(deque, 0), deque->count * deque->item_size);
    }
    return moved;
}

static void rehouse(Deque *deque, size_t capacity) {
    Deque moved = centred(deque, capacity);
    mem_free(deque->room);
    *deque = moved;
}

Deque deque_copy(const Deque *deque) {
    return deque->count > 0 ? centred(deque, deque->count) : deque_make(deque->item_size);
}

void deque_release(Deque *deque) {
    mem_free(deque->room);
    *deque = deque_make(deque->item_size);
}

void *deque_insert(Deque *deque, size_t index) {
    size_t size = deque->item_size;
    bool moves_front = index < deque->count - index;
    if (moves_front ? deque->first == 0 : deque->first + deque->count == deque->capacity) {
        rehouse(deque, deque->count == 0 ? 1 : 2 * deque->count + 1);
    }
    if (moves_front) {
        deque->first--;
        memmove(deque_at(deque, 0), deque_at(deque, 1), index * size);
    } else {
        memmove(deque_at(deque, index + 1), deque_at(deque, index), (deque->count - index) * size);
    }
    deque->count++;
    return deque_at(deque, index);
}

void deque_remove(Deque *deque, size_t index, size_t count) {
    enum { SPARSEST = 8 };
    if (count == 0) {
        return;
    }
    size_t behind = deque->count - index - count;
    if (index < behind) {
        memmove(deque_at(deque, count), deque_at(deque, 0), index * deque->item_size);
        deque->first += count;
    } else {
        memmove(deque_at(deque, index), deque_at(deque, index + count), behind * deque->item_size);
    }
    deque->count -= count;
    if (deque->count < deque->capacity / SPARSEST) {
        rehouse(deque, 2 * deque->count + 1);
    }
}

size_t deque_count_before(const Deque *deque, bool (*is_before)(const void *item, const void *key),
                          const void *key) {
    size_t low = 0;
    for (size_t high = deque->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_before(deque_at(deque, middle), key)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}
