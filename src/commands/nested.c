#include "venn/commands/nested.h"

#include "dispatch.h"
#include "refusal.h"

void nest_init(Nest *nest, Engine *engine) {
    *nest = (Nest){0};
    client_init(&nest->client, 0, NULL);
    nest->client.is_script = true;
    nest->client.authenticated = true;
    nest->client.reply.on_error = engine->discarded.on_error;
    nest->client.reply.on_error_context = engine->discarded.on_error_context;
}

/* After its first write a script may go on, or it would be left half done. */
static const char *write_objection(const Nest *nest, CommandFlags flags) {
    const Engine *engine = nest->outer->engine;
    if (nest->has_written) {
        return NULL;
    }
    if ((flags & CMD_WRITE) && (engine->write_refusal || engine->role_refusal)) {
        return engine->write_refusal ? engine->write_refusal : engine->role_refusal;
    }
    bool is_limited = engine->settings->memory.bytes > 0 && !nest->rules.ignores_maxmemory;
    return (flags & CMD_DENYOOM) && is_limited && !keyspace_can_keep(engine->keyspace, 1, 0)
               ? ERROR_NO_MEMORY
               : NULL;
}

bool nest_begin(Nest *nest, Call *outer, NestRules rules) {
    nest->outer = outer;
    nest->rules = rules;
    nest->has_written = false;
    const char *reason =
        rules.declares_writes ? write_objection(nest, CMD_WRITE | CMD_DENYOOM) : NULL;
    if (!reason && outer->engine->refuses_stale && !rules.allows_stale) {
        reason = ERROR_STALE;
    }
    if (reason) {
        reply_error(outer->reply, reason);
        return false;
    }
    nest->errors_before = outer->engine->stats.error_replies;
    nest->client.db = outer->db;
    nest->client.reply.protocol = 2;
    nest->client.leaves_no_trace = outer->client->leaves_no_trace;
    nest->client.wrote = false;
    effects_begin_group(outer->engine->keyspace);
    return true;
}

CommandEntry *nest_find(const Nest *nest, const Slice *argv, size_t argc) {
    CommandEntry *command = command_table_find(nest->outer->engine->commands, argv[0]);
    return command && command->subcommands && argc > 1 ? command_find_subcommand(command, argv[1])
                                                       : command;
}

static const char *objection(const Nest *nest, const Command *row, size_t argc) {
    if (!command_accepts_argc(row, argc)) {
        return "ERR Wrong number of args calling Redis command from script";
    }
    if (row->flags & CMD_NOSCRIPT) {
        return "ERR This Redis command is not allowed from script";
    }
    if (nest->outer->engine->refuses_stale && !(row->flags & CMD_STALE)) {
        return "ERR Can not execute the command on a stale replica";
    }
    if (nest->rules.read_only && (row->flags & (CMD_WRITE | CMD_MAY_WRITE))) {
        return "ERR Write commands are not allowed from read-only scripts.";
    }
    if ((row->flags & CMD_DENYOOM) && !db_has_room(nest->client.db, argc)) {
        return ERROR_DATABASE_FULL;
    }
    return nest->rules.declares_writes ? NULL : write_objection(nest, row->flags);
}

void nest_run(Nest *nest, const Slice *argv, size_t argc) {
    HeldCommand request = {nest_find(nest, argv, argc), argv, argc};
    if (!request.command) {
        reply_error(&nest->client.reply, "ERR Unknown Redis command called from script");
        return;
    }
    const char *reason = objection(nest, request.command->row, argc);
    if (reason) {
        request.command->stats.rejected++;
        reply_error(&nest->client.reply, reason);
        return;
    }
    nest->has_written |= (request.command->row->flags & CMD_WRITE) != 0;
    Call call = call_make(nest->outer->engine, &nest->client, &request, nest->outer->now);
    call.atomic = true;
    call_invoke(&call);
}

void nest_end(Nest *nest, bool failed) {
    Call *outer = nest->outer;
    effects_end_group(outer->engine->keyspace);
    reply_release(&nest->client.reply);
    outer->client->wrote |= nest->client.wrote;
    outer->others_errors = failed ? 0 : outer->engine->stats.error_replies - nest->errors_before;
    nest->outer = NULL;
}

void engine_while_busy(Engine *engine, const char *refusal, void (*serve)(void *context),
                       void *context) {
    /* The interrupted command is still being timed. */
    int64_t started_us = engine->now_us;
    CommandEntry *timed = engine->timed;
    size_t timed_calls = engine->timed_calls;
    engine->timed = NULL;
    engine->timed_calls = 0;
    engine->busy_refusal = refusal;
    keyspace_hold_still(engine->keyspace, true);
    serve(context);
    keyspace_hold_still(engine->keyspace, engine->pause != PAUSE_NONE);
    engine->busy_refusal = NULL;
    engine->now_us = started_us;
    engine->timed = timed;
    engine->timed_calls = timed_calls;
}
