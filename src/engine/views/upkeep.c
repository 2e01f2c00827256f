#include "venn/engine/view_upkeep.h"

#include "engine/jobs/stand_in.h"
#include "venn/base/clock.h"
#include "venn/base/log.h"
#include "venn/base/mem.h"
#include "venn/base/number.h"
#include "venn/engine/view_outdated.h"
#include "venn/keyspace/replica.h"

#define REBUILD SLICE("VENN.REBUILD")

enum { SERIAL_ARGUMENT = 1, STORE_ARGUMENT = 2 };

static bool find_sources(void *engine, Definition definition, size_t *first, size_t *count) {
    const CommandEntry *store =
        command_table_find_original(((Engine *)engine)->commands, definition.words[0]);
    if (!store || !(store->row->flags & CMD_MAKES_VIEWS) ||
        !command_accepts_argc(store->row, definition.count)) {
        return false;
    }
    KeyRange range = key_spec_locate(&store->row->keys[1], definition.words, definition.count);
    *first = range.first;
    *count = range.count;
    return range.count > 0;
}

static void release_readers(void *context, View *view) {
    Waits *waits = &((Engine *)context)->waits;
    for (Wait *reader; (reader = wait_first(&view->readers));) {
        wait_wake(waits, reader);
        wait_sleep_on(waits, reader, NULL);
    }
}

ViewHooks view_hooks(Engine *engine) {
    return (ViewHooks){engine, find_sources, release_readers, &engine->settings->job_threshold};
}

/* The STORE's own handler finds the fault in a bad number of keys. */
const char *view_objection(const Call *call) {
    Engine *engine = call->engine;
    if (keyspace_is_replica(engine->keyspace)) {
        return "ERR a view can only be defined on a primary";
    }
    const Slice *words = call->args.argv;
    KeyRange sources = key_spec_locate(&call->command->row->keys[1], words, call->args.argc);
    views_are_kept(engine);
    return views_objection(&engine->views, call->db, words[1], words + sources.first,
                           sources.count);
}

bool views_are_kept(Engine *engine) {
    bool are_kept = !engine->loading && !keyspace_is_replica(engine->keyspace);
    const Link *all = &engine->views.all;
    for (Link *link = all->next; are_kept != engine->keeps_views && link != all;
         link = link->next) {
        View *view = CONTAINER_OF(link, View, link);
        view->serial = ++engine->views.last_serial;
        view->is_told_outdated = false;
        view->outdated_since_us = 0;
        trail_lose(&view->trail);
        release_readers(engine, view);
    }
    engine->keeps_views = are_kept;
    return are_kept;
}

/* The caller releases it. A definition that is not valid may name any keys, so all that is kept of
 * it is that its own will be deleted. */
static HeldCommand rebuild_request(const Engine *engine, const View *view) {
    char digits[NUMBER_INTEGER_MAX];
    const Slice deletion[] = {SLICE("DEL"), view_key(view)};
    bool is_valid = view->trail.count > 0;
    size_t count = is_valid ? view->word_count : COUNT_OF(deletion);
    size_t argc = STORE_ARGUMENT + count;
    Slice *argv = mem_alloc(argc * sizeof *argv);
    argv[0] = REBUILD;
    argv[SERIAL_ARGUMENT] = (Slice){digits, number_format_integer((int64_t)view->serial, digits)};
    memcpy(argv + STORE_ARGUMENT, is_valid ? view->words : deletion, count * sizeof *argv);
    HeldCommand request =
        held_command_make(command_table_find_carried(engine->commands, REBUILD), argv, argc);
    mem_free(argv);
    return request;
}

/* A key that cannot be kept up to date must not be read. */
static void give_up(Call *call, Slice key) {
    Slice name = log_user_data(key);
    log_write(LOG_WARNING,
              "Deleting the view '%.*s': it passes the size limit, or its definition is not valid",
              quoted_prefix(name, QUOTED_MAX), name.data);
    db_delete(call->db, key, call->now);
    if (call->effect) {
        effect_release(call->effect);
        effect_begin(call->effect, 2, "DEL", key);
    }
}

/* The view may have ended, or have been built in another way, since this was set going. */
void view_rebuild(Call *call) {
    Engine *engine = call->engine;
    uint64_t serial = (uint64_t)args_integer(&call->args);
    Slice key = call->args.argv[STORE_ARGUMENT + 1];
    const View *view = views_find(&engine->views, call->db, key);
    if (!views_are_kept(engine) || !view || view->serial != serial) {
        return;
    }
    if (view->trail.count > 0) {
        call_enter(call, command_table_find_original(engine->commands, view->words[0]));
        call->view_role = VIEW_REBUILT;
        call->command->row->handler(call);
        call->hits = call->misses = 0;
    }
    view = views_find(&engine->views, call->db, key);
    if (view && view->serial == serial && call->client->state == CLIENT_READY) {
        give_up(call, key);
    }
}

static void set_rebuild_going(Engine *engine, View *view) {
    if (view->rebuilding != view->serial) {
        view->rebuilding = view->serial;
        HeldCommand request = rebuild_request(engine, view);
        wait_wake(&engine->waits, &stand_in_new(engine, view->trail.db, &request)->wait);
        held_command_release(&request);
    }
}

static void rebuild_now(Engine *engine, const View *view, int64_t now) {
    Client client;
    client_init(&client, 0, view->trail.db);
    client.leaves_no_trace = true;
    HeldCommand request = rebuild_request(engine, view);
    Effect effect = {0};
    Call call = call_make(engine, &client, &request, now);
    call.atomic = true;
    call.reply_room = INT64_MAX;
    call.effect = effects_are_recorded(engine->keyspace) ? &effect : NULL;
    Author *outer = keyspace_set_author(engine->keyspace, &call.author);
    view_rebuild(&call);
    keyspace_set_author(engine->keyspace, outer);
    effects_record(call.db, &effect);
    held_command_release(&request);
    client_release(&client);
}

/* Returns whether it has done something, and there may be more. */
static bool take_step(Engine *engine, View *view, int64_t now) {
    if (view->trail.is_lost) {
        set_rebuild_going(engine, view);
        return false;
    }
    return view->trail.pending > 0 && engine->pause == PAUSE_NONE &&
           view_patch(view, &engine->settings->limits, now);
}

static void requeue(Engine *engine, View *view) {
    list_remove(&view->queue_link);
    view_tell_replicas(engine, view);
    if (view_is_behind(view)) {
        list_append(&engine->views.later, &view->queue_link);
    } else {
        release_readers(engine, view);
    }
}

/* A view that is patched is news to those that read it. */
void views_follow_news(Engine *engine, size_t members, int64_t now) {
    enum { STEPS_BESIDES = 16 };
    Views *views = &engine->views;
    bool are_kept = views_are_kept(engine);
    while (views_have_news(engine)) {
        View *view = CONTAINER_OF(views->news.next, View, queue_link);
        if (!are_kept) {
            trail_lose(&view->trail);
        }
        for (size_t steps = STEPS_BESIDES + members / MEMBER_BATCH;
             are_kept && steps > 0 && take_step(engine, view, now); steps--) {
        }
        requeue(engine, view);
    }
}

bool views_catch_up(Engine *engine, int64_t until_us) {
    views_follow_news(engine, 0, engine_now(engine));
    if (!engine->keeps_views) {
        return false;
    }
    bool has_time = true;
    Link due;
    list_take_all(&due, &engine->views.later);
    while (has_time && !list_is_empty(&due)) {
        View *view = CONTAINER_OF(due.next, View, queue_link);
        while (take_step(engine, view, engine_now(engine)) && clock_steady_us() < until_us) {
        }
        requeue(engine, view);
        has_time = clock_steady_us() < until_us;
    }
    while (!list_is_empty(&due)) {
        Link *last = due.previous;
        list_remove(last);
        list_append(engine->views.later.next, last);
    }
    views_follow_news(engine, 0, engine_now(engine));
    return !has_time;
}

void view_catch_up_now(Engine *engine, View *view, int64_t now) {
    while (!view->trail.is_lost && take_step(engine, view, now)) {
    }
    if (view->trail.is_lost && engine->pause == PAUSE_NONE) {
        rebuild_now(engine, view, now);
    } else {
        requeue(engine, view);
    }
}
