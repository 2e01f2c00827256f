/* Adding, removing and reading records; arena_record.h describes them. A removed record becomes a
 * hole, which the next record of its size takes over, so steady churn moves nothing. */
#include "arena_record.h"

Arena arena_make_elastic(size_t payload_size, size_t short_size) {
    return (Arena){.open_page = NO_HANDLE,
                   .tidy_at = NO_HANDLE,
                   .payload_size = (uint8_t)payload_size,
                   .short_size = (uint8_t)short_size,
                   .rounding = GRANULE - 1};
}

Arena arena_make(size_t payload_size) {
    Arena arena = arena_make_elastic(payload_size, sizeof(int32_t));
    arena.rounding = payload_size > 8 ? 7 : GRANULE - 1;
    return arena;
}

static inline Slice key_in(const unsigned char *record) {
    Slice key = {(const char *)record + 1, record[0] & INLINE_KEY_MAX};
    if (__builtin_expect(record[0] == MARK_OUTSIDE, 0)) {
        const OutsideKey *outside = outside_key(record);
        key = (Slice){outside->data, (size_t)outside->length_high << 32 | outside->length_low};
    }
    return key;
}

Slice arena_key(const Arena *arena, Handle handle) {
    return key_in(record_of(arena, handle));
}

void *arena_payload(const Arena *arena, Handle handle) {
    unsigned char *record = record_of(arena, handle);
    return record + size_for(arena, record[0]) - arena->payload_size;
}

void *arena_payload_to_write(Arena *arena, Handle handle) {
    page_to_write(arena, page_of(handle));
    return arena_payload(arena, handle);
}

void arena_prefetch(const Arena *arena, Handle handle) {
    enum { USUAL_KEY = 15 };
    const unsigned char *record = record_of(arena, handle);
    mem_prefetch(record);
    mem_prefetch(record + USUAL_KEY + arena->payload_size);
}

size_t arena_memory(const Arena *arena) {
    return arena->page_bytes + arena->outside_bytes + mem_size(arena->pages) +
           mem_size(arena->holes);
}

bool arena_has_room(const Arena *arena, size_t count) {
    size_t pages_needed = count / (PAGE_MAX / RECORD_MAX) + PAGES_IN_RESERVE;
    return arena->page_count + pages_needed < PAGES_MAX;
}

static uint32_t spare_page_number(Arena *arena) {
    while (arena->first_spare < arena->page_count && arena->pages[arena->first_spare].bytes) {
        arena->first_spare++;
    }
    if (arena->first_spare == arena->page_count) {
        size_t capacity = arena->page_capacity;
        arena->pages = mem_reserve(arena->pages, &capacity, ++arena->page_count, sizeof(ArenaPage));
        arena->page_capacity = (uint32_t)capacity;
    }
    return arena->first_spare++;
}

/* Pages grow with the arena, so that the unfilled one is a small part of the whole. */
static void open_page(Arena *arena) {
    size_t size = PAGE_MIN;
    while (size < PAGE_MAX && size * 4 < arena->live_bytes) {
        size *= 2;
    }
    arena->open_page = spare_page_number(arena);
    arena->pages[arena->open_page] = (ArenaPage){.bytes = mem_alloc(size), .size = (uint16_t)size};
    arena->page_bytes += size;
}

static size_t open_room(const Arena *arena) {
    if (arena->open_page == NO_HANDLE) {
        return 0;
    }
    const ArenaPage *page = &arena->pages[arena->open_page];
    return (size_t)(page->size - page->used);
}

Handle arena_claim(Arena *arena, size_t size) {
    Handle handle = arena->holes ? arena->holes[size / GRANULE] : NO_HANDLE;
    if (handle != NO_HANDLE) {
        arena->holes[size / GRANULE] = bytes_load32(record_of(arena, handle) + HOLE_LINK_AT);
    } else {
        if (open_room(arena) < size) {
            open_page(arena);
        }
        ArenaPage *page = &arena->pages[arena->open_page];
        handle = handle_at(arena->open_page, page->used);
        page->used = (uint16_t)(page->used + size);
    }
    ArenaPage *page = page_to_write(arena, page_of(handle));
    page->live = (uint16_t)(page->live + size);
    arena->live_bytes += size;
    return handle;
}

static void store_outside(Arena *arena, unsigned char *record, Slice key) {
    OutsideKey copy = {memcpy(mem_alloc(key.length), key.data, key.length), (uint32_t)key.length,
                       (uint8_t)(key.length >> 32), sharing_now()};
    memcpy(record + 1, &copy, sizeof copy);
    arena->outside_bytes += mem_size(copy.data);
}

static void drop_outside(Arena *arena, Handle handle) {
    const OutsideKey *key = outside_key(record_of(arena, handle));
    arena->outside_bytes -= mem_size(key->data);
    sharing_drop_born(arena, key->data, key->birth);
}

Handle arena_add(Arena *arena, Slice key) {
    unsigned mark = key.length <= INLINE_KEY_MAX ? (unsigned)key.length : MARK_OUTSIDE;
    Handle handle = arena_claim(arena, size_for(arena, mark));
    unsigned char *record = record_of(arena, handle);
    record[0] = (unsigned char)mark;
    if (mark == MARK_OUTSIDE) {
        store_outside(arena, record, key);
    } else {
        slice_copy_to(record + 1, key);
    }
    return handle;
}

/* The open page's place is kept in locals, since any store of a byte could change it. */
void arena_add_all(Arena *arena, const Slice *keys, size_t count) {
    const Arena shape = *arena;
    for (size_t i = 0; i < count;) {
        arena_add(arena, keys[i++]);
        if (arena->holes) {
            continue;
        }
        ArenaPage *page = &arena->pages[arena->open_page];
        unsigned char *start = page->bytes + page->used;
        unsigned char *end = page->bytes + page->size;
        unsigned char *at = start;
        for (; i < count && keys[i].length <= INLINE_KEY_MAX && end - at >= RECORD_MAX; i++) {
            Slice key = keys[i];
            at[0] = (unsigned char)key.length;
            slice_copy_to(at + 1, key);
            at += size_for(&shape, (unsigned)key.length);
        }
        page->used = (uint16_t)(page->used + (at - start));
        page->live = (uint16_t)(page->live + (at - start));
        arena->live_bytes += (size_t)(at - start);
    }
}

Handle arena_add_short(Arena *arena, Slice key) {
    if (key.length > SHORT_KEY_MAX) {
        return arena_add(arena, key);
    }
    Handle handle = arena_claim(arena, payload_offset((unsigned)key.length) + arena->short_size);
    unsigned char *record = record_of(arena, handle);
    record[0] = (unsigned char)(MARK_SHORT | key.length);
    slice_copy_to(record + 1, key);
    return handle;
}

bool arena_is_short(const Arena *arena, Handle handle) {
    return is_short(record_of(arena, handle)[0]);
}

void *arena_elastic_payload(const Arena *arena, Handle handle) {
    unsigned char *record = record_of(arena, handle);
    return record + payload_offset(record[0] == MARK_OUTSIDE ? sizeof(OutsideKey) : record[0]);
}

/* Compares bits, for the sake of -0. */
static bool fits_short(double score) {
    if (!(score >= INT32_MIN && score <= INT32_MAX)) {
        return false;
    }
    double whole = (int32_t)score;
    return bytes_load64(&whole) == bytes_load64(&score);
}

Handle arena_add_scored(Arena *arena, Slice key, double score) {
    if (key.length > SHORT_KEY_MAX || arena->has_widened || !fits_short(score)) {
        Handle handle = arena_add(arena, key);
        memcpy(arena_payload(arena, handle), &score, sizeof score);
        return handle;
    }
    Handle handle = arena_add_short(arena, key);
    memcpy(arena_elastic_payload(arena, handle), &(int32_t){(int32_t)score}, sizeof(int32_t));
    return handle;
}

double arena_score(const Arena *arena, Handle handle) {
    const unsigned char *record = record_of(arena, handle);
    if (is_short(record[0])) {
        return (int32_t)bytes_load32(record + payload_offset(record[0]));
    }
    double score;
    memcpy(&score, arena_elastic_payload(arena, handle), sizeof score);
    return score;
}

bool arena_set_score(Arena *arena, Handle handle, double score) {
    unsigned char *record = page_to_write(arena, page_of(handle))->bytes + offset_of(handle);
    if (!is_short(record[0])) {
        memcpy(arena_payload(arena, handle), &score, sizeof score);
        return true;
    }
    if (!fits_short(score)) {
        arena->has_widened = true;
        return false;
    }
    memcpy(record + payload_offset(record[0]), &(int32_t){(int32_t)score}, sizeof(int32_t));
    return true;
}

static void list_hole(Arena *arena, Handle handle, size_t size) {
    if (!arena->holes) {
        size_t bytes = (RECORD_MAX / GRANULE + 1) * sizeof(Handle);
        arena->holes = memset(mem_alloc(bytes), 0xff, bytes); /* all NO_HANDLE */
    }
    memcpy(record_of(arena, handle) + HOLE_LINK_AT, &arena->holes[size / GRANULE], sizeof(Handle));
    arena->holes[size / GRANULE] = handle;
}

void arena_make_hole(Arena *arena, Handle handle) {
    ArenaPage *page = page_to_write(arena, page_of(handle));
    unsigned char *record = page->bytes + offset_of(handle);
    size_t size = size_of(arena, record);
    page->live = (uint16_t)(page->live - size);
    arena->live_bytes -= size;
    record[0] = MARK_HOLE;
    record[1] = (unsigned char)(size / GRANULE);
    if (size > HOLE_LINK_AT && arena->tidy_at == NO_HANDLE) {
        list_hole(arena, handle, size);
    }
}

void arena_remove(Arena *arena, Handle handle) {
    if (record_of(arena, handle)[0] == MARK_OUTSIDE) {
        drop_outside(arena, handle);
    }
    arena_make_hole(arena, handle);
}

/* Where the page's next bytes are, or after its end the next page's. The processor would find
 * out by itself, but starts afresh at every 4 KB. */
static void prefetch_ahead(const Arena *arena, uint32_t number, size_t offset, size_t bytes) {
    enum { AHEAD = 2048 };
    const ArenaPage *page = &arena->pages[number];
    offset += AHEAD;
    if (offset >= page->used && number + 1 < arena->page_count) {
        offset -= page->used;
        page++;
    }
    for (size_t end = offset + bytes; offset < end && offset < page->used; offset += CACHE_LINE) {
        mem_prefetch(page->bytes + offset);
    }
}

static inline ArenaPage page_without_age(const ArenaPage *page) {
    return (ArenaPage){page->bytes, page->size, page->used, .live = page->live};
}

static inline __attribute__((always_inline)) size_t walk(const Arena *arena, Handle *position,
                                                         Handle *out, Slice *keys, size_t max) {
    const Arena shape = *arena; /* no store to `out` can change it */
    size_t count = 0;
    while (count < max && page_of(*position) < arena->page_count) {
        uint32_t number = page_of(*position);
        ArenaPage page = page_without_age(&arena->pages[number]);
        size_t start = offset_of(*position);
        size_t offset = start;
        while (count < max && offset < page.used) {
            unsigned mark = page.bytes[offset];
            out[count] = handle_at(number, offset);
            if (keys) {
                keys[count] = key_in(page.bytes + offset);
            }
            if (__builtin_expect(mark <= INLINE_KEY_MAX, 1)) {
                count++;
                offset += size_for(&shape, mark);
            } else if (__builtin_expect(is_short(mark), 1)) {
                count++;
                offset += payload_offset(mark) + shape.short_size;
            } else {
                count += mark != MARK_HOLE;
                offset += size_of(&shape, page.bytes + offset);
            }
        }
        prefetch_ahead(arena, number, start, offset - start);
        *position = offset < page.used ? handle_at(number, offset) : handle_at(number + 1, 0);
    }
    return count;
}

size_t arena_walk(const Arena *arena, Handle *position, Handle *out, size_t max) {
    return walk(arena, position, out, NULL, max);
}

__attribute__((nonnull)) size_t arena_walk_keys(const Arena *arena, Handle *position, Handle *out,
                                                Slice *keys, size_t max) {
    return walk(arena, position, out, keys, max);
}

/* The next record whose key is outside, or NO_HANDLE. */
static Handle next_outside(const Arena *arena, Handle *position) {
    Handle handle;
    while (arena_walk(arena, position, &handle, 1) > 0) {
        if (record_of(arena, handle)[0] == MARK_OUTSIDE) {
            return handle;
        }
    }
    return NO_HANDLE;
}

/* An arena over the same pages and long keys. */
static Arena copy_directory(const Arena *arena) {
    Arena copy = *arena;
    copy.page_capacity = arena->page_count;
    copy.pages = mem_alloc(arena->page_count * sizeof(ArenaPage));
    for (uint32_t i = 0; i < arena->page_count; i++) {
        copy.pages[i] = page_without_age(&arena->pages[i]);
    }
    if (arena->holes) {
        size_t size = mem_size(arena->holes);
        copy.holes = memcpy(mem_alloc(size), arena->holes, size);
    }
    return copy;
}

Share *arena_snapshot(Arena *arena, Arena *view) {
    Share *share = share_open(arena);
    *view = copy_directory(arena);
    share_keep(share, view->pages);
    share_keep(share, view->holes);
    for (uint32_t i = 0; i < arena->page_count; i++) {
        if (arena->pages[i].bytes) {
            age_advance(&arena->pages[i].age);
        }
    }
    return share;
}

Arena arena_copy(const Arena *arena) {
    Arena copy = copy_directory(arena);
    for (ArenaPage *page = copy.pages; page < copy.pages + copy.page_count; page++) {
        page->bytes = page->bytes ? memcpy(mem_alloc(page->size), page->bytes, page->used) : NULL;
    }
    copy.outside_bytes = 0;
    Handle position = 0;
    Handle handle;
    while (arena->outside_bytes > 0 && (handle = next_outside(arena, &position)) != NO_HANDLE) {
        store_outside(&copy, record_of(&copy, handle), arena_key(arena, handle));
    }
    return copy;
}

void arena_release(Arena *arena) {
    Handle position = 0;
    while (arena->outside_bytes > 0) {
        drop_outside(arena, next_outside(arena, &position));
    }
    for (uint32_t i = 0; i < arena->page_count; i++) {
        sharing_drop(arena, arena->pages[i].bytes, arena->pages[i].age);
    }
    sharing_forget(arena);
    mem_free(arena->pages);
    mem_free(arena->holes);
    uint8_t rounding = arena->rounding;
    *arena = arena_make_elastic(arena->payload_size, arena->short_size);
    arena->rounding = rounding;
}

size_t arena_waste(const Arena *arena) {
    return arena->page_bytes - arena->live_bytes;
}

static bool page_is_sound(const Arena *arena, const ArenaPage *page) {
    size_t live = 0;
    size_t offset = 0;
    while (offset < page->used) {
        size_t size = size_of(arena, page->bytes + offset);
        live += page->bytes[offset] == MARK_HOLE ? 0 : size;
        offset += size;
    }
    return offset == page->used && page->used <= page->size && live == page->live;
}

static bool holes_are_sound(const Arena *arena) {
    for (size_t granules = 0; arena->holes && granules <= RECORD_MAX / GRANULE; granules++) {
        for (Handle at = arena->holes[granules]; at != NO_HANDLE;) {
            const unsigned char *record = record_of(arena, at);
            if (record[0] != MARK_HOLE || record[1] != granules) {
                return false;
            }
            at = bytes_load32(record + HOLE_LINK_AT);
        }
    }
    return true;
}

bool arena_is_sound(const Arena *arena) {
    size_t live = 0;
    size_t held = 0;
    for (uint32_t i = 0; i < arena->page_count; i++) {
        const ArenaPage *page = &arena->pages[i];
        if (!page_is_sound(arena, page) || (!page->bytes && i < arena->first_spare)) {
            return false;
        }
        live += page->live;
        held += page->size;
    }
    return live == arena->live_bytes && held == arena->page_bytes && holes_are_sound(arena);
}
