/* Going through a database's keys. */
#include "db.h"

typedef struct {
    const Db *db;
    int64_t now;
    KeyVisitor *visit;
    void *context;
} Listing;

static void visit_if_live(void *context, Handle handle) {
    const Listing *listing = context;
    if (db_is_alive(listing->db, handle, listing->now)) {
        listing->visit(listing->context, key_at(listing->db, handle),
                       entry_at(listing->db, handle));
    }
}

void db_each(const Db *db, int64_t now, KeyVisitor *visit, void *context) {
    Listing listing = {db, now, visit, context};
    const Arena *arena = &db->contents.keys.entries.arena;
    Handle handle;
    for (Handle position = 0; arena_walk(arena, &position, &handle, 1) > 0;) {
        visit_if_live(&listing, handle);
    }
}

uint64_t db_scan(const Db *db, uint64_t cursor, size_t count, int64_t now, KeyVisitor *visit,
                 void *context) {
    Listing listing = {db, now, visit, context};
    const Dict *keys = &db->contents.keys.entries;
    return hashtable_scan(&keys->table, &keys->arena, cursor, count, visit_if_live, &listing);
}

/* Uniform over the keys that are not past their own deadline. NO_HANDLE when there is none. */
static Handle draw_unexpired(const Db *db, int64_t now, Random *random) {
    /* With fewer live keys than this among the expired, going through all beats drawing again. */
    enum { WALKED_PER_DRAW = 64 };
    const Dict *keys = &db->contents.keys.entries;
    size_t live = db_count(db) - shelf_count_due(&db->contents.keys, now);
    Handle handle = NO_HANDLE;
    if (live >= WALKED_PER_DRAW) {
        do {
            handle = hashtable_random(&keys->table, random);
        } while (entry_is_expired(entry_at(db, handle), now));
        return handle;
    }
    Handle position = 0;
    for (size_t left = live > 0 ? 1 + random_below(random, live) : 0; left > 0;) {
        arena_walk(&keys->arena, &position, &handle, 1);
        left -= !entry_is_expired(entry_at(db, handle), now);
    }
    return handle;
}

static void keep_name(void *name, Slice key, const Entry *entry) {
    (void)entry;
    *(Slice *)name = key;
}

KeyDraw db_random_key(Db *db, int64_t now, Random *random, Slice *key) {
    enum { REAPED_MAX = 64 };
    for (size_t reaped = 0; reaped < REAPED_MAX; reaped++) {
        Handle handle = draw_unexpired(db, now, random);
        if (handle == NO_HANDLE) {
            return DRAW_NONE;
        }
        if (!db_members_are_all_due(db, handle, now) ||
            db_reap_members(db, handle, now, 0) != REAPED_KEY) {
            *key = key_at(db, handle);
            return DRAW_FOUND;
        }
    }
    if (!keyspace_keeps_expired(db->keyspace)) {
        return DRAW_AGAIN;
    }
    /* Here those keys stay, so more draws might never end. */
    *key = (Slice){0};
    db_each(db, now, keep_name, key);
    return key->data ? DRAW_FOUND : DRAW_NONE;
}

int64_t db_average_ttl(const Db *db, int64_t now) {
    enum { SAMPLES_MAX = 32 };
    const Skiplist *deadlines = &db->contents.keys.deadlines;
    size_t first = shelf_count_due(&db->contents.keys, now);
    size_t live = deadlines->count - first;
    size_t samples = live < SAMPLES_MAX ? live : SAMPLES_MAX;
    int64_t mean = 0;
    for (size_t i = 0; i < samples; i++) {
        SkipEntry sample;
        skiplist_read(deadlines, first + (2 * i + 1) * live / (2 * samples), 1, &sample);
        mean += (entry_deadline(entry_at(db, sample.handle)) - now) / (int64_t)samples;
    }
    return mean;
}
