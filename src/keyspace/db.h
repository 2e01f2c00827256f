#pragma once

#include "venn/containers/dict.h"
#include "venn/containers/skiplist.h"
#include "venn/keyspace/effects.h"
#include "venn/keyspace/pins.h"

/* What SWAPDB exchanges and FLUSHDB drops. */
typedef struct {
    Dict keys;          /* name to Entry */
    Skiplist deadlines; /* the keys that have one, scored by it */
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
} Effects;

struct Keyspace {
    Db *dbs;
    size_t db_count;
    size_t next_to_maintain;
    Link observers;
    Executor *executor;
    Effects effects;
    bool ignores_deadlines;
    KeyspaceStats stats;
};

static inline Entry *entry_at(const Db *db, Handle handle) {
    return dict_payload(&db->contents.keys, handle);
}

/* Deletes an expired key unless it is pinned, and returns whether it did. */
bool db_reap(Db *db, Handle handle);

Contents contents_make(void);
void contents_free(Contents *contents);
/* Frees contents that no database holds, on a worker if they are big. */
void contents_dispose(Keyspace *keyspace, Contents *contents);
