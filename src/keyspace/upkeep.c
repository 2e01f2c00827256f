/* The sweep of expired keys and members, eviction, and compaction of the room that deleted keys
 * leave. */
#include "db.h"

enum { STEP_KEYS = 64 };

/* Returns the keys and members that have gone. */
typedef size_t Reaper(Db *db, Handle handle, int64_t now);

static size_t reap_key(Db *db, Handle handle, int64_t now) {
    (void)now;
    return db_reap(db, handle);
}

static size_t reap_members(Db *db, Handle timed, int64_t now) {
    uint64_t before = db->keyspace->stats.expired_members;
    Handle handle = dict_find(&db->contents.keys.entries, shelf_name(&db->contents.timed, timed));
    db_reap_members(db, handle, now, REAP_STEP_MEMBERS);
    return db->keyspace->stats.expired_members - before;
}

/* Returns whether more may be due. Locked keys are passed over. */
static bool sweep(Db *db, const Shelf *shelf, Reaper *reap, int64_t now) {
    size_t due = shelf_count_due(shelf, now);
    size_t reaped = 0;
    for (size_t passed = 0; reaped == 0 && passed < due; passed += STEP_KEYS) {
        SkipEntry entries[STEP_KEYS];
        size_t count = due - passed < STEP_KEYS ? due - passed : STEP_KEYS;
        skiplist_read(&shelf->deadlines, passed, count, entries);
        for (size_t i = 0; i < count; i++) {
            arena_prefetch(&shelf->entries.arena, entries[i].handle);
        }
        for (size_t i = 0; i < count && reaped < REAP_STEP_MEMBERS; i++) {
            reaped += reap(db, entries[i].handle, now);
        }
    }
    return reaped > 0;
}

/* Compaction waits for the sweep, so as not to move keys that are about to go. */
static bool maintain(Db *db, int64_t now, bool reap) {
    Contents *contents = &db->contents;
    bool is_replica = db->keyspace->is_replica;
    bool reaped_keys = reap && (is_replica ? sweep(db, &contents->local, db_reap_local, now)
                                           : sweep(db, &contents->keys, reap_key, now));
    bool reaped_members = reap && !is_replica && sweep(db, &contents->timed, reap_members, now);
    reaped_keys |= reap && db_has_views(db) && sweep(db, &contents->views, db_reap_definition, now);
    bool is_limited = db->keyspace->limit->bytes > 0;
    return reaped_keys || reaped_members ||
           (list_is_empty(&db->censuses) && shelf_tidy(&contents->keys, is_limited)) ||
           shelf_tidy(&contents->timed, false) || shelf_tidy(&contents->local, false);
}

bool keyspace_maintain(Keyspace *keyspace, int64_t now, bool reap) {
    reap = reap && !keyspace->is_paused;
    if (keyspace_make_room(keyspace, now) == ROOM_COMING) {
        return true;
    }
    for (size_t looked = 0; looked < keyspace->db_count; looked++) {
        Db *db = &keyspace->dbs[keyspace->next_to_maintain];
        keyspace->next_to_maintain = (keyspace->next_to_maintain + 1) % keyspace->db_count;
        if (maintain(db, now, reap)) {
            return true;
        }
    }
    keyspace_review_member_deadlines(keyspace);
    return false;
}
