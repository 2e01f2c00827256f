/* Giving memory back. When holes outweigh records, the lists of holes are forgotten and compaction
 * goes through the pages, a few records for each further removal, emptying those that are sparse.
 * Defragmentation moves whole pages instead, for the allocator's sake. */
#include "arena_record.h"
#include "venn/base/allocator.h"

/* Only full-sized pages can be filled so well. */
static bool packs_tightly(const Arena *arena) {
    return arena->tight && arena->live_bytes > 16 * PAGE_MAX;
}

static bool is_worth_tidying(const Arena *arena) {
    return arena_waste(arena) > (packs_tightly(arena) ? arena->live_bytes / 16 + 4 * PAGE_MAX
                                                      : arena->live_bytes + 4 * PAGE_MIN);
}

static bool is_dense(const Arena *arena, ArenaPage page) {
    return page.live >= (packs_tightly(arena) ? page.size / 32 * 31 : page.size / 3 * 2);
}

static void begin_tidying(Arena *arena) {
    mem_free(arena->holes);
    arena->holes = NULL;
    arena->open_page = NO_HANDLE; /* it may be far too large for what is left */
    arena->tidy_at = 0;
}

static void end_tidying(Arena *arena) {
    while (arena->page_count > 0 && !arena->pages[arena->page_count - 1].bytes) {
        arena->page_count--;
    }
    if (arena->page_count < arena->page_capacity / 4) {
        arena->page_capacity = arena->page_count;
        arena->pages = mem_realloc(arena->pages, arena->page_count * sizeof(ArenaPage));
    }
    arena->tidy_at = NO_HANDLE;
}

static void free_page(Arena *arena, uint32_t number) {
    arena->page_bytes -= arena->pages[number].size;
    sharing_drop(arena, arena->pages[number].bytes, arena->pages[number].age);
    arena->pages[number] = (ArenaPage){0};
    arena->first_spare = number < arena->first_spare ? number : arena->first_spare;
}

static void move_record(Arena *arena, Handle from, ArenaMoveObserver *moved, void *context) {
    size_t size = size_of(arena, record_of(arena, from));
    Handle to = arena_claim(arena, size);
    memcpy(record_of(arena, to), record_of(arena, from), size);
    moved(context, from, to);
    arena_make_hole(arena, from);
}

/* A page that is being emptied stays sparse, so `tidy_at` alone says where the work stands. */
static void tidy_step(Arena *arena, ArenaMoveObserver *moved, void *context) {
    Handle at = arena->tidy_at;
    uint32_t number = page_of(at);
    ArenaPage page = arena->pages[number];
    if (!page.bytes || number == arena->open_page || is_dense(arena, page)) {
        arena->tidy_at = handle_at(number + 1, 0);
        return;
    }
    if (page.live > 0) {
        const unsigned char *record = record_of(arena, at);
        arena->tidy_at = handle_at(number, offset_of(at) + size_of(arena, record));
        if (record[0] != MARK_HOLE) {
            move_record(arena, at, moved, context);
        }
    }
    if (arena->pages[number].live == 0) {
        free_page(arena, number);
        arena->tidy_at = handle_at(number + 1, 0);
    }
}

bool arena_tidy(Arena *arena, size_t steps, ArenaMoveObserver *moved, void *context) {
    if (arena->tidy_at == NO_HANDLE) {
        if (!is_worth_tidying(arena)) {
            return false;
        }
        begin_tidying(arena);
    }
    for (; steps > 0 && page_of(arena->tidy_at) < arena->page_count; steps--) {
        tidy_step(arena, moved, context);
    }
    if (page_of(arena->tidy_at) < arena->page_count) {
        return true;
    }
    end_tidying(arena);
    return false;
}

static void defrag_records(Arena *arena, uint32_t number, void (*visit)(void *payload)) {
    const ArenaPage *page = &arena->pages[number];
    for (size_t at = 0; at < page->used; at += size_of(arena, page->bytes + at)) {
        unsigned char *record = page->bytes + at;
        if (record[0] == MARK_OUTSIDE) {
            OutsideKey *key = (OutsideKey *)(record + 1);
            key->data = allocator_move(key->data);
        }
        if (visit && record[0] != MARK_HOLE) {
            visit(arena_payload(arena, handle_at(number, at)));
        }
    }
}

bool arena_defrag(Arena *arena, size_t step, void (*visit)(void *payload)) {
    if (step == 0) {
        arena->pages = allocator_move(arena->pages);
        arena->holes = allocator_move(arena->holes);
    }
    if (step < arena->page_count) {
        arena->pages[step].bytes = allocator_move(arena->pages[step].bytes);
        if (visit || arena->outside_bytes > 0) {
            defrag_records(arena, (uint32_t)step, visit);
        }
    }
    return step + 1 < arena->page_count;
}
