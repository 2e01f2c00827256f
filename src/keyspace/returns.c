/* The sets that are on their way back to integer runs. A note outlives its key, or its reason,
 * until it is next due. */
#include "db.h"
#include "venn/keyspace/defrag.h"

/* For a while the set has both layouts, and that must evict nothing. */
static bool has_room_for_runs(const Keyspace *keyspace, const Set *set) {
    size_t limit = keyspace->limit->bytes;
    return limit == 0 || !set_may_return(set) ||
           keyspace_counted_memory(keyspace) + value_count(set) * sizeof(int64_t) <= limit;
}

static SetReturn step(Db *db, Slice key, const ValueLimits *limits) {
    enum { RETRY_MS = 100 };
    const Entry *entry = db_peek(db, key);
    if (!entry) {
        return (SetReturn){.is_over = true};
    }
    if (lock_is_held(db_lock_on(db, key)) || !has_room_for_runs(db->keyspace, &entry->value)) {
        return (SetReturn){.wait_ms = RETRY_MS};
    }
    return set_return_step(&entry_writable(entry)->value, limits);
}

bool keyspace_return_sets(Keyspace *keyspace, const ValueLimits *limits, int64_t now) {
    for (Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        Shelf *notes = &db->returning;
        if (shelf_count_due(notes, now) == 0) {
            continue;
        }
        SkipEntry first;
        skiplist_read(&notes->deadlines, 0, 1, &first);
        SetReturn outcome = step(db, shelf_name(notes, first.handle), limits);
        keyspace_dispose(keyspace, outcome.table);
        if (outcome.is_over) {
            shelf_remove(notes, first.handle);
            shelf_tidy(notes, false);
        } else if (outcome.wait_ms > 0) {
            shelf_set_deadline(notes, first.handle, now + outcome.wait_ms);
        }
        return true;
    }
    return false;
}
