/* Member deadlines stand on a shelf of their own, so a key without them has only a clear bit. */
#include "db.h"

Deadlines db_member_deadlines(const Db *db, Slice key, const Entry *entry) {
    if (!entry->has_member_deadlines) {
        return (Deadlines){0};
    }
    return shelf_get(&db->contents.timed, key)->value;
}

Deadlines db_take_member_deadlines(Db *db, Slice key, const Entry *entry) {
    if (!entry->has_member_deadlines) {
        return (Deadlines){0};
    }
    entry_writable(entry)->has_member_deadlines = false;
    Shelf *timed = &db->contents.timed;
    return shelf_remove(timed, dict_find(&timed->entries, key));
}

/* The shelf's entry has no other use for `usage`, so that remembers how many there were. */
static void keep(Db *db, Entry *timed, Deadlines deadlines) {
    size_t count = value_count(&deadlines);
    db->keyspace->stats.deadlines_set += count > timed->usage ? count - timed->usage : 0;
    timed->usage = count & USAGE_MAX;
    timed->value = deadlines;
}

void db_put_member_deadlines(Db *db, Slice key, const Entry *entry, Deadlines deadlines) {
    int64_t first = deadlines_first(&deadlines);
    if (first == NO_DEADLINE) {
        db_take_member_deadlines(db, key, entry); /* an older copy of the same handle */
        keyspace_dispose(db->keyspace, deadlines);
        return;
    }
    Shelf *timed = &db->contents.timed;
    Handle handle = shelf_put(timed, key);
    keep(db, shelf_entry(timed, handle), deadlines);
    shelf_set_deadline(timed, handle, first);
    entry_writable(entry)->has_member_deadlines = true;
    value_note_deadlines(&entry_writable(entry)->value);
    if (first < db->keyspace->no_member_due_until) {
        db->keyspace->no_member_due_until = first;
    }
}

size_t db_clear_member_deadlines(Db *db, Slice key, const Entry *entry, const Slice *members,
                                 size_t count) {
    if (!entry->has_member_deadlines) {
        return 0;
    }
    Deadlines deadlines = db_member_deadlines(db, key, entry);
    size_t cleared = deadlines_clear(&deadlines, members, count);
    if (cleared > 0) {
        db_put_member_deadlines(db, key, entry, deadlines);
    }
    return cleared;
}

/* Reads the shelf only, so a job may be changing the deadlines themselves. */
static int64_t first_member_deadline(const Db *db, Slice key) {
    return entry_deadline(shelf_get(&db->contents.timed, key));
}

int64_t db_next_deadline(const Db *db, Slice key, const Entry *entry) {
    if (!entry->has_member_deadlines) {
        return entry_deadline(entry);
    }
    int64_t first = first_member_deadline(db, key);
    return entry->has_deadline && entry_deadline(entry) < first ? entry_deadline(entry) : first;
}

size_t db_member_deadline_key_count(const Db *db) {
    return dict_count(&db->contents.timed.entries);
}

bool keyspace_may_have_due_members(const Keyspace *keyspace, int64_t now) {
    return keyspace->no_member_due_until < now && !keyspace->ignores_deadlines;
}

void keyspace_review_member_deadlines(Keyspace *keyspace) {
    keyspace->no_member_due_until = INT64_MAX;
    for (size_t i = 0; i < keyspace->db_count; i++) {
        const Skiplist *deadlines = &keyspace->dbs[i].contents.timed.deadlines;
        SkipEntry first;
        if (deadlines->count > 0) {
            skiplist_read(deadlines, 0, 1, &first);
            if ((int64_t)first.score < keyspace->no_member_due_until) {
                keyspace->no_member_due_until = (int64_t)first.score;
            }
        }
    }
}

static bool has_due_members(const Db *db, Handle handle, int64_t now) {
    return entry_at(db, handle)->has_member_deadlines &&
           keyspace_may_have_due_members(db->keyspace, now) &&
           first_member_deadline(db, key_at(db, handle)) < now;
}

bool db_members_are_all_due(const Db *db, Handle handle, int64_t now) {
    if (!has_due_members(db, handle, now)) {
        return false;
    }
    const Entry *entry = entry_at(db, handle);
    Deadlines deadlines = db_member_deadlines(db, key_at(db, handle), entry);
    return deadlines_count_due(&deadlines, now) == value_count(&entry->value);
}

const char *member_removal_command(ValueType type) {
    static const char *const commands[TYPE_COUNT] = {
        [TYPE_SET] = "SREM", [TYPE_ZSET] = "ZREM", [TYPE_HASH] = "HDEL"};
    return commands[type];
}

typedef struct {
    MemberSink sink;
    Db *db;
    const char *command;
    Slice key;
} RemovalRecorder;

static void record_removal(MemberSink *sink, const MemberBatch *batch) {
    const RemovalRecorder *recorder = (RemovalRecorder *)sink;
    Slice argv[2 + MEMBER_BATCH] = {slice_of(recorder->command), recorder->key};
    memcpy(&argv[2], batch->members, batch->count * sizeof(Slice));
    effects_record_command(recorder->db, argv, 2 + batch->count);
    db_note_touched(recorder->db, recorder->key, touched_listed(batch->members, batch->count, 1));
}

static void report_expiry(Db *db, Slice key, const Entry *entry, size_t count) {
    static const KeyEvent events[TYPE_COUNT] = {[TYPE_SET] = {EVENTS_SET, "sexpired"},
                                                [TYPE_ZSET] = {EVENTS_ZSET, "zexpired"},
                                                [TYPE_HASH] = {EVENTS_HASH, "hexpired"}};
    db_report(db, key, events[entry->value.type]);
    db->keyspace->stats.expired_members += count;
}

/* Once half of a big collection has gone, each further removal also moves several records for
 * compaction, and each move is a search that misses the cache. */
static size_t cost_of_reaping_one(const Value *collection) {
    enum { BIG_MEMBERS = 4096, BIG_FACTOR = 4 };
    return value_cost(collection, 1) * (value_count(collection) > BIG_MEMBERS ? BIG_FACTOR : 1);
}

Reaping db_reap_members(Db *db, Handle handle, int64_t now, size_t max) {
    if (!has_due_members(db, handle, now)) {
        return REAPED_ALL_DUE;
    }
    bool hides = keyspace_keeps_expired(db->keyspace);
    Slice key = key_at(db, handle);
    KeyLock lock = db_lock_on(db, key);
    /* A job that began under a pause may have taken the key for absent, and so it stays. */
    bool must_stay = (hides || lock_is_held(lock)) && lock.exclusive == 0;
    if (must_stay && db_members_are_all_due(db, handle, now)) {
        return REAPED_KEY;
    }
    if (db->keyspace->holds_still || lock_is_held(lock)) {
        return REAPED_NONE_FOR_LOCK;
    }
    Entry *entry = entry_at(db, handle);
    Deadlines deadlines = db_member_deadlines(db, key, entry);
    size_t due = deadlines_count_due(&deadlines, now);
    if (due == value_count(&entry->value)) {
        report_expiry(db, key, entry, due);
        db_discard(db, handle, EVENT_DELETED);
        return REAPED_KEY;
    }
    size_t cost = cost_of_reaping_one(&entry->value);
    size_t affordable = max > cost ? max / cost : 1;
    size_t count = affordable < due ? affordable : due;
    if (hides) {
        db_hide_members(db, key, &entry->value, &deadlines, count);
    } else {
        RemovalRecorder recorder = {
            {record_removal}, db, member_removal_command(entry->value.type), key};
        size_t hidden = db_reap_hidden(db, key, affordable, &recorder.sink);
        count = db_hides_members(db, key) ? 0 : count;
        report_expiry(db, key, entry, hidden + count);
        deadlines_reap(&deadlines, count, &entry->value, &recorder.sink);
        db_note_layout(db, key, &entry->value);
    }
    db_put_member_deadlines(db, key, entry, deadlines);
    db_announce(db, key);
    return count < due ? REAPED_SOME : REAPED_ALL_DUE;
}

bool db_reap_some_members(Db *db, Slice key, int64_t now) {
    const Entry *timed = shelf_get(&db->contents.timed, key);
    if (!timed || entry_deadline(timed) >= now) {
        return false;
    }
    Handle handle = dict_find(&db->contents.keys.entries, key);
    return !entry_is_expired(entry_at(db, handle), now) &&
           db_reap_members(db, handle, now, REAP_STEP_MEMBERS) == REAPED_SOME;
}
