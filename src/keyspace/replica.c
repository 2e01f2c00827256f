#include "db.h"

bool keyspace_is_replica(const Keyspace *keyspace) {
    return keyspace->is_replica;
}

void keyspace_expect_members(Keyspace *keyspace, const Slice *members, size_t count) {
    keyspace->named = members;
    keyspace->named_count = count;
}

static Aside *hidden_of(const Db *db, Slice key) {
    const Dict *hidden = &db->contents.hidden;
    return dict_count(hidden) > 0 ? dict_get(hidden, key) : NULL;
}

bool db_hides_any_members(const Db *db) {
    return dict_count(&db->contents.hidden) > 0;
}

bool db_hides_members(const Db *db, Slice key) {
    return hidden_of(db, key) != NULL;
}

void db_hide_members(Db *db, Slice key, Value *value, Deadlines *deadlines, size_t count) {
    bool added;
    Dict *hidden = &db->contents.hidden;
    Aside *aside = dict_payload(hidden, dict_put(hidden, key, &added));
    if (added) {
        *aside = (Aside){0};
    }
    deadlines_set_aside(deadlines, count, value, aside);
}

void db_forget_hidden(Db *db, Slice key) {
    const Aside *aside = hidden_of(db, key);
    if (aside) {
        keyspace_dispose(db->keyspace, aside->members);
        keyspace_dispose(db->keyspace, aside->deadlines);
        dict_remove(&db->contents.hidden, dict_find(&db->contents.hidden, key));
    }
}

/* The key is left with more members than are named, so that removing those does not empty it too
 * early. A command's second lookup moves nothing. */
void db_reveal_members(Db *db, Slice key, Entry *entry) {
    Aside *aside = hidden_of(db, key);
    if (!aside) {
        return;
    }
    const Keyspace *keyspace = db->keyspace;
    Deadlines deadlines = db_member_deadlines(db, key, entry);
    if (keyspace->named) {
        size_t count = keyspace->named_count;
        deadlines_move_back(&deadlines, keyspace->named, count, &entry->value, aside);
        if (value_count(&entry->value) <= count) {
            deadlines_move_back_last(&deadlines, count + 1 - value_count(&entry->value),
                                     &entry->value, aside);
        }
    } else {
        deadlines_copy_back(&deadlines, SIZE_MAX, &entry->value, aside);
    }
    db_put_member_deadlines(db, key, entry, deadlines);
    if (!keyspace->named || value_count(&aside->members) == 0) {
        db_forget_hidden(db, key);
    }
}

Holding db_copy_with_hidden(const Db *db, Slice key, const Entry *entry) {
    Holding copy = db_holding(db, key, entry);
    copy.value = value_copy(&copy.value);
    if (entry->has_member_deadlines) {
        copy.member_deadlines = value_copy(&copy.member_deadlines);
    }
    deadlines_copy_back(&copy.member_deadlines, SIZE_MAX, &copy.value, hidden_of(db, key));
    return copy;
}

void db_note_local_deadline(Db *db, Slice key, int64_t deadline) {
    Shelf *local = &db->contents.local;
    shelf_set_deadline(local, shelf_put(local, key), deadline);
}

size_t db_reap_local(Db *db, Handle note, int64_t now) {
    (void)now;
    Shelf *local = &db->contents.local;
    Slice key = shelf_name(local, note);
    if (lock_is_held(db_lock_on(db, key))) {
        return 0;
    }
    Handle handle = dict_find(&db->contents.keys.entries, key);
    if (handle != NO_HANDLE &&
        entry_deadline(entry_at(db, handle)) == entry_deadline(shelf_entry(local, note))) {
        db_expire(db, handle);
    }
    shelf_remove(local, note);
    return 1;
}

/* One member comes back. A key that a job is reading is left until its last lock goes. */
void db_stop_hiding(Db *db, Slice key) {
    Aside *aside = hidden_of(db, key);
    if (aside && !keyspace_keeps_expired(db->keyspace) && !lock_is_held(db_lock_on(db, key))) {
        Entry *entry = shelf_get(&db->contents.keys, key);
        Deadlines deadlines = db_member_deadlines(db, key, entry);
        deadlines_move_back_last(&deadlines, value_count(&aside->members) > 0, &entry->value,
                                 aside);
        db_put_member_deadlines(db, key, entry, deadlines);
    }
}

static void stop_hiding(Keyspace *keyspace) {
    for (Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        const Dict *hidden = &db->contents.hidden;
        for (Handle position = 0, handle; arena_walk(&hidden->arena, &position, &handle, 1) > 0;) {
            db_stop_hiding(db, dict_key(hidden, handle));
        }
    }
}

size_t db_reap_hidden(Db *db, Slice key, size_t max, MemberSink *removed) {
    Aside *aside = hidden_of(db, key);
    size_t all = aside ? value_count(&aside->members) : 0;
    size_t count = max < all ? max : all;
    if (count > 0) {
        deadlines_reap(&aside->deadlines, count, &aside->members, removed);
    }
    if (count == all) {
        db_forget_hidden(db, key);
    }
    return count;
}

void keyspace_be_replica(Keyspace *keyspace, bool on) {
    bool is_promoted = keyspace->is_replica && !on;
    keyspace->is_replica = on;
    for (size_t i = 0; is_promoted && i < keyspace->db_count; i++) {
        shelf_release(&keyspace->dbs[i].contents.local);
    }
    if (is_promoted) {
        stop_hiding(keyspace);
    }
}

void keyspace_pause(Keyspace *keyspace, bool on) {
    bool resumes = keyspace->is_paused && !on;
    keyspace->is_paused = on;
    if (resumes) {
        stop_hiding(keyspace);
    }
}
