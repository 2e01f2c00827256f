#pragma once

#include "shelf.h"
#include "venn/keyspace/effects.h"
#include "venn/keyspace/eviction.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/keyspace/pins.h"

/* What SWAPDB exchanges and FLUSHDB drops. */
typedef struct {
    Shelf keys;
    /* The keys whose members have deadlines: those as the value, and the first as the deadline. */
    Shelf timed;
} Contents;

struct Db {
    Contents contents;
    Dict pins; /* name to Pin */
    Keyspace *keyspace;
    size_t index;
};

typedef struct {
    bool recorded;
    Reply stream;
    const Db *db; /* that the stream has selected */
    size_t group_depth;
    bool in_transaction; /* the stream has a MULTI and no EXEC yet */
    size_t group_start;  /* the bytes that were pending before that MULTI */
} Effects;

struct Keyspace {
    Db *dbs;
    size_t db_count;
    size_t next_to_maintain;
    Link observers;
    Executor *executor;
    Effects effects;
    const unsigned *event_classes;
    KeyEvent cause;
    bool ignores_deadlines;
    bool holds_still;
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

/* Tells the observers, and counts no change by a command. */
void db_announce(Db *db, Slice key);
/* Deletes a key of the server's own accord, as a recorded write. It is not pinned. */
void db_discard(Db *db, Handle handle, KeyEvent event);
/* Deletes an expired key unless it is pinned, and returns whether it did. */
bool db_reap(Db *db, Handle handle);

/* How many of a key's due members one step takes. */
enum { REAP_STEP_MEMBERS = 128 };

typedef enum { REAPED_ALL_DUE, REAPED_SOME, REAPED_KEY, REAPED_NONE_FOR_PIN } Reaping;

/* Removes up to `max` due members, of which a long one counts as several, from a key that has
 * member deadlines, or the key if all are due. */
Reaping db_reap_members(Db *db, Handle handle, int64_t now, size_t max);
/* Whether the key has member deadlines, and every member is due. */
bool db_members_are_all_due(const Db *db, Handle handle, int64_t now);
/* Hands a key's member deadlines to the caller, and leaves it with none. */
Deadlines db_take_member_deadlines(Db *db, Slice key, Entry *entry);
/* Raises `no_member_due_until` as far as it can go. */
void keyspace_review_member_deadlines(Keyspace *keyspace);

Contents contents_make(void);
void contents_free(Contents *contents);
/* Frees contents that no database holds, on a worker if they are big. */
void contents_dispose(Keyspace *keyspace, Contents *contents);
