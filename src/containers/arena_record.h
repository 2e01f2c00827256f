/* A record is a length byte, the key, padding and the payload, in a multiple of four bytes. A key
 * that is too long lives in its own allocation, and the record points at it. A *short* record has
 * less of the payload, and says so in the top bit of its length byte. */
#pragma once

#include "venn/base/mem.h"
#include "venn/containers/arena.h"

enum {
    GRANULE = 4,
    OFFSET_BITS = 12,
    /* The largest size that jemalloc does not pad with an extra 4 KB, and its halves. */
    PAGE_MAX = 14 * 1024,
    PAGE_MIN = PAGE_MAX / 64,
    PAGES_MAX = (1 << (32 - OFFSET_BITS)) - 1,
    INLINE_KEY_MAX = 127,
    PAYLOAD_MAX = 64,
    RECORD_MAX = 1 + INLINE_KEY_MAX + PAYLOAD_MAX,
    /* Compaction needs somewhere to move records to, and checks for room come in batches. */
    PAGES_IN_RESERVE = 1024,

    /* First bytes that are no length. A hole's second byte is its size in granules, and from its
     * fifth, if it has one, follows the handle of the next hole. */
    MARK_OUTSIDE = 0xfe,
    MARK_HOLE = 0xff,
    HOLE_LINK_AT = 4,

    MARK_SHORT = INLINE_KEY_MAX + 1,
    SHORT_KEY_MAX = MARK_OUTSIDE - MARK_SHORT - 1,
};

struct ArenaPage {
    unsigned char *bytes; /* NULL for an unused page number */
    uint16_t size;
    uint16_t used;
    uint16_t live;
    Age age;
};

/* What a record holds in place of a long key. */
typedef struct __attribute__((packed)) {
    char *data;
    uint32_t length_low;
    uint8_t length_high;
    Birth birth;
} OutsideKey;

static inline Handle handle_at(uint32_t page, size_t offset) {
    return (page << OFFSET_BITS) + (uint32_t)(offset / GRANULE);
}

static inline uint32_t page_of(Handle handle) {
    return handle >> OFFSET_BITS;
}

static inline size_t offset_of(Handle handle) {
    return (size_t)(handle & ((1U << OFFSET_BITS) - 1)) * GRANULE;
}

static inline unsigned char *record_of(const Arena *arena, Handle handle) {
    return arena->pages[page_of(handle)].bytes + offset_of(handle);
}

/* Comes before every write to a page's bytes. */
static inline ArenaPage *page_to_write(Arena *arena, uint32_t number) {
    ArenaPage *page = &arena->pages[number];
    if (__builtin_expect(page->age > 0, 0)) {
        page->bytes = sharing_own(arena, page->bytes, &page->age, page->size, mem_alloc);
    }
    return page;
}

static inline const OutsideKey *outside_key(const unsigned char *record) {
    return (const OutsideKey *)(record + 1);
}

static inline size_t size_for(const Arena *arena, unsigned mark) {
    size_t key_size = mark == MARK_OUTSIDE ? sizeof(OutsideKey) : mark;
    return (1 + key_size + arena->payload_size + arena->rounding) & ~(size_t)arena->rounding;
}

static inline bool is_short(unsigned mark) {
    return mark - MARK_SHORT <= SHORT_KEY_MAX;
}

/* Where the payload starts in an elastic arena's record whose key is inside, short or not. */
static inline size_t payload_offset(unsigned mark) {
    return ((mark & INLINE_KEY_MAX) + GRANULE) & ~(size_t)(GRANULE - 1);
}

static inline size_t size_of(const Arena *arena, const unsigned char *record) {
    if (is_short(record[0])) {
        return payload_offset(record[0]) + arena->short_size;
    }
    return record[0] == MARK_HOLE ? (size_t)record[1] * GRANULE : size_for(arena, record[0]);
}

/* Gives a place for a record of that size. */
Handle arena_claim(Arena *arena, size_t size);
void arena_make_hole(Arena *arena, Handle handle);
