/* The layout of a long list: a deque of short listpacks. */
#pragma once

#include "venn/containers/deque.h"
#include "venn/containers/listpack.h"
#include "venn/values/span.h"

/* Only a chunk of one element is longer. */
enum { CHUNK_ELEMENTS = 128, CHUNK_BYTES = 4096 };

/* Never empty. */
typedef struct {
    Listpack *items;
    uint32_t count;
    uint32_t redis_size;
} Chunk;

typedef struct {
    Deque chunks;
    size_t count;
    size_t bytes;
    size_t redis_size;
    int64_t fill; /* list-max-listpack-size, as of the last growth */
} Chunks;

/* An element's chunk, and its index there. */
typedef struct {
    size_t chunk;
    size_t offset;
} Place;

static inline Chunk *chunk_at(const Chunks *body, size_t index) {
    return deque_at(&body->chunks, index);
}

/* The position in a listpack of the element at `offset`, which is at most their number. */
static inline size_t position_of(const Listpack *items, size_t offset) {
    return offset == listpack_count(items) ? listpack_end(items) : listpack_skip(items, 0, offset);
}

/* chunks_remove_equal for one listpack. */
size_t items_remove_equal(Listpack **items, size_t offset, Slice element, size_t max);

/* Takes over `items`, which may be empty, and keep within a chunk's limits. */
Chunks *chunks_of(Listpack *items);
/* Frees what has one chunk, and returns that chunk's listpack. */
Listpack *chunks_unwrap(Chunks *body);
Chunks *chunks_copy(const Chunks *original);
void chunks_free(Chunks *body);

/* The index after the last element is at the end of the last chunk. There is a chunk. */
Place chunks_locate(const Chunks *body, size_t index);

void chunks_insert(Chunks *body, size_t index, Slice element);
void chunks_replace(Chunks *body, size_t index, Slice element);
void chunks_remove(Chunks *body, RankSpan span);
/* Removes the first `max` elements from `index` on that equal `element`, and returns how many. */
size_t chunks_remove_equal(Chunks *body, size_t index, Slice element, size_t max);

size_t chunks_memory(const Chunks *body);
bool chunks_are_sound(const Chunks *body);
