/* Defining, listing and ending live views. See derived/views.h. */
#include "venn/base/mem.h"
#include "venn/engine/rights.h"
#include "venn/engine/view_outdated.h"
#include "venn/engine/view_upkeep.h"

#include <stdlib.h>

static void view(Call *call) {
    CommandEntry *store = command_table_find(call->engine->commands, args_next(&call->args));
    if (!store || !(store->row->flags & CMD_MAKES_VIEWS)) {
        reply_error(call->reply, "ERR VENN.VIEW runs only SINTERSTORE, SUNIONSTORE, SDIFFSTORE, "
                                 "ZINTERSTORE, ZUNIONSTORE, ZDIFFSTORE and VENN.SQUERYSTORE");
        return;
    }
    call_enter(call, store);
    if (!command_accepts_argc(store->row, call->args.argc)) {
        call_refuse_arity(call);
        return;
    }
    args_fail(&call->args, view_objection(call));
    if (!call_refuse_bad_args(call)) {
        call->view_role = VIEW_DEFINED;
        store->row->handler(call);
    }
}

static void unview(Call *call) {
    reply_count(call->reply, db_undefine(call->db, args_next(&call->args)));
}

static void define(Call *call) {
    db_define(call->db, (Definition){call->args.argv + 1, call->args.argc - 1, NO_DEADLINE});
    reply_ok(call->reply);
}

static bool is_shown(const Call *call, const View *view) {
    int64_t deadline = db_view_deadline(view->trail.db, view_key(view));
    bool shown = view->trail.db == call->db && (deadline == NO_DEADLINE || deadline >= call->now) &&
                 client_may_read(call->client, view_key(view));
    for (size_t i = 0; shown && i < view->trail.count; i++) {
        shown = client_may_read(call->client, view->trail.names[i]);
    }
    return shown;
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(view_key(*(const View *const *)a), view_key(*(const View *const *)b));
}

static void list_views(Call *call) {
    const Views *views = &call->engine->views;
    const View **shown = mem_alloc((views->names.count + 1) * sizeof(View *));
    size_t count = 0;
    for (const Link *link = views->all.next; link != &views->all; link = link->next) {
        shown[count] = CONTAINER_OF(link, View, link);
        count += is_shown(call, shown[count]);
    }
    qsort(shown, count, sizeof(View *), compare_keys);
    reply_array(call->reply, count);
    for (size_t i = 0; i < count; i++) {
        reply_bulks(call->reply, shown[i]->words, shown[i]->word_count);
    }
    mem_free(shown);
}

#define HIDDEN (CMD_CARRIED | CMD_HIDDEN)

// clang-format off
static const Command commands[] = {
    {"venn.view", view, -4, CMD_WRITE | CMD_DENYOOM | CMD_ACCEPTS_VIEWS, {KEY_AT(2, KEY_STORE)},
     .wraps = 1, .syntax = "command destination argument [argument ...]",
     .summary = "Runs a STORE, and keeps its result up to date.", .since = SINCE_VENN_0_3},
    {"venn.unview", unview, 2, CMD_WRITE | CMD_FAST | CMD_ACCEPTS_VIEWS | CMD_CARRIED,
     {KEY_AT(1, KEY_RW | KEY_UPDATE)},
     .syntax = "key", .summary = "Makes a view a plain key.", .since = SINCE_VENN_0_3},
    {"venn.views", list_views, 1, CMD_READONLY,
     .summary = "Lists the definitions of the database's views.", .since = SINCE_VENN_0_3},
    {"venn.define", define, -3, CMD_WRITE | HIDDEN, {KEY_AT(2, KEY_RW | KEY_UPDATE)},
     .summary = "Makes a key the view of a STORE.", .since = SINCE_VENN_0_3},
    {"venn.outdated", view_hear_primary, 4, CMD_FROM_PRIMARY | HIDDEN,
     .summary = "Says whether a view's changes are still to come.", .since = SINCE_VENN_0_3},
    {"venn.rebuild", view_rebuild, -4, CMD_MAY_WRITE | CMD_ADMIN | CMD_ACCEPTS_VIEWS | HIDDEN, .wraps = 2,
     .summary = "Builds a view again.", .since = SINCE_VENN_0_3},
};
// clang-format on

const CommandFamily view_commands = {"generic", commands, COUNT_OF(commands)};
