#pragma once

#include "shelf.h"
#include "venn/keyspace/claims.h"
#include "venn/keyspace/definitions.h"
#include "venn/keyspace/effects.h"
#include "venn/keyspace/eviction.h"
#include "venn/keyspace/locks.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/keyspace/replica.h"
#include "venn/values/set.h"

/* What SWAPDB exchanges and FLUSHDB drops. */
typedef struct {
    Shelf keys;
    /* The keys whose members have deadlines: those as the value, and the first as the deadline. */
    Shelf timed;
    Shelf views; /* see definitions.c */
    /* On a replica. */
    Dict hidden; /* a key to its Aside */
    Shelf local; /* the deadlines that its own clients have given to keys */
} Contents;

struct Db {
    Contents contents;
    Dict locks; /* name to KeyLock */
    Keyspace *keyspace;
    size_t index;
    Link censuses;
    Shelf returning; /* the sets on their way to integer runs, and when each takes its next step */
};

typedef struct {
    bool recorded;
    Reply bytes;
    const Db *db;        /* that it has selected */
    bool in_transaction; /* it has a MULTI and no EXEC yet */
    size_t group_start;  /* the bytes that were pending before that MULTI */
} EffectStream;

typedef struct {
    EffectStream streams[EFFECT_READERS];
    size_t group_depth;
} Effects;

struct Keyspace {
    Db *dbs;
    size_t db_count;
    size_t next_to_maintain;
    Link observers;
    Follower *follower;
    DefinitionKeeper *keeper;
    Executor *executor;
    Effects effects;
    const unsigned *event_classes;
    Author *author;
    Author nobody; /* between commands */
    bool ignores_deadlines;
    bool holds_still;
    bool is_paused;
    bool is_replica;
    bool is_from_valkey;
    bool indexes_slots;
    Claims *claims;     /* or NULL */
    const Slice *named; /* see keyspace_expect_members */
    size_t named_count;
    int64_t no_member_due_until; /* no member's deadline is earlier */
    const MemoryLimit *limit;
    size_t memory_when_empty;
    size_t flushes_under_way;
    Random random; /* for eviction and frequencies */
    KeyspaceStats stats;
};

static inline Entry *entry_at(const Db *db, Handle handle) {
    return shelf_entry(&db->contents.keys, handle);
}

static inline Slice key_at(const Db *db, Handle handle) {
    return shelf_name(&db->contents.keys, handle);
}

#define EVENT_DELETED ((KeyEvent){EVENTS_GENERIC, "del"})

/* Entries are const only to keep other layers to the door. */
static inline Entry *entry_writable(const Entry *entry) {
    return (Entry *)entry;
}

static inline void db_note_touched(Db *db, Slice key, Touched touched) {
    Follower *follower = db->keyspace->follower;
    if (follower) {
        follower->touch(follower, db, key, &touched);
    }
}

/* Follows a change that may have left a set's table with integers alone. */
static inline void db_note_layout(Db *db, Slice key, const Value *value) {
    if (set_may_return(value)) {
        Handle note = shelf_put(&db->returning, key);
        if (!shelf_entry(&db->returning, note)->has_deadline) {
            shelf_set_deadline(&db->returning, note, 1);
        }
    }
}

/* Tells the observers of a change by the server itself, and counts no change by a command. */
void db_announce(Db *db, Slice key);
/* Deletes a key of the server's own accord, as a recorded write. It is not locked. */
void db_discard(Db *db, Handle handle, KeyEvent event);
void db_expire(Db *db, Handle handle);
/* The same if that is allowed now. Returns whether it was. */
bool db_reap(Db *db, Handle handle);

/* How many of a key's due members one step takes. */
enum { REAP_STEP_MEMBERS = 128 };

typedef enum { REAPED_ALL_DUE, REAPED_SOME, REAPED_KEY, REAPED_NONE_FOR_LOCK } Reaping;

/* Removes up to `max` due members from a key that has member deadlines, or the key if all are due.
 * A long member, or one of a big key, counts as several. A replica hides them instead. */
Reaping db_reap_members(Db *db, Handle handle, int64_t now, size_t max);
/* Whether the key has member deadlines, and every member is due. */
bool db_members_are_all_due(const Db *db, Handle handle, int64_t now);
/* Hands a key's member deadlines to the caller, and leaves it with none. */
Deadlines db_take_member_deadlines(Db *db, Slice key, const Entry *entry);
/* Raises `no_member_due_until` as far as it can go. */
void keyspace_review_member_deadlines(Keyspace *keyspace);

/* Whether a listing shows the key. */
static inline bool db_is_alive(const Db *db, Handle handle, int64_t now) {
    const Entry *entry = entry_at(db, handle);
    return !entry_is_expired(entry, now) &&
           !(entry->has_member_deadlines && db_members_are_all_due(db, handle, now));
}

/* From census.c. */
void db_settle_in_censuses(Db *db, Handle handle, bool is_new);
void db_finish_censuses(Db *db);

/* Before a key goes, is overwritten or gets another deadline, and as soon as it is made. */
static inline void db_tell_censuses(Db *db, Handle handle, bool is_new) {
    if (!list_is_empty(&db->censuses)) {
        db_settle_in_censuses(db, handle, is_new);
    }
}

/* From definitions.c. */
static inline bool db_has_views(const Db *db) {
    return dict_count(&db->contents.views.entries) > 0;
}

static inline bool db_is_view(const Db *db, Slice key) {
    return shelf_get(&db->contents.views, key) != NULL;
}

void db_tell_keeper(Db *db, const Slice *key);
/* Returns whether there was one. */
bool db_end_definition(Db *db, Slice key);
/* Returns the deadline that an empty view has kept, and gives it this one. */
int64_t db_swap_view_deadline(Db *db, Slice key, int64_t deadline);
/* For a due entry of `views`. Returns 1 if it has gone. */
size_t db_reap_definition(Db *db, Handle handle, int64_t now);

/* From replica.c. The first is as deadlines_reap. The others do nothing if none is hidden. */
void db_hide_members(Db *db, Slice key, Value *value, Deadlines *deadlines, size_t count);
void db_reveal_members(Db *db, Slice key, Entry *entry);
void db_forget_hidden(Db *db, Slice key);
/* After a promotion: removes up to `max`, as deadlines_reap does. Returns how many. */
size_t db_reap_hidden(Db *db, Slice key, size_t max, MemberSink *removed);
void db_note_local_deadline(Db *db, Slice key, int64_t deadline);
/* For a due entry of `local`. Returns 1 if it has gone. */
size_t db_reap_local(Db *db, Handle note, int64_t now);

/* After the hiding has ended, has the sweep and the lookups find the key due, if it hides any. */
void db_stop_hiding(Db *db, Slice key);

/* Whether nothing may be deleted of the server's own accord. */
static inline bool keyspace_keeps_expired(const Keyspace *keyspace) {
    return keyspace->is_replica || keyspace->is_paused || keyspace->holds_still;
}

static inline bool keyspace_hides_expired(const Keyspace *keyspace) {
    return keyspace->is_replica && !keyspace->ignores_deadlines;
}

Contents contents_make(void);
void contents_free(Contents *contents);
/* Frees contents that no database holds, on a worker if they are big. */
void contents_dispose(Keyspace *keyspace, Contents *contents);
