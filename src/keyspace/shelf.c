#include "shelf.h"

#include "venn/base/slot.h"

#include <assert.h>
#include <float.h>

void shelf_release(Shelf *shelf) {
    dict_release(&shelf->entries);
    skiplist_release(&shelf->deadlines);
    skiplist_release(&shelf->slots);
    *shelf = shelf_make();
}

Handle shelf_put(Shelf *shelf, Slice name) {
    bool added;
    Handle handle = dict_put(&shelf->entries, name, &added);
    if (added) {
        *shelf_entry(shelf, handle) = (Entry){0};
    }
    return handle;
}

/* Where most keys have deadlines, a new one is likely to get one too. */
Handle shelf_put_short(Shelf *shelf, Slice name, bool *added) {
    *added = false;
    if (!shelf_expects(shelf, name)) {
        bool is_volatile = shelf->deadlines.count > dict_count(&shelf->entries) / 2;
        shelf->likely = (is_volatile ? dict_put : dict_put_short)(&shelf->entries, name, added);
    }
    return shelf->likely;
}

static SkipEntry slot_entry(const Shelf *shelf, Handle handle) {
    return (SkipEntry){key_slot(shelf_name(shelf, handle)), handle};
}

void shelf_index_slot(Shelf *shelf, Handle handle) {
    skiplist_insert(&shelf->slots, NULL, slot_entry(shelf, handle));
}

size_t shelf_memory(const Shelf *shelf) {
    return dict_memory(&shelf->entries) + shelf->deadlines.bytes + shelf->slots.bytes;
}

size_t shelf_count_due(const Shelf *shelf, int64_t now) {
    return skiplist_count_below_score(&shelf->deadlines, (double)now, false);
}

/* Deadlines beyond 2^53 are rounded in the index, which only orders the sweep. */
double shelf_due_score(const Entry *entry) {
    Stamp stamp = (Stamp)bytes_load64(entry->stamp);
    return stamp < 0 ? (double)-stamp : (double)stamp / (1 << STAMP_TICKET_BITS);
}

/* A busy server gives the same deadline to hundreds of keys. With tickets they are appended to the
 * index, and found there without the comparisons that a tie takes. */
static Stamp make_stamp(Shelf *shelf, int64_t deadline) {
    if (deadline >> (DBL_MANT_DIG - STAMP_TICKET_BITS) != 0) {
        return -deadline;
    }
    shelf->tickets = deadline > shelf->latest_deadline ? 0 : shelf->tickets + 1;
    shelf->latest_deadline = deadline > shelf->latest_deadline ? deadline : shelf->latest_deadline;
    return deadline << STAMP_TICKET_BITS | shelf->tickets % (1 << STAMP_TICKET_BITS);
}

void shelf_set_deadline(Shelf *shelf, Handle handle, int64_t deadline) {
    Entry *entry = shelf_entry(shelf, handle);
    if (entry_deadline(entry) == deadline) {
        return;
    }
    if (entry->has_deadline) {
        skiplist_remove(&shelf->deadlines, NULL, (SkipEntry){shelf_due_score(entry), handle});
    }
    entry->has_deadline = deadline != NO_DEADLINE;
    if (entry->has_deadline) {
        assert(deadline > 0 && !arena_is_short(&shelf->entries.arena, handle));
        memcpy(entry->stamp, &(Stamp){make_stamp(shelf, deadline)}, sizeof(Stamp));
        skiplist_insert(&shelf->deadlines, NULL, (SkipEntry){shelf_due_score(entry), handle});
    }
}

static void forget_foreseen(Shelf *shelf) {
    shelf->foreseen_count = 0;
    shelf->likely = NO_HANDLE;
}

Value shelf_remove(Shelf *shelf, Handle handle) {
    forget_foreseen(shelf);
    shelf_set_deadline(shelf, handle, NO_DEADLINE);
    if (shelf->slots.count > 0) {
        skiplist_remove(&shelf->slots, NULL, slot_entry(shelf, handle));
    }
    Value value = shelf_entry(shelf, handle)->value;
    dict_remove(&shelf->entries, handle);
    return value;
}

static void follow_move(void *context, Handle from, Handle to) {
    Shelf *shelf = context;
    forget_foreseen(shelf);
    const Entry *entry = shelf_entry(shelf, to);
    if (entry->has_deadline) {
        skiplist_remove(&shelf->deadlines, NULL, (SkipEntry){shelf_due_score(entry), from});
        skiplist_insert(&shelf->deadlines, NULL, (SkipEntry){shelf_due_score(entry), to});
    }
    if (shelf->slots.count > 0) {
        skiplist_remove(&shelf->slots, NULL, slot_entry(shelf, from));
        shelf_index_slot(shelf, to);
    }
}

Handle shelf_widen(Shelf *shelf, Handle handle, Slice name) {
    Arena *arena = &shelf->entries.arena;
    Handle wider = arena_add(arena, name);
    *shelf_entry(shelf, wider) = *shelf_entry(shelf, handle);
    hashtable_rehandle(&shelf->entries.table, handle, wider, hash_of(name));
    follow_move(shelf, handle, wider);
    arena_remove(arena, handle);
    shelf->has_widened = true;
    return wider;
}

/* No later entry may fit the gap that a widened one has left, so such gaps are closed sooner. */
bool shelf_tidy(Shelf *shelf, bool tightly) {
    enum { STEP_ENTRIES = 128 };
    shelf->entries.arena.tight = tightly || shelf->has_widened;
    bool has_more = dict_tidy(&shelf->entries, STEP_ENTRIES, follow_move, shelf);
    shelf->has_widened &= has_more;
    return has_more;
}
