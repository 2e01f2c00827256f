/* The one door through which keys are changed. Lookups give entries that cannot be written to.
 *
 * A change in place opens the door with db_edit, which says what members it may touch, and ends
 * with db_modified if anything has changed. The other calls are a whole change each. Every change
 * reaches the observers, and the follower if there is one. */
#pragma once

#include "venn/keyspace/keyspace.h"

/* The members of a key that a change may add, remove or give another score. Too many do no harm. */
typedef struct {
    enum { TOUCHED_LISTED, TOUCHED_WITHIN, TOUCHED_ANY } kind;
    const Slice *listed; /* `count` of them, each `stride` after the last */
    size_t count;
    size_t stride;
    const Value *within; /* all the members of this */
} Touched;

#define ANY_MEMBER ((Touched){.kind = TOUCHED_ANY})
/* Also for a type whose members have no names. */
#define NO_MEMBER ((Touched){.kind = TOUCHED_LISTED})

static inline Touched touched_listed(const Slice *members, size_t count, size_t stride) {
    return (Touched){TOUCHED_LISTED, members, count, stride, NULL};
}

static inline Touched touched_within(const Value *value) {
    return (Touched){TOUCHED_WITHIN, .within = value};
}

typedef struct Follower Follower;

/* Whoever keeps results up to date with their sources. Like an observer, it only takes note. */
struct Follower {
    /* May be called before the change or after it. A value that comes or goes touches all its
     * members. */
    void (*touch)(Follower *follower, Db *db, Slice key, const Touched *touched);
    bool (*follows)(Follower *follower, const Db *db, Slice key);
};

/* NULL while nothing is followed, and then a write pays nothing for it. */
void keyspace_set_follower(Keyspace *keyspace, Follower *follower);
/* Whether it is worth finding out which members a change touches. Otherwise ANY_MEMBER will do. */
bool db_is_followed(const Db *db, Slice key);

/* The key's value, to be changed in place. No job is reading it. */
Value *db_edit(Db *db, Slice key, const Entry *entry, Touched touched);
/* Follows such a change. A collection that is now empty is deleted. */
void db_modified(Db *db, Slice key, const Entry *entry);
/* Follows one that no watcher or blocked client is to hear of. */
void db_amended(Db *db, Slice key);

/* Takes `value`, which is no empty collection unless db_modified follows. Any old value and
 * deadlines go. */
const Entry *db_put(Db *db, Slice key, Value value, int64_t now);
/* The same for a value with its deadlines. */
const Entry *db_install(Db *db, Slice key, Holding holding, int64_t now);

/* Where db_take has taken a holding from, and the event that says so. */
typedef struct {
    Db *db;
    Slice key;
    KeyEvent event;
} Departure;

const Entry *db_install_from(Db *db, Slice key, Holding holding, int64_t now, Departure from);
/* Replaces the value, whose members' deadlines go with it, and keeps the key's deadline. */
void db_replace(Db *db, Slice key, const Entry *entry, Value value);
/* Puts in another layout of the same members, which a job has made: the key is there. */
void db_replace_layout(Db *db, Slice key, Value value);
/* Stands for the removal of all the members of a key that exists. */
void db_exhaust(Db *db, Slice key);
/* `deadline` is above 0, or NO_DEADLINE. Returns the entry, which may have moved. */
const Entry *db_set_deadline(Db *db, Slice key, const Entry *entry, int64_t deadline);
/* Returns whether there was a live key. */
bool db_delete(Db *db, Slice key, int64_t now);
/* Deletes a key that exists, and hands what it holds to the caller. It reports no event. */
Holding db_take(Db *db, Slice key);
/* For these two, nothing is locked. */
void db_flush(Db *db, int64_t now);
void db_swap(Db *a, Db *b, int64_t now);

/* Whether events of that class are wanted. */
bool db_reports(const Db *db, unsigned kind);
/* For an event that is no change. */
void db_report(Db *db, Slice key, KeyEvent event);
/* The events of a whole value that takes another's place. db_put and db_install report them. */
void db_report_overwriting(Db *db, Slice key, ValueType old_type, ValueType type);
