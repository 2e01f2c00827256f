/* Names with their entries, and an index of those that have a deadline. */
#pragma once

#include "venn/containers/dict.h"
#include "venn/containers/skiplist.h"
#include "venn/keyspace/keyspace.h"

typedef struct {
    Dict entries;
    Skiplist deadlines;
    Skiplist slots; /* empty, or with every entry, scored by its slot */
    /* Entries that lookups are likely to ask for, and the one that the next tries first. They all
     * exist: a removal or a move forgets them. */
    Handle foreseen[COMING_KEYS_MAX];
    uint8_t foreseen_count;
    uint8_t foreseen_taken;
    Handle likely;
    int64_t latest_deadline; /* that has been set */
    unsigned tickets;        /* given since then */
    bool has_widened;        /* since it was last tidy */
} Shelf;

static inline Shelf shelf_make(void) {
    Arena arena = arena_make_elastic(sizeof(Entry) + sizeof(Stamp), sizeof(Entry));
    return (Shelf){.entries = {.arena = arena}, .likely = NO_HANDLE};
}

static inline Entry *shelf_entry(const Shelf *shelf, Handle handle) {
    return arena_elastic_payload(&shelf->entries.arena, handle);
}

static inline Slice shelf_name(const Shelf *shelf, Handle handle) {
    return dict_key(&shelf->entries, handle);
}

static inline bool shelf_expects(const Shelf *shelf, Slice name) {
    return shelf->likely != NO_HANDLE && slice_equals(shelf_name(shelf, shelf->likely), name);
}

/* NO_HANDLE when absent. */
static inline Handle shelf_find(Shelf *shelf, Slice name) {
    if (!shelf_expects(shelf, name)) {
        shelf->likely = dict_find(&shelf->entries, name);
    }
    return shelf->likely;
}

/* NULL when absent. */
static inline Entry *shelf_get(const Shelf *shelf, Slice name) {
    Handle handle = dict_count(&shelf->entries) > 0 ? dict_find(&shelf->entries, name) : NO_HANDLE;
    return handle == NO_HANDLE ? NULL : shelf_entry(shelf, handle);
}

/* Leaves it empty. The values are the caller's to free beforehand. */
void shelf_release(Shelf *shelf);

size_t shelf_memory(const Shelf *shelf);
/* The entries whose deadline lies before `now`, which come first in the index. */
size_t shelf_count_due(const Shelf *shelf, int64_t now);

/* Finds the name, or adds it with no value and no deadline. */
Handle shelf_put(Shelf *shelf, Slice name);
/* The same, but it may leave out the room for a deadline, and leaves a new entry to the caller. */
Handle shelf_put_short(Shelf *shelf, Slice name, bool *added);
/* Moves an entry that lacks that room. `name` is its name, and lies outside the shelf. */
Handle shelf_widen(Shelf *shelf, Handle handle, Slice name);
/* For one that has just been added. */
void shelf_index_slot(Shelf *shelf, Handle handle);
/* What the index has for an entry with a deadline: that, plus less than a millisecond. */
double shelf_due_score(const Entry *entry);
/* The entry has room for it. */
void shelf_set_deadline(Shelf *shelf, Handle handle, int64_t deadline);
/* Hands the entry's value to the caller. */
Value shelf_remove(Shelf *shelf, Handle handle);

/* One short step of compaction, which moves entries. Returns whether more is due. If `tightly`, a
 * little waste is enough to start it. */
bool shelf_tidy(Shelf *shelf, bool tightly);
