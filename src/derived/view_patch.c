/* Changing a view's key. */
#include "venn/derived/patch.h"
#include "venn/derived/views.h"
#include "venn/keyspace/locks.h"

/* Past a backlog of this many times job-threshold, building the view again is quicker. */
static void renew_allowance(View *view) {
    enum { THRESHOLDS = 16 };
    size_t threshold = *view->views->hooks.job_threshold;
    view->trail.allowance =
        threshold < SIZE_MAX / THRESHOLDS - 1 ? THRESHOLDS * (threshold + 1) : SIZE_MAX;
}

void view_mark_built(View *view, Formula *formula) {
    if (view->formula) {
        formula_free(view->formula);
    }
    view->formula = formula;
    view->serial = ++view->views->last_serial;
    trail_lose(&view->trail);
    view->trail.is_lost = false;
    renew_allowance(view);
    view->views->hooks.release_readers(view->views->hooks.context, view);
    list_remove(&view->queue_link);
    if (view->is_told_outdated) {
        list_append(&view->views->news, &view->queue_link);
    }
}

void view_record_deadline(const View *view, Effect *effect) {
    const Entry *entry = db_peek(view->trail.db, view_key(view));
    if (entry && entry->has_deadline) {
        reply_bulk_integer(effect_begin(effect, 3, "PEXPIREAT", view_key(view)),
                           entry_deadline(entry));
    }
}

static KeyEvent event_of(const Patch *patch, bool adds) {
    if (patch->type == TYPE_SET) {
        return (KeyEvent){EVENTS_SET, adds ? "sadd" : "srem"};
    }
    return (KeyEvent){EVENTS_ZSET, adds ? "zadd" : "zrem"};
}

/* Returns whether a server that repeats the patch has no key at some point, and so no deadline. */
static bool apply(const View *view, const Patch *patch, const Entry *entry,
                  const ValueLimits *limits, int64_t now) {
    Db *db = view->trail.db;
    Slice key = view_key(view);
    if (!entry) {
        Value empty = (patch->type == TYPE_SET ? set_new : zset_new)(patch->given[0], 1, limits);
        entry = db_put(db, key, empty, now);
    }
    bool is_made_anew = value_count(&entry->value) <= patch->gone_count;
    db_edit(db, key, entry, touched_listed(patch->gone, patch->gone_count, 1));
    patch_apply(patch, db_edit(db, key, entry, touched_listed(patch->given, patch->given_count, 1)),
                limits);
    if (patch->gone_count > 0 && patch->given_count > 0) {
        db_report(db, key, event_of(patch, false));
    }
    db_modified(db, key, entry);
    return is_made_anew;
}

bool view_patch(View *view, const ValueLimits *limits, int64_t now) {
    Trail *trail = &view->trail;
    Keyspace *keyspace = view->views->trails->keyspace;
    if (lock_is_held(db_lock_on(trail->db, view_key(view))) ||
        !trail_find_sources(trail, view->formula)) {
        return false;
    }
    const Entry *entry = db_peek(trail->db, view_key(view));
    Value result = value_handle(entry ? &entry->value : NULL);
    Patch patch;
    bool changes = patch_plan(&patch, trail, view->formula, &result);
    if (trail->pending == 0) {
        renew_allowance(view);
    }
    if (changes && !patch_is_quick(&patch, &result, limits)) {
        trail_lose(trail);
    } else if (changes) {
        Author author = {.cause = event_of(&patch, patch.given_count > 0)};
        Author *outer = keyspace_set_author(keyspace, &author);
        bool is_made_anew = apply(view, &patch, entry, limits, now);
        keyspace_set_author(keyspace, outer);
        if (effects_are_recorded(keyspace)) {
            Effect effect = {0};
            patch_record(&patch, view_key(view), &effect);
            if (is_made_anew) {
                view_record_deadline(view, &effect);
            }
            effects_record(trail->db, &effect);
        }
    }
    return true;
}
