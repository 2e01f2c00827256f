#include "shelf.h"

void shelf_release(Shelf *shelf) {
    dict_release(&shelf->entries);
    skiplist_release(&shelf->deadlines);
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

size_t shelf_memory(const Shelf *shelf) {
    return dict_memory(&shelf->entries) + shelf->deadlines.bytes;
}

size_t shelf_count_due(const Shelf *shelf, int64_t now) {
    return skiplist_count_below_score(&shelf->deadlines, (double)now, false);
}

/* Deadlines beyond 2^53 are rounded in the index, which only orders the sweep. */
void shelf_set_deadline(Shelf *shelf, Handle handle, int64_t deadline) {
    Entry *entry = shelf_entry(shelf, handle);
    if (entry->deadline == deadline) {
        return;
    }
    if (entry->deadline != NO_DEADLINE) {
        skiplist_remove(&shelf->deadlines, NULL, (SkipEntry){(double)entry->deadline, handle});
    }
    if (deadline != NO_DEADLINE) {
        skiplist_insert(&shelf->deadlines, NULL, (SkipEntry){(double)deadline, handle});
    }
    entry->deadline = deadline;
}

Value shelf_remove(Shelf *shelf, Handle handle) {
    shelf_set_deadline(shelf, handle, NO_DEADLINE);
    Value value = shelf_entry(shelf, handle)->value;
    dict_remove(&shelf->entries, handle);
    return value;
}

static void follow_move(void *context, Handle from, Handle to) {
    Shelf *shelf = context;
    int64_t deadline = shelf_entry(shelf, to)->deadline;
    if (deadline != NO_DEADLINE) {
        skiplist_remove(&shelf->deadlines, NULL, (SkipEntry){(double)deadline, from});
        skiplist_insert(&shelf->deadlines, NULL, (SkipEntry){(double)deadline, to});
    }
}

bool shelf_tidy(Shelf *shelf) {
    enum { STEP_ENTRIES = 128 };
    return dict_tidy(&shelf->entries, STEP_ENTRIES, follow_move, shelf);
}
