/* The sweep of expired keys, and compaction of the room that deleted keys leave. */
#include "db.h"

enum { STEP_KEYS = 64 };

/* Returns whether more keys may be due. Pinned ones are passed over. */
static bool sweep(Db *db, int64_t now) {
    const Skiplist *deadlines = &db->contents.deadlines;
    size_t due = skiplist_count_below_score(deadlines, (double)now, false);
    size_t reaped = 0;
    for (size_t passed = 0; reaped == 0 && passed < due; passed += STEP_KEYS) {
        SkipEntry entries[STEP_KEYS];
        size_t count = due - passed < STEP_KEYS ? due - passed : STEP_KEYS;
        skiplist_read(deadlines, passed, count, entries);
        for (size_t i = 0; i < count; i++) {
            arena_prefetch(&db->contents.keys.arena, entries[i].handle);
        }
        for (size_t i = 0; i < count; i++) {
            reaped += db_reap(db, entries[i].handle);
        }
    }
    return reaped > 0;
}

static void follow_move(void *context, Handle from, Handle to) {
    Db *db = context;
    int64_t deadline = entry_at(db, to)->deadline;
    if (deadline != NO_DEADLINE) {
        skiplist_remove(&db->contents.deadlines, NULL, (SkipEntry){(double)deadline, from});
        skiplist_insert(&db->contents.deadlines, NULL, (SkipEntry){(double)deadline, to});
    }
}

/* Compaction waits for the sweep, so as not to move keys that are about to go. */
bool keyspace_maintain(Keyspace *keyspace, int64_t now, bool reap) {
    for (size_t looked = 0; looked < keyspace->db_count; looked++) {
        Db *db = &keyspace->dbs[keyspace->next_to_maintain];
        keyspace->next_to_maintain = (keyspace->next_to_maintain + 1) % keyspace->db_count;
        if ((reap && sweep(db, now)) ||
            dict_tidy(&db->contents.keys, 2 * STEP_KEYS, follow_move, db)) {
            return true;
        }
    }
    return false;
}
