#include "venn/engine/view_outdated.h"

#include "venn/base/clock.h"
#include "venn/base/number.h"
#include "venn/engine/carrier.h"
#include "venn/keyspace/replica.h"

/* For one view, since a replica's replica cannot tell that the primary has gone. And for one
 * reader, since the views that it needs may be outdated by turns for ever. */
enum { WAIT_MAX_US = 10 * 1000 * 1000 };

static void tell_of_reader(void *engine, View *reader) {
    if (view_is_behind(reader)) {
        view_tell_replicas(engine, reader);
    }
}

/* A view that reads this one has been covered by its mark, and must get its own before that goes.
 */
void view_tell_replicas(Engine *engine, View *view) {
    bool is_behind = view_is_behind(view);
    if (is_behind == view->is_told_outdated || !engine->keeps_views ||
        !effects_are_recorded_for(engine->keyspace, FOR_REPLICAS)) {
        return;
    }
    view->is_told_outdated = is_behind;
    if (!is_behind) {
        views_each_reader(view->views, view->trail.db, view_key(view), tell_of_reader, engine);
    }
    char digits[NUMBER_INTEGER_MAX];
    Slice db = {digits, number_format_integer((int64_t)db_index(view->trail.db), digits)};
    const Slice words[] = {SLICE("VENN.OUTDATED"), db, view_key(view),
                           is_behind ? SLICE("1") : SLICE("0")};
    carrier_tell_replicas(engine->keyspace, words, COUNT_OF(words));
}

void view_hear_primary(Call *call) {
    Engine *engine = call->engine;
    size_t index = (size_t)args_integer(&call->args);
    Slice key = args_next(&call->args);
    bool is_outdated = args_integer(&call->args) != 0;
    View *view = call->from_primary && index < keyspace_db_count(engine->keyspace)
                     ? views_find(&engine->views, keyspace_db(engine->keyspace, index), key)
                     : NULL;
    if (view && is_outdated) {
        view->outdated_since_us = clock_steady_us();
        engine->views.may_be_outdated = true;
    } else if (view) {
        view->outdated_since_us = 0;
        engine->views.hooks.release_readers(engine->views.hooks.context, view);
    }
    reply_ok(call->reply);
}

View *views_find_outdated(Views *views, const Db *db, Slice key) {
    View *view = views->may_be_outdated ? views_find(views, db, key) : NULL;
    if (!view || view->visit == views->last_visit) {
        return NULL;
    }
    view->visit = views->last_visit;
    View *found = view->outdated_since_us != 0 ? view : NULL;
    for (size_t i = 0; !found && i < view->trail.count; i++) {
        found = views_find_outdated(views, db, view->trail.names[i]);
    }
    return found;
}

View *views_first_outdated(const Views *views, const Db *db) {
    for (Link *link = views->all.next; views->may_be_outdated && link != &views->all;
         link = link->next) {
        View *view = CONTAINER_OF(link, View, link);
        if (view->trail.db == db && view->outdated_since_us != 0) {
            return view;
        }
    }
    return NULL;
}

bool call_await_outdated(const Call *call, View *view) {
    const Wait *wait = &call_sender(call)->wait;
    if (wait->reason == WAIT_VIEW && call->engine->meter.now_us - wait->since_us > WAIT_MAX_US) {
        return false;
    }
    if (!call->atomic) {
        call_park(call, WAIT_VIEW, &view->readers);
    } else if (call->script && call->script->may_repeat) {
        call->script->awaits = AWAITS_VIEW;
        call->script->view_readers = &view->readers;
    } else {
        return false;
    }
    return true;
}

void views_review_outdated(Engine *engine) {
    Views *views = &engine->views;
    if (!views->may_be_outdated) {
        return;
    }
    views->may_be_outdated = false;
    int64_t oldest_us = engine->upstream.client ? clock_steady_us() - WAIT_MAX_US : INT64_MAX;
    for (Link *link = views->all.next; link != &views->all; link = link->next) {
        View *view = CONTAINER_OF(link, View, link);
        if (view->outdated_since_us != 0) {
            view->outdated_since_us =
                view->outdated_since_us < oldest_us ? 0 : view->outdated_since_us;
            views->hooks.release_readers(views->hooks.context, view);
        }
        views->may_be_outdated |= view->outdated_since_us != 0;
    }
}
