/* Single keys: finding, changing and announcing them. */
#include "db.h"

#include <assert.h>

static void announce(Db *db, Slice key, uint64_t client_id) {
    Link *observers = &db->keyspace->observers;
    for (Link *link = observers->next; link != observers; link = link->next) {
        KeyObserver *observer = CONTAINER_OF(link, KeyObserver, link);
        if (observer->key_changed) {
            observer->key_changed(observer, db, key, client_id);
        }
    }
}

void db_announce(Db *db, Slice key) {
    announce(db, key, 0);
}

bool db_reports(const Db *db, unsigned kind) {
    return kind & *db->keyspace->event_classes;
}

void db_report(Db *db, Slice key, KeyEvent event) {
    if (!db_reports(db, event.kind)) {
        return;
    }
    Link *observers = &db->keyspace->observers;
    for (Link *link = observers->next; link != observers; link = link->next) {
        KeyObserver *observer = CONTAINER_OF(link, KeyObserver, link);
        if (observer->key_event) {
            observer->key_event(observer, db, key, event);
        }
    }
}

#define EVENT_EXPIRED ((KeyEvent){EVENTS_EXPIRED, "expired"})
#define EVENT_NEW ((KeyEvent){EVENTS_NEW, "new"})

static void announce_change(Db *db, Slice key, KeyEvent event) {
    db->keyspace->author->changes++;
    announce(db, key, db->keyspace->author->client_id);
    db_report(db, key, event);
}

static Holding detach(Db *db, Handle handle) {
    db_tell_censuses(db, handle, false);
    Entry *entry = entry_at(db, handle);
    Holding holding = {.deadline = entry_deadline(entry)};
    db_note_touched(db, key_at(db, handle), touched_within(&entry->value));
    holding.member_deadlines = db_take_member_deadlines(db, key_at(db, handle), entry);
    db_forget_hidden(db, key_at(db, handle));
    holding.value = shelf_remove(&db->contents.keys, handle);
    return holding;
}

static void drop(Db *db, Handle handle) {
    Holding holding = detach(db, handle);
    keyspace_dispose(db->keyspace, holding.value);
    keyspace_dispose(db->keyspace, holding.member_deadlines);
}

static inline void end_any_view(Db *db, Slice key) {
    if (db_has_views(db)) {
        db_end_definition(db, key);
    }
}

void db_discard(Db *db, Handle handle, KeyEvent event) {
    effects_record_command(db, (Slice[]){SLICE("DEL"), key_at(db, handle)}, 2);
    db_announce(db, key_at(db, handle));
    db_report(db, key_at(db, handle), event);
    end_any_view(db, key_at(db, handle));
    drop(db, handle);
}

void db_expire(Db *db, Handle handle) {
    db_discard(db, handle, EVENT_EXPIRED);
    db->keyspace->stats.expired++;
}

bool db_reap(Db *db, Handle handle) {
    if (keyspace_keeps_expired(db->keyspace) || lock_is_held(db_lock_on(db, key_at(db, handle)))) {
        return false;
    }
    db_expire(db, handle);
    return true;
}

static Handle find_live(Db *db, Slice key, int64_t now) {
    Handle handle = shelf_find(&db->contents.keys, key);
    if (handle == NO_HANDLE) {
        return NO_HANDLE;
    }
    Entry *entry = entry_at(db, handle);
    if (db->keyspace->ignores_deadlines) {
        db_reveal_members(db, key, entry);
        return handle;
    }
    if (entry_is_expired(entry, now)) {
        db_reap(db, handle);
        return NO_HANDLE;
    }
    if (entry->has_member_deadlines && db_reap_members(db, handle, now, SIZE_MAX) == REAPED_KEY) {
        return NO_HANDLE;
    }
    return handle;
}

const Entry *db_find(Db *db, Slice key, int64_t now) {
    Handle handle = find_live(db, key, now);
    return handle == NO_HANDLE ? NULL : entry_at(db, handle);
}

const Entry *db_peek(const Db *db, Slice key) {
    return shelf_get(&db->contents.keys, key);
}

Holding db_holding(const Db *db, Slice key, const Entry *entry) {
    return (Holding){entry->value, db_member_deadlines(db, key, entry), entry_deadline(entry)};
}

void db_report_overwriting(Db *db, Slice key, ValueType old_type, ValueType type) {
    db_report(db, key, (KeyEvent){EVENTS_OVERWRITTEN, "overwritten"});
    if (old_type != type) {
        db_report(db, key, (KeyEvent){EVENTS_TYPE_CHANGED, "type_changed"});
    }
}

/* `old` is what the key has held, live or not, if anything. */
static void report_arrival(Db *db, Slice key, const Entry *old, ValueType type, int64_t now) {
    if (old && !entry_is_expired(old, now)) {
        db_report_overwriting(db, key, old->value.type, type);
        return;
    }
    if (old) {
        db_report(db, key, EVENT_EXPIRED);
    }
    db_report(db, key, EVENT_NEW);
}

/* A local write may have taken a hidden key for absent, which its log must then say. */
static void overwrite_on_replica(Db *db, Handle handle, int64_t now) {
    if (keyspace_hides_expired(db->keyspace) &&
        (entry_is_expired(entry_at(db, handle), now) || db_members_are_all_due(db, handle, now))) {
        effects_record_command(db, (Slice[]){SLICE("DEL"), key_at(db, handle)}, 2);
    }
}

/* Sets a key's deadline and tells no observer. Returns where the key is then. `key` does not point
 * into the shelf. */
static Handle file_deadline(Db *db, Slice key, Handle handle, int64_t deadline) {
    Shelf *keys = &db->contents.keys;
    db_tell_censuses(db, handle, false);
    if (deadline != NO_DEADLINE && arena_is_short(&keys->entries.arena, handle)) {
        handle = shelf_widen(keys, handle, key);
        db_tell_censuses(db, handle, true);
    }
    shelf_set_deadline(keys, handle, deadline);
    return handle;
}

/* Only its first members give a view a key again. Returns where the key is then. */
static __attribute__((noinline)) Handle put_among_views(Db *db, Slice key, Handle handle,
                                                        bool is_new) {
    ValueType type = entry_at(db, handle)->value.type;
    if (is_new && (type == TYPE_SET || type == TYPE_ZSET)) {
        return file_deadline(db, key, handle, db_swap_view_deadline(db, key, NO_DEADLINE));
    }
    db_end_definition(db, key);
    return handle;
}

/* For a value that is giving way to another. */
static inline void end_member_deadlines(Db *db, Slice key, const Entry *entry) {
    if (dict_count(&db->contents.hidden) > 0) {
        db_forget_hidden(db, key);
    }
    if (entry->has_member_deadlines) {
        keyspace_dispose(db->keyspace, db_take_member_deadlines(db, key, entry));
    }
}

static inline const Entry *put(Db *db, Slice key, Value value, int64_t now, bool is_heard) {
    bool added;
    Handle handle = shelf_put_short(&db->contents.keys, key, &added);
    db_tell_censuses(db, handle, added);
    Entry *entry = entry_at(db, handle);
    if (is_heard) {
        report_arrival(db, key, added ? NULL : entry, value.type, now);
    }
    if (added) {
        *entry = (Entry){.value = value};
        db_set_usage(db, entry, (Usage){0}, now);
        if (db->keyspace->indexes_slots) {
            shelf_index_slot(&db->contents.keys, handle);
        }
    } else {
        if (db->keyspace->is_replica) {
            overwrite_on_replica(db, handle, now);
        }
        end_member_deadlines(db, key, entry);
        db->keyspace->stats.expired += entry_is_expired(entry, now);
        shelf_set_deadline(&db->contents.keys, handle, NO_DEADLINE);
        db_note_touched(db, key, touched_within(&entry->value));
        keyspace_dispose(db->keyspace, entry->value);
        entry->value = value;
        db_touch(db, entry, now, true);
    }
    db_note_touched(db, key, touched_within(&entry->value));
    if (db_has_views(db)) {
        entry = entry_at(db, put_among_views(db, key, handle, added));
    }
    db_note_layout(db, key, &value);
    /* The change that fills an empty collection reports the cause. */
    announce_change(
        db, key, is_heard && !value_is_spent(&value) ? db->keyspace->author->cause : (KeyEvent){0});
    return entry;
}

const Entry *db_put(Db *db, Slice key, Value value, int64_t now) {
    return put(db, key, value, now, *db->keyspace->event_classes != 0);
}

/* Returns the entry, which may have moved. */
static const Entry *move_deadline(Db *db, Slice key, const Entry *entry, int64_t deadline) {
    if (deadline == entry_deadline(entry)) {
        return entry;
    }
    Handle handle = file_deadline(db, key, shelf_find(&db->contents.keys, key), deadline);
    db->keyspace->stats.deadlines_set += deadline != NO_DEADLINE;
    if (keyspace_hides_expired(db->keyspace) && deadline != NO_DEADLINE) {
        db_note_local_deadline(db, key, deadline);
    }
    return entry_at(db, handle);
}

/* The events are in Redis's order, in which a key that is displaced is both new and overwritten. */
const Entry *db_install_from(Db *db, Slice key, Holding holding, int64_t now, Departure from) {
    const Entry *old = *db->keyspace->event_classes != 0 ? db_peek(db, key) : NULL;
    ValueType old_type = old && !entry_is_expired(old, now) ? old->value.type : TYPE_NONE;
    if (old && old_type == TYPE_NONE) {
        db_report(db, key, EVENT_EXPIRED);
    }
    const Entry *entry = put(db, key, holding.value, now, false);
    db_put_member_deadlines(db, key, entry, holding.member_deadlines);
    entry = move_deadline(db, key, entry, holding.deadline);
    db_report(db, key, EVENT_NEW);
    if (from.db) {
        db_report(from.db, from.key, from.event);
    }
    db_report(db, key, db->keyspace->author->cause);
    if (old_type != TYPE_NONE) {
        db_report_overwriting(db, key, old_type, holding.value.type);
    }
    return entry;
}

const Entry *db_install(Db *db, Slice key, Holding holding, int64_t now) {
    return db_install_from(db, key, holding, now, (Departure){0});
}

static void swap_value(Db *db, Slice key, const Entry *entry, Value value) {
    keyspace_dispose(db->keyspace, entry->value);
    entry_writable(entry)->value = value;
    announce_change(db, key, db->keyspace->author->cause);
}

void db_replace(Db *db, Slice key, const Entry *entry, Value value) {
    end_member_deadlines(db, key, entry);
    db_note_touched(db, key, touched_within(&entry->value));
    db_note_touched(db, key, touched_within(&value));
    swap_value(db, key, entry, value);
}

/* A lookup could bring hidden members back, into the layout that is about to go. */
void db_replace_layout(Db *db, Slice key, Value value) {
    swap_value(db, key, db_peek(db, key), value);
}

void db_exhaust(Db *db, Slice key) {
    announce_change(db, key, db->keyspace->author->cause);
    db_report(db, key, EVENT_DELETED);
    Handle handle = shelf_find(&db->contents.keys, key);
    if (db_has_views(db)) {
        db_swap_view_deadline(db, key, entry_deadline(entry_at(db, handle)));
    }
    drop(db, handle);
}

Value *db_edit(Db *db, Slice key, const Entry *entry, Touched touched) {
    assert(dict_count(&db->locks) == 0 || !lock_is_held(db_lock_on(db, key)));
    db_note_touched(db, key, touched);
    return &entry_writable(entry)->value;
}

void db_modified(Db *db, Slice key, const Entry *entry) {
    if (value_is_spent(&entry->value)) {
        db_exhaust(db, key);
    } else {
        db_note_layout(db, key, &entry->value);
        announce_change(db, key, db->keyspace->author->cause);
    }
}

void db_amended(Db *db, Slice key) {
    db->keyspace->author->changes++;
    db_report(db, key, db->keyspace->author->cause);
}

const Entry *db_set_deadline(Db *db, Slice key, const Entry *entry, int64_t deadline) {
    entry = move_deadline(db, key, entry, deadline);
    announce_change(db, key,
                    (KeyEvent){EVENTS_GENERIC, deadline == NO_DEADLINE ? "persist" : "expire"});
    return entry;
}

bool db_delete(Db *db, Slice key, int64_t now) {
    Handle handle = find_live(db, key, now);
    if (handle != NO_HANDLE) {
        announce_change(db, key, EVENT_DELETED);
        drop(db, handle);
    }
    if (db_has_views(db) && db_end_definition(db, key) && handle == NO_HANDLE) {
        db->keyspace->author->changes++;
    }
    return handle != NO_HANDLE;
}

Holding db_take(Db *db, Slice key) {
    announce_change(db, key, (KeyEvent){0});
    end_any_view(db, key);
    return detach(db, shelf_find(&db->contents.keys, key));
}
