/* The databases: keys, their deadlines, and the feed that tells observers of each change. Times
 * are milliseconds since the epoch, and always an argument. */
#pragma once

#include "venn/base/executor.h"
#include "venn/base/random.h"
#include "venn/keyspace/events.h"
#include "venn/values/deadlines.h"

typedef struct Keyspace Keyspace;
typedef struct Db Db;

/* Valid until its key is deleted or given a deadline, its database is flushed, or keyspace_maintain
 * runs. It is changed only through write.h. */
typedef struct {
    Value value;
    uint32_t usage : 30; /* see eviction.h */
    bool has_member_deadlines : 1;
    bool has_deadline : 1;
    char stamp[]; /* a Stamp, for which only a key that has had a deadline is sure to have room */
} Entry;

enum { USAGE_MAX = (1 << 30) - 1 };

/* A deadline, and below it a ticket that tells it from others of the same millisecond. One that is
 * too far off to leave room for that is negated instead. */
typedef int64_t Stamp;
enum { STAMP_TICKET_BITS = 11 };

/* The last millisecond of its life, or NO_DEADLINE. */
static inline int64_t entry_deadline(const Entry *entry) {
    if (!entry->has_deadline) {
        return NO_DEADLINE;
    }
    Stamp stamp = (Stamp)bytes_load64(entry->stamp);
    return stamp < 0 ? -stamp : stamp >> STAMP_TICKET_BITS;
}

static inline bool entry_is_expired(const Entry *entry, int64_t now) {
    return entry->has_deadline && entry_deadline(entry) < now;
}

/* All that goes with a key to another name or database. */
typedef struct {
    Value value;
    Deadlines member_deadlines;
    int64_t deadline;
} Holding;

/* For one that no database owns. */
static inline void holding_free(Holding *holding) {
    value_free(&holding->value);
    value_free(&holding->member_deadlines);
}

/* On whose behalf keys are being changed. It belongs to the running command. */
typedef struct {
    KeyEvent cause;     /* the name of its changes in keyspace notifications */
    uint64_t client_id; /* 0 for the server itself */
    uint64_t changes;   /* that it has made, which leaves out expiry */
} Author;

typedef struct KeyObserver KeyObserver;

/* An observer only takes note: it is called in the middle of a change. Any callback may be NULL. */
struct KeyObserver {
    Link link; /* the keyspace's */
    /* `client_id` is 0 for what the server does of its own accord, such as expiry. */
    void (*key_changed)(KeyObserver *observer, Db *db, Slice key, uint64_t client_id);
    /* All of `db` is about to give way to the keys of `successor`, or to none if that is NULL. */
    void (*db_replaced)(KeyObserver *observer, Db *db, Db *successor, int64_t now);
    /* Told only of the classes that keyspace_follow_events names. */
    void (*key_event)(KeyObserver *observer, Db *db, Slice key, KeyEvent event);
};

typedef struct {
    uint64_t deadlines_set; /* of keys and of members */
    uint64_t expired;
    uint64_t expired_members;
    uint64_t evicted;
    uint64_t freed_lazily; /* values that a worker has freed */
    size_t freeing;        /* values that wait for that */
} KeyspaceStats;

/* Big values are freed through `executor`, whose tasks must finish before keyspace_free.
 * If that is NULL, they are freed at once. */
Keyspace *keyspace_new(size_t db_count, Executor *executor);
void keyspace_free(Keyspace *keyspace);
void keyspace_observe(Keyspace *keyspace, KeyObserver *observer);
/* The keyspace reads `classes` as it needs them. Until this call there are none. */
void keyspace_follow_events(Keyspace *keyspace, const unsigned *classes);
/* Changes are `author`'s until the next call. Returns the one before, to be put back. */
Author *keyspace_set_author(Keyspace *keyspace, Author *author);
/* For a look in the middle of a command. While this is on, a key past its deadline is not found but
 * stays, and its members are left as they are. */
void keyspace_hold_still(Keyspace *keyspace, bool hold);
size_t keyspace_db_count(const Keyspace *keyspace);
size_t keyspace_key_count(const Keyspace *keyspace);
Db *keyspace_db(const Keyspace *keyspace, size_t index);
KeyspaceStats *keyspace_stats(Keyspace *keyspace);

/* Whether the data was first loaded from Valkey, which decides the form in which it is handed back.
 * Snapshots keep this, and a flush leaves it. */
bool keyspace_is_from_valkey(const Keyspace *keyspace);
void keyspace_set_from_valkey(Keyspace *keyspace, bool is_from_valkey);

/* Exchanges all keys, where they came from and the claims to slots with another keyspace of as many
 * databases. Nothing is locked. If one indexes slots, the other has done so for any keys it has. */
void keyspace_swap(Keyspace *keyspace, Keyspace *other, int64_t now);
/* As keyspace_free for `other`, but leaves big work to this one's executor. */
void keyspace_dispose_other(Keyspace *keyspace, Keyspace *other);
/* Frees a value that no key holds, on a worker if it is big. */
void keyspace_dispose(Keyspace *keyspace, Value value);

/* One short step of upkeep, never called within a command: reaps due keys and members in deadline
 * order if `reap`, evicts, and compacts. Returns whether more is due. */
bool keyspace_maintain(Keyspace *keyspace, int64_t now, bool reap);

size_t db_index(const Db *db);
/* Both count expired keys that are not yet reaped. */
size_t db_count(const Db *db);
size_t db_deadline_count(const Db *db);
/* The keys that have expired and are not yet reaped. */
size_t db_due_count(const Db *db, int64_t now);
/* On a replica, the keys that its own clients have given a deadline. */
size_t db_local_deadline_count(const Db *db);
/* The mean time left to the keys that have a deadline, from an evenly spaced sample. */
int64_t db_average_ttl(const Db *db, int64_t now);
/* Bytes that the keys and their indexes take, without the values. */
size_t db_memory(const Db *db);
/* The part of that which serves deadlines. */
size_t db_deadline_memory(const Db *db);
/* Whether `count` more keys stay within the size limit of one database. */
bool db_has_room(const Db *db, size_t count);

/* NULL when the key is absent or expired. What has expired of it is reaped, unless it is locked. */
const Entry *db_find(Db *db, Slice key, int64_t now);
/* The entry as it is stored, expired or not. */
const Entry *db_peek(const Db *db, Slice key);
/* Copies of the handles, which the database goes on owning. */
Holding db_holding(const Db *db, Slice key, const Entry *entry);

/* The key's bytes are valid as long as the entry is. A visitor changes no key. */
typedef void KeyVisitor(void *context, Slice key, const Entry *entry);

/* Both pass over expired keys. A scan looks at `count` keys and returns the next cursor, 0 at
 * the end. */
void db_each(const Db *db, int64_t now, KeyVisitor *visit, void *context);
uint64_t db_scan(const Db *db, uint64_t cursor, size_t count, int64_t now, KeyVisitor *visit,
                 void *context);

typedef enum { DRAW_NONE, DRAW_FOUND, DRAW_AGAIN } KeyDraw;

/* Uniform over the live keys. It reaps those that it draws whose members have all expired, and
 * after a short step of that gives DRAW_AGAIN. */
KeyDraw db_random_key(Db *db, int64_t now, Random *random, Slice *key);

/* The key of a request that is about to run. */
typedef struct {
    Slice name; /* `data` is NULL if it has none */
    bool sets_deadline;
} ComingKey;

enum { COMING_KEYS_MAX = 32 };

/* Starts loading the keys' entries, and sets each lookup's value to what its key most likely holds.
 * That is good for prefetching only. */
void db_prefetch(Db *db, const ComingKey *keys, size_t count, ValueLookup *lookups);
/* Called before each of those requests in turn, it spares their lookups the search. Nothing but
 * time is lost if the calls get out of step. */
void db_expect_next(Db *db);
