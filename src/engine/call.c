#include "venn/engine/call.h"

#include <ctype.h>

void call_enter(Call *call, CommandEntry *wrapped) {
    size_t start = command_wrapped_index(call->command->row, call->args.argv);
    call->command = wrapped;
    call->author.cause = wrapped->event;
    call->args = (Args){call->args.argv + start, call->args.argc - start, 1, NULL};
}

void call_park(const Call *call, WaitReason reason, Link *queue) {
    Engine *engine = call->engine;
    wait_suspend(&engine->waits, call->client, call->request, reason, queue, engine->meter.now_us);
}

/* A script that has to be run again takes back what has been shown since its mark. */
void call_show(const Call *call) {
    const Link *monitors = &call->engine->monitors;
    const Client *client = call->client;
    if (list_is_empty(monitors) || (client && client->wait.was_blocked)) {
        return;
    }
    bool is_script = call->command->row->flags & CMD_RUNS_SCRIPT;
    for (Link *link = monitors->next; is_script && link != monitors; link = link->next) {
        Client *monitor = CONTAINER_OF(link, Client, monitor_link);
        monitor->monitor_mark = reply_pending(&monitor->pushes);
    }
    call->engine->show(call);
}

bool call_refuse_bad_args(Call *call) {
    if (call->args.error) {
        reply_error(call->reply, call->args.error);
    }
    return call->args.error != NULL;
}

void call_refuse_arity(Call *call) {
    reply_errorf(call->reply, "ERR wrong number of arguments for '%s' command",
                 call->command->row->name);
}

void call_refuse_long_reply(Call *call) {
    if (call->client && call->reply != &call->engine->discarded) {
        call->client->overflowed |=
            engine_reply_limit(call->engine) < call->engine->settings->max_reply;
    }
    reply_errorf(call->reply,
                 "ERR the reply would pass the reply limit of %zu bytes (max-reply-size)",
                 call->engine->settings->max_reply);
}

/* "client|id" becomes "CLIENT", or with `whole`, "CLIENT ID". */
static void append_title(Buffer *text, const char *name, bool whole) {
    for (; *name && (whole || *name != '|'); name++) {
        buffer_printf(text, "%c", *name == '|' ? ' ' : toupper((unsigned char)*name));
    }
}

void call_refuse_subcommand(Call *call) {
    Slice name = call->args.argv[1];
    Buffer title = {0};
    append_title(&title, call->command->row->name, false);
    const char *problem = call->command->subcommands
                              ? "unknown subcommand"
                              : "unknown subcommand or wrong number of arguments for";
    reply_errorf(call->reply, "ERR %s '%.*s'. Try %s HELP.", problem,
                 quoted_prefix(name, QUOTED_MAX), name.data, title.data);
    buffer_release(&title);
}

void call_reply_help(Call *call) {
    const CommandEntry *parent =
        command_table_find_original(call->engine->commands, call->args.argv[0]);
    size_t count = 0;
    for (const CommandEntry *entry = parent->subcommands; entry; entry = entry->next) {
        count++;
    }
    reply_array(call->reply, 1 + 2 * count);
    Buffer line = {0};
    append_title(&line, parent->row->name, false);
    buffer_printf(&line, " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    reply_status(call->reply, line.data);
    size_t prefix = strlen(parent->row->name) + 1;
    for (const CommandEntry *entry = parent->subcommands; entry; entry = entry->next) {
        const char *syntax = entry->row->syntax ? entry->row->syntax : "";
        line.length = 0;
        append_title(&line, entry->row->name + prefix, true);
        buffer_printf(&line, "%s%s", *syntax ? " " : "", syntax);
        reply_status(call->reply, line.data);
        line.length = 0;
        buffer_printf(&line, "    %s", entry->row->summary);
        reply_status(call->reply, line.data);
    }
    buffer_release(&line);
}

/* A STORE runs once to ask for its draft and again to take it, and only one run reports a miss: in
 * a transaction the last, and otherwise the first. A view's rebuild is nobody's read. A script has
 * then published something, and so cannot be run again. */
static __attribute__((noinline)) void report_miss(Call *call, Slice key) {
    bool has_run_before = !call->atomic && call->client && call->client->drafts;
    if (has_run_before || call->is_rehearsal || call->view_role == VIEW_REBUILT) {
        return;
    }
    db_report(call->db, key, (KeyEvent){EVENTS_MISS, "keymiss"});
    if (call->script) {
        call->script->may_repeat = false;
    }
}

static const Entry *look_up(Call *call, Slice key, bool counted, bool touches) {
    const Entry *entry = db_find(call->db, key, call->now);
    if (counted) {
        *(entry ? &call->hits : &call->misses) += 1;
    }
    if (counted && !entry && db_reports(call->db, EVENTS_MISS)) {
        report_miss(call, key);
    }
    if (entry && touches && !(call->client && call->client->leaves_no_trace)) {
        db_touch(call->db, entry, call->now, !counted);
    }
    return entry;
}

const Entry *call_inspect(Call *call, Slice key) {
    return look_up(call, key, true, false);
}

const Entry *call_find(Call *call, Slice key) {
    return look_up(call, key, !(call->command->row->flags & CMD_WRITE), true);
}

const Entry *call_find_to_read(Call *call, Slice key) {
    return look_up(call, key, true, true);
}

static bool check_type(Call *call, const Entry *entry, ValueType type) {
    if (entry && entry->value.type != type) {
        reply_error(call->reply, ERROR_WRONG_TYPE);
        return false;
    }
    return true;
}

bool call_find_typed(Call *call, Slice key, ValueType type, const Entry **entry) {
    *entry = call_find(call, key);
    return check_type(call, *entry, type);
}

Value call_find_source(Call *call, Slice key, bool takes_zsets) {
    const Entry *entry = call_find_to_read(call, key);
    bool is_taken =
        entry && (entry->value.type == TYPE_SET || (takes_zsets && entry->value.type == TYPE_ZSET));
    if (entry && !is_taken && call->view_role != VIEW_REBUILT) {
        args_fail(&call->args, ERROR_WRONG_TYPE);
    }
    return value_handle(is_taken ? &entry->value : NULL);
}

bool call_read(Call *call, Slice key, ValueType type, const Value **value) {
    const Entry *entry = call_find_to_read(call, key);
    *value = entry ? &entry->value : NULL;
    return check_type(call, entry, type);
}

void call_refuse_size(Call *call) {
    reply_error(call->reply, "ERR the key would pass the limit of 14 GiB of members");
}

bool call_refuse_growth(Call *call, const Entry *entry, size_t members) {
    bool refused = entry && !value_has_room(&entry->value, members);
    if (refused) {
        call_refuse_size(call);
    }
    return refused;
}

bool call_refuse_result(Call *call, Db *db, Slice key, Holding result) {
    if (!call->is_commit || call->from_primary) {
        return false;
    }
    Keyspace *keyspace = call->engine->keyspace;
    const Entry *old = db_peek(db, key);
    size_t size = value_memory(&result.value) + value_memory(&result.member_deadlines);
    const char *refusal = engine_write_refusal(call->engine);
    if (!refusal && keyspace_can_keep(keyspace, size, old ? value_memory(&old->value) : 0)) {
        return false;
    }
    keyspace_dispose(keyspace, result.value);
    keyspace_dispose(keyspace, result.member_deadlines);
    reply_error(call->reply, refusal ? refusal : ERROR_NO_MEMORY);
    return true;
}

void call_store(Call *call, Slice key, Value result) {
    size_t count = value_count(&result);
    if (count == 0) {
        keyspace_dispose(call->engine->keyspace, result);
        result = (Value){0};
    }
    if (call_refuse_result(call, call->db, key, (Holding){.value = result})) {
        return;
    }
    if (count > 0) {
        db_put(call->db, key, result, call->now);
    } else {
        db_delete(call->db, key, call->now);
    }
    reply_count(call->reply, count);
}
