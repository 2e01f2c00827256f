/* Single keys: finding, changing and announcing them. */
#include "db.h"

static void announce(Db *db, Slice key) {
    db->keyspace->stats.changes++;
    Link *observers = &db->keyspace->observers;
    for (Link *link = observers->next; link != observers; link = link->next) {
        KeyObserver *observer = CONTAINER_OF(link, KeyObserver, link);
        observer->key_changed(observer, db, key);
    }
}

/* Deadlines beyond 2^53 are rounded in the index, which only orders the sweep. */
static void file_deadline(Db *db, Handle handle, int64_t deadline) {
    Contents *contents = &db->contents;
    Entry *entry = entry_at(db, handle);
    if (entry->deadline != NO_DEADLINE) {
        SkipEntry old = {(double)entry->deadline, handle};
        skiplist_remove(&contents->deadlines, NULL, old);
    }
    if (deadline != NO_DEADLINE) {
        SkipEntry filed = {(double)deadline, handle};
        skiplist_insert(&contents->deadlines, NULL, filed);
    }
    entry->deadline = deadline;
}

static Value detach(Db *db, Handle handle) {
    announce(db, dict_key(&db->contents.keys, handle));
    file_deadline(db, handle, NO_DEADLINE);
    Value value = entry_at(db, handle)->value;
    dict_remove(&db->contents.keys, handle);
    return value;
}

bool db_reap(Db *db, Handle handle) {
    Slice key = dict_key(&db->contents.keys, handle);
    if (pin_is_held(db_pin(db, key))) {
        return false;
    }
    effects_record_command(db, (Slice[]){SLICE("DEL"), key}, 2);
    keyspace_dispose(db->keyspace, detach(db, handle));
    db->keyspace->stats.expired++;
    db->keyspace->stats.changes--;
    return true;
}

static Handle find_live(Db *db, Slice key, int64_t now) {
    Handle handle = dict_find(&db->contents.keys, key);
    if (handle != NO_HANDLE && entry_is_expired(entry_at(db, handle), now) &&
        !db->keyspace->ignores_deadlines) {
        db_reap(db, handle);
        return NO_HANDLE;
    }
    return handle;
}

Entry *db_find(Db *db, Slice key, int64_t now) {
    Handle handle = find_live(db, key, now);
    return handle == NO_HANDLE ? NULL : entry_at(db, handle);
}

const Entry *db_peek(const Db *db, Slice key) {
    return dict_get(&db->contents.keys, key);
}

Entry *db_put(Db *db, Slice key, Value value, int64_t now) {
    bool added;
    Handle handle = dict_put(&db->contents.keys, key, &added);
    Entry *entry = entry_at(db, handle);
    if (!added) {
        db->keyspace->stats.expired += entry_is_expired(entry, now);
        file_deadline(db, handle, NO_DEADLINE);
        keyspace_dispose(db->keyspace, entry->value);
    }
    *entry = (Entry){.value = value, .touched = (uint32_t)(now / 1000)};
    announce(db, key);
    return entry;
}

void db_replace(Db *db, Slice key, Entry *entry, Value value) {
    keyspace_dispose(db->keyspace, entry->value);
    entry->value = value;
    announce(db, key);
}

void db_modified(Db *db, Slice key, Entry *entry) {
    if (value_count(&entry->value) == 0) {
        keyspace_dispose(db->keyspace, db_take(db, key));
    } else {
        announce(db, key);
    }
}

void db_set_deadline(Db *db, Slice key, Entry *entry, int64_t deadline) {
    if (deadline != entry->deadline) {
        file_deadline(db, dict_find(&db->contents.keys, key), deadline);
    }
    announce(db, key);
}

bool db_delete(Db *db, Slice key, int64_t now) {
    Handle handle = find_live(db, key, now);
    if (handle != NO_HANDLE) {
        keyspace_dispose(db->keyspace, detach(db, handle));
    }
    return handle != NO_HANDLE;
}

Value db_take(Db *db, Slice key) {
    return detach(db, dict_find(&db->contents.keys, key));
}

void db_prefetch(const Db *db, const Slice *keys, size_t count, ValueLookup *lookups) {
    const Dict *dict = &db->contents.keys;
    Handle handles[DICT_BATCH];
    for (size_t i = 0; i < count; i++) {
        lookups[i].hash = hash_of(keys[i]);
        hashtable_prefetch_bucket(&dict->table, lookups[i].hash);
    }
    for (size_t i = 0; i < count; i++) {
        handles[i] = hashtable_prefetch_record(&dict->table, &dict->arena, lookups[i].hash);
    }
    for (size_t i = 0; i < count; i++) {
        /* Even a prefetch reads a value's header, which a job may be changing. */
        bool readable = handles[i] != NO_HANDLE && !db_pin(db, dict_key(dict, handles[i])).withheld;
        lookups[i].value = readable ? entry_at(db, handles[i])->value : (Value){0};
    }
}
