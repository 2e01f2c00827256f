/* Bytes with one owner, who can lend them instead of copying them. While they are lent nobody
 * changes them. Whoever lets go last, on any thread, frees them.
 *
 * They count as the owner's memory for as long as it has them, and as MEM_BUFFERS after that. */
#pragma once

#include "venn/base/slice.h"

#include <stdatomic.h>

/* Every string that is long or has grown is one, so the header is a single word. */
typedef struct {
    _Atomic uint64_t state; /* the length, and below it the number of holders */
    char bytes[];
} Shared;

enum { SHARED_HOLDER_BITS = 24, SHARED_HOLDERS_MASK = (1 << SHARED_HOLDER_BITS) - 1 };

/* The bytes are left for the owner to write. */
Shared *shared_new(size_t length);
Shared *shared_new_cleared(size_t length);
Shared *shared_copy_of(Slice bytes);
/* The owner lets go, under the memory purpose that the bytes count as. */
void shared_disown(Shared *shared);

static inline Slice shared_bytes(const Shared *shared) {
    uint64_t state = atomic_load_explicit(&shared->state, memory_order_relaxed);
    return (Slice){shared->bytes, state >> SHARED_HOLDER_BITS};
}

/* Once it is false, the owner may write, until it lends them again. */
static inline bool shared_is_lent(const Shared *shared) {
    return (atomic_load_explicit(&shared->state, memory_order_acquire) & SHARED_HOLDERS_MASK) > 1;
}

/* For bytes that are not lent, which may move. Growth is amortised O(1) a byte. */
Shared *shared_resize(Shared *shared, size_t length);

/* False if there are millions of borrowers already. The owner is not writing or letting go. */
bool shared_borrow(Shared *shared);
void shared_return(Shared *shared);
