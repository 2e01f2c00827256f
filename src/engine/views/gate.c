#include "gate.h"

#include "venn/base/mem.h"
#include "venn/engine/locks.h"
#include "venn/engine/view_outdated.h"
#include "venn/engine/view_upkeep.h"
#include "venn/keyspace/locks.h"
#include "venn/keyspace/member_deadlines.h"

typedef struct {
    Call *call;
    bool is_urgent; /* the work is done now, however long it takes */
    bool is_survey; /* it has come to views that the command does not name */
    bool meets_view;
    bool writes_view;
    bool needs_quiet; /* a job's locks are in the way */
    View *behind;     /* the first that was found to be so */
    View *outdated;   /* likewise, on a replica */
    bool is_reaping;
} Gate;

static void freshen(Gate *gate, Db *db, Slice key);

/* A source that a job has to itself has not changed yet, unless it has expired meanwhile. */
static void look_up_source(Gate *gate, Db *db, Slice name) {
    const Call *call = gate->call;
    Engine *engine = call->engine;
    if (engine->jobs.running > 0 && db_lock_on(db, name).exclusive > 0) {
        gate->needs_quiet |= engine->jobs.overdue > 0;
        return;
    }
    if (!gate->is_urgent && keyspace_may_have_due_members(engine->keyspace, call->now) &&
        db_reap_some_members(db, name, call->now)) {
        gate->is_reaping = true;
        return;
    }
    const Entry *entry = db_find(db, name, call->now);
    if (entry && !gate->is_survey && !call->client->leaves_no_trace) {
        db_touch(db, entry, call->now, false);
    }
}

/* A source that is a view may end meanwhile, but not the view that reads it. */
static void freshen(Gate *gate, Db *db, Slice key) {
    Engine *engine = gate->call->engine;
    View *view = views_find(&engine->views, db, key);
    if (!view || view->visit == engine->views.last_visit) {
        return;
    }
    db_reap_view(db, key, gate->call->now);
    view = views_find(&engine->views, db, key);
    if (!view) {
        return;
    }
    view->visit = engine->views.last_visit;
    for (size_t i = 0; i < view->trail.count; i++) {
        freshen(gate, db, view->trail.names[i]);
        look_up_source(gate, db, view->trail.names[i]);
    }
    views_follow_news(engine, 0, gate->call->now);
    bool can_catch_up = engine->jobs.running == 0 && engine->pause == PAUSE_NONE;
    if (view_is_behind(view) && gate->is_urgent && can_catch_up) {
        view_catch_up_now(engine, view, gate->call->now);
        views_follow_news(engine, 0, gate->call->now);
    } else if (view_is_behind(view) && !gate->behind) {
        gate->behind = view;
    }
}

/* What defines or builds a view has no use for what that holds now. */
static bool visit(void *context, Access access) {
    Gate *gate = context;
    const Call *call = gate->call;
    Engine *engine = call->engine;
    if (!views_find(&engine->views, access.db, access.key)) {
        return false;
    }
    const Command *row = call->command->row;
    bool may_write = !(row->flags & CMD_WRITE) || (row->flags & CMD_ACCEPTS_VIEWS);
    gate->meets_view = true;
    if (access.writes && (!may_write || row->wraps > 0)) {
        db_reap_view(access.db, access.key, call->now);
        gate->writes_view = !may_write && views_find(&engine->views, access.db, access.key);
    } else if (views_are_kept(engine)) {
        freshen(gate, access.db, access.key);
    } else if (!gate->outdated) {
        gate->outdated = views_find_outdated(&engine->views, access.db, access.key);
    }
    return gate->writes_view;
}

static void visit_all(Gate *gate, Db *db) {
    Views *views = &gate->call->engine->views;
    gate->is_survey = true;
    Slice *names = mem_alloc(views->names.count * sizeof *names);
    size_t count = 0;
    for (Link *link = views->all.next; link != &views->all; link = link->next) {
        const View *view = CONTAINER_OF(link, View, link);
        if (view->trail.db == db) {
            names[count++] = view_key(view);
        }
    }
    Slice *kept = slices_clone(names, count); /* views may end meanwhile */
    for (size_t i = 0; i < count; i++) {
        freshen(gate, db, kept[i]);
    }
    mem_free(kept);
    mem_free(names);
}

static bool any_is_behind(const Engine *engine) {
    return views_have_news(engine) || !list_is_empty(&engine->views.later);
}

/* CLIENT PAUSE, REPLICAOF, SAVE and SHUTDOWN leave a view as it is for long, and on a Redis that
 * takes over the data, for good. Under a pause they could only wait for its end. */
static bool freezes_data(Call *call) {
    CommandFlags flags = access_flags(call) & (CMD_ADMIN | CMD_ANY_KEY | CMD_GUARDED);
    return (flags == (CMD_ADMIN | CMD_ANY_KEY) || (access_flags(call) & CMD_FREEZES_DATA)) &&
           call->engine->pause == PAUSE_NONE;
}

/* Whether a view has a key at all depends on its sources too. */
static void visit_unnamed(Gate *gate) {
    Call *call = gate->call;
    Engine *engine = call->engine;
    if ((call->command->row->flags & CMD_LISTS_KEYS) && views_are_kept(engine) &&
        (any_is_behind(engine) || db_has_due(call->db, call->now))) {
        visit_all(gate, call->db);
    } else if (any_is_behind(engine) && freezes_data(call) && views_are_kept(engine)) {
        for (size_t i = 0; i < keyspace_db_count(engine->keyspace); i++) {
            visit_all(gate, keyspace_db(engine->keyspace, i));
        }
    } else if (engine->views.may_be_outdated && !gate->outdated &&
               (access_flags(call) & CMD_LISTS_KEYS)) {
        gate->outdated = views_first_outdated(&engine->views, call->db);
    }
}

static Gate pass(Call *call, bool is_urgent) {
    Gate gate = {call, is_urgent, .meets_view = false};
    call->engine->views.last_visit++;
    locks_notice_overdue(&call->engine->jobs, call->now);
    if (!access_any(call, visit, &gate)) {
        visit_unnamed(&gate);
    }
    return gate;
}

static bool may_concern_views(const Call *call) {
    const Command *row = call->command->row;
    bool has_one_key = row->keys[0].index == 1 && row->keys[0].last == 0 && !row->keys[0].counted &&
                       row->keys[1].index == 0 && !row->other_db;
    return !has_one_key || views_find(&call->engine->views, call->db, call->args.argv[1]);
}

/* A view can fall behind again before each try, and its sources can go on expiring. So a command's
 * patience is spent by both, and after that it has the work done on the loop. It lasts for the
 * longest chain, in which each view falls behind when the one before it is built. */
enum { FALL_COST = 256, PATIENCE = (VIEW_CHAIN_MAX + 4) * FALL_COST };

static void await_view(const Call *call, View *view) {
    Wait *wait = &call->client->wait;
    bool is_first = wait->view_falls == 0;
    wait->view_patience_spent += !is_first && view->fell_behind > wait->view_falls ? FALL_COST : 0;
    wait->view_falls = call->engine->views.falls;
    call_park(call, WAIT_VIEW, &view->readers);
}

/* A transaction can put a view behind by its own writes, and then no job may be in the way. */
ViewVerdict views_admit(Call *call) {
    if (!may_concern_views(call)) {
        return VIEWS_CURRENT;
    }
    Engine *engine = call->engine;
    Wait *wait = &call->client->wait;
    bool is_urgent = call->atomic || wait->view_patience_spent >= PATIENCE;
    Gate gate = pass(call, is_urgent);
    bool needs_quiet = engine->jobs.running > 0 &&
                       (gate.needs_quiet || (is_urgent && gate.behind) ||
                        (gate.meets_view && (call->command->row->flags & CMD_RUNS_QUEUE)));
    if (gate.writes_view) {
        return VIEWS_WRITTEN;
    }
    if (call->atomic) {
        if (needs_quiet) {
            locks_end_all(engine);
            pass(call, true);
        }
        return gate.outdated && call_await_outdated(call, gate.outdated) ? VIEWS_AWAITED
                                                                         : VIEWS_CURRENT;
    }
    if (needs_quiet) {
        locks_park_at_barrier(call);
    } else if (gate.is_reaping) {
        wait->view_patience_spent++;
        call_yield(call);
    } else if (gate.behind) {
        await_view(call, gate.behind);
    } else if (!gate.outdated || !call_await_outdated(call, gate.outdated)) {
        return VIEWS_CURRENT;
    }
    return VIEWS_AWAITED;
}
