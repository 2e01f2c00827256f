/* Looking up a batch's keys ahead of its commands. */
#include "db.h"

static bool repeats(const ComingKey *keys, size_t index) {
    return index > 0 && keys[index - 1].name.data &&
           slice_equals(keys[index].name, keys[index - 1].name);
}

/* A deadline that moves is first taken from its place in the index, which may be anywhere. */
static void prefetch_deadlines(const Shelf *shelf, const ComingKey *keys, size_t count) {
    enum { CACHED_DEADLINES_MAX = 16 * 1024 };
    if (shelf->deadlines.count <= CACHED_DEADLINES_MAX) {
        return;
    }
    SkipProbe probes[COMING_KEYS_MAX];
    size_t wanted = 0;
    for (size_t i = 0; i < count; i++) {
        Handle handle = keys[i].sets_deadline ? shelf->foreseen[i] : NO_HANDLE;
        if (handle != NO_HANDLE && shelf_entry(shelf, handle)->has_deadline) {
            probes[wanted++] = (SkipProbe){.list = &shelf->deadlines,
                                           .score = shelf_due_score(shelf_entry(shelf, handle)),
                                           .parts = RUN_WHOLE};
        }
    }
    skiplist_prefetch_scores(probes, wanted);
}

void db_prefetch(Db *db, const ComingKey *keys, size_t count, ValueLookup *lookups) {
    Shelf *shelf = &db->contents.keys;
    const Dict *dict = &shelf->entries;
    enum { NONE, NEW, REPEATED } kinds[COMING_KEYS_MAX];
    for (size_t i = 0; i < count; i++) {
        kinds[i] = !keys[i].name.data ? NONE : repeats(keys, i) ? REPEATED : NEW;
        if (kinds[i] == NEW) {
            lookups[i].hash = hash_of(keys[i].name);
            hashtable_prefetch_bucket(&dict->table, lookups[i].hash);
        }
    }
    Handle handle = NO_HANDLE;
    for (size_t i = 0; i < count; i++) {
        if (kinds[i] == NEW) {
            handle = hashtable_prefetch_record(&dict->table, &dict->arena, lookups[i].hash);
        }
        shelf->foreseen[i] = kinds[i] == NONE ? NO_HANDLE : handle;
    }
    shelf->foreseen_count = (uint8_t)count;
    shelf->foreseen_taken = 0;
    bool has_locks = dict_count(&db->locks) > 0;
    for (size_t i = 0; i < count; i++) {
        handle = shelf->foreseen[i];
        /* Even a prefetch reads a value's header, which a job may be changing. */
        bool readable =
            handle != NO_HANDLE && !(has_locks && db_lock_on(db, key_at(db, handle)).exclusive);
        lookups[i].value = readable ? entry_at(db, handle)->value : (Value){0};
    }
    prefetch_deadlines(shelf, keys, count);
}

void db_expect_next(Db *db) {
    Shelf *shelf = &db->contents.keys;
    if (shelf->foreseen_taken < shelf->foreseen_count) {
        shelf->likely = shelf->foreseen[shelf->foreseen_taken++];
    }
}
