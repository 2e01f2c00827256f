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
    const Entry *entry = entry_at(listing->db, handle);
    if (!entry_is_expired(entry, listing->now)) {
        listing->visit(listing->context, dict_key(&listing->db->contents.keys, handle), entry);
    }
}

void db_each(const Db *db, int64_t now, KeyVisitor *visit, void *context) {
    Listing listing = {db, now, visit, context};
    Handle handle;
    for (Handle position = 0; arena_walk(&db->contents.keys.arena, &position, &handle, 1) > 0;) {
        visit_if_live(&listing, handle);
    }
}

uint64_t db_scan(const Db *db, uint64_t cursor, size_t count, int64_t now, KeyVisitor *visit,
                 void *context) {
    Listing listing = {db, now, visit, context};
    const Dict *keys = &db->contents.keys;
    return hashtable_scan(&keys->table, &keys->arena, cursor, count, visit_if_live, &listing);
}

typedef struct {
    size_t to_pass;
    Slice key;
} Pick;

static void pick(void *context, Slice key, const Entry *entry) {
    (void)entry;
    Pick *picked = context;
    if (picked->to_pass-- == 0) {
        picked->key = key;
    }
}

bool db_random_key(Db *db, int64_t now, Random *random, Slice *key) {
    /* With fewer live keys than this among the expired, going through all beats drawing again. */
    enum { WALKED_PER_DRAW = 64 };
    size_t expired = skiplist_count_below_score(&db->contents.deadlines, (double)now, false);
    size_t live = db_count(db) - expired;
    if (live == 0) {
        return false;
    }
    if (live < WALKED_PER_DRAW) {
        Pick picked = {.to_pass = random_below(random, live)};
        db_each(db, now, pick, &picked);
        *key = picked.key;
        return true;
    }
    Handle handle;
    do {
        handle = hashtable_random(&db->contents.keys.table, random);
    } while (entry_is_expired(entry_at(db, handle), now));
    *key = dict_key(&db->contents.keys, handle);
    return true;
}

int64_t db_average_ttl(const Db *db, int64_t now) {
    enum { SAMPLES_MAX = 32 };
    const Skiplist *deadlines = &db->contents.deadlines;
    size_t first = skiplist_count_below_score(deadlines, (double)now, false);
    size_t live = deadlines->count - first;
    size_t samples = live < SAMPLES_MAX ? live : SAMPLES_MAX;
    int64_t mean = 0;
    for (size_t i = 0; i < samples; i++) {
        SkipEntry sample;
        skiplist_read(deadlines, first + (2 * i + 1) * live / (2 * samples), 1, &sample);
        mean += (entry_at(db, sample.handle)->deadline - now) / (int64_t)samples;
    }
    return mean;
}
