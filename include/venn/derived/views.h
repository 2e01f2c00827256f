/* Live views: results that stay attached to their sources.
 *
 * There is one for each definition in the keyspace. A new one has a lost trail, and so is built
 * before anyone reads it. That is how a view is checked after a load, a swap or a promotion. Later
 * changes are patched, and recorded as plain writes, so a replica or a replay computes nothing.
 * The engine decides when: see engine/view_upkeep.h and engine/views/gate.h. */
#pragma once

#include "venn/derived/trail.h"
#include "venn/keyspace/definitions.h"
#include "venn/keyspace/effects.h"

enum {
    VIEW_SOURCES_MAX = 1000,
    VIEW_READERS_MAX = 1000, /* the views that read one key */
    VIEW_CHAIN_MAX = 16,
};

typedef struct Views Views;

typedef struct {
    Trail trail;
    Views *views;
    Link link;
    Link queue_link; /* on one of the queues while it is behind */
    Slice *words;
    size_t word_count;
    Formula *formula;     /* NULL until it is first built */
    uint64_t serial;      /* changes whenever it is built */
    uint64_t visit;       /* for walks that are to meet it once */
    size_t height;        /* likewise */
    uint64_t fell_behind; /* when it last did, in the count of Views.falls */
    Link readers;         /* the engine's queue of those who wait for it */
    uint64_t rebuilding;  /* the serial for which that has been set going, or 0 */
    /* See engine/view_outdated.h. */
    bool is_told_outdated;     /* on a primary */
    int64_t outdated_since_us; /* on a replica; 0 if it is not */
} View;

typedef struct {
    void *context;
    /* Sets where the sources stand among the words. False if Venn cannot keep such a view. */
    bool (*find_sources)(void *context, Definition definition, size_t *first, size_t *count);
    /* Empties `readers` of a view that has been built, or is about to end. */
    void (*release_readers)(void *context, View *view);
    const size_t *job_threshold;
} ViewHooks;

struct Views {
    DefinitionKeeper keeper;
    Trails *trails;
    Names names;
    Link all;
    Link news;  /* those that have just fallen behind, or been built after replicas heard so */
    Link later; /* those that could not catch up at once */
    uint64_t last_serial;
    uint64_t last_visit;
    uint64_t falls;
    bool may_be_outdated; /* any of them */
    ViewHooks hooks;
};

/* It must not move afterwards. */
void views_init(Views *views, Trails *trails, ViewHooks hooks);
void views_release(Views *views);

/* NULL for any other name. */
static inline View *views_find(const Views *views, const Db *db, Slice key) {
    return names_find(&views->names, db, key);
}

static inline Slice view_key(const View *view) {
    return view->words[1];
}

static inline bool view_is_behind(const View *view) {
    return view->trail.is_lost || view->trail.pending > 0;
}

typedef void ViewVisitor(void *context, View *view);

/* Visits the views that read a key, unless `visit` is NULL. Returns how many there are. */
size_t views_each_reader(const Views *views, const Db *db, Slice key, ViewVisitor *visit,
                         void *context);

/* NULL, or the error for giving `key` these sources. */
const char *views_objection(Views *views, const Db *db, Slice key, const Slice *sources,
                            size_t count);

/* Its key has just been made right. Takes the formula. */
void view_mark_built(View *view, Formula *formula);

/* Patches the key for the next few members of a trail that is not lost, and records that. False,
 * with nothing done, if a job has the key or is changing a source. */
bool view_patch(View *view, const ValueLimits *limits, int64_t now);
/* Adds what gives a view's key its deadline again, if it has one. */
void view_record_deadline(const View *view, Effect *effect);
