#include "db.h"

bool keyspace_is_replica(const Keyspace *keyspace) {
    return keyspace->is_replica;
}

void keyspace_expect_removal(Keyspace *keyspace, const Slice *members, size_t count) {
    keyspace->removal = members;
    keyspace->removal_count = count;
}

static Aside *hidden_of(const Db *db, Slice key) {
    const Dict *hidden = &db->contents.hidden;
    return dict_count(hidden) > 0 ? dict_get(hidden, key) : NULL;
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

/* The one more that comes back with a removal keeps it from emptying the key too early. */
void db_reveal_members(Db *db, Slice key, Entry *entry) {
    Aside *aside = hidden_of(db, key);
    if (!aside) {
        return;
    }
    const Keyspace *keyspace = db->keyspace;
    Deadlines deadlines = db_member_deadlines(db, key, entry);
    if (keyspace->removal) {
        deadlines_move_back(&deadlines, keyspace->removal, keyspace->removal_count, &entry->value,
                            aside);
    } else {
        deadlines_copy_back(&deadlines, SIZE_MAX, &entry->value, aside);
    }
    db_put_member_deadlines(db, key, entry, deadlines);
    if (!keyspace->removal || value_count(&aside->members) == 0) {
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
    if (pin_is_held(db_pin(db, key))) {
        return 0;
    }
    Handle handle = dict_find(&db->contents.keys.entries, key);
    if (handle != NO_HANDLE &&
        entry_at(db, handle)->deadline == shelf_entry(local, note)->deadline) {
        db_expire(db, handle);
    }
    shelf_remove(local, note);
    return 1;
}

/* Each removal may move the other records, so a walk that has ended starts again. */
static void stop_hiding(Db *db) {
    Dict *hidden = &db->contents.hidden;
    for (Handle position = 0, handle; dict_count(hidden) > 0;) {
        if (arena_walk(&hidden->arena, &position, &handle, 1) == 0) {
            position = 0;
            continue;
        }
        Handle owner = dict_find(&db->contents.keys.entries, dict_key(hidden, handle));
        db_reveal_members(db, key_at(db, owner), entry_at(db, owner));
    }
    shelf_release(&db->contents.local);
}

void keyspace_be_replica(Keyspace *keyspace, bool on) {
    for (size_t i = 0; keyspace->is_replica && !on && i < keyspace->db_count; i++) {
        stop_hiding(&keyspace->dbs[i]);
    }
    keyspace->is_replica = on;
}
