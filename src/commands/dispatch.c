/* A request's way to its handler: lookup, checks, the queue of a transaction, the gate that jobs
 * keep, and afterwards the blocked clients that it has given something to pop. */
#include "dispatch.h"

#include "access.h"
#include "gate.h"
#include "recording.h"
#include "venn/base/clock.h"
#include "venn/base/log.h"

static bool is_waiting(const Client *client) {
    return client->state != CLIENT_READY && client->state != CLIENT_CLOSING;
}

void engine_tick(Engine *engine, CommandEntry *next) {
    int64_t now = clock_wall_us();
    if (engine->timed && now > engine->now_us) {
        engine->timed->stats.microseconds += (uint64_t)(now - engine->now_us);
    }
    engine->now_us = now;
    engine->timed = next;
}

Call call_make(Engine *engine, Client *client, const HeldCommand *request, int64_t now) {
    return (Call){
        .engine = engine,
        .client = client,
        .db = client ? client->db : NULL,
        .reply = engine_reply_for(engine, client),
        .args = {request->argv, request->argc, request->command->name_words, NULL},
        .now = now,
        .command = request->command,
        .effect = effects_are_recorded(engine->keyspace) ? &engine->effect : NULL,
    };
}

void call_count(Call *call, uint64_t errors_before) {
    Engine *engine = call->engine;
    engine->stats.commands++;
    call->command->stats.calls++;
    call->command->stats.failed += engine->stats.error_replies > errors_before;
    if (call->client) {
        call->client->commands_run++;
    }
    if (call->reply == &engine->discarded) {
        reply_release(&engine->discarded);
    }
}

void call_invoke(Call *call) {
    EngineStats *stats = &call->engine->stats;
    EngineStats before = *stats;
    uint64_t changes_before = keyspace_stats(call->engine->keyspace)->changes;
    call->command->row->handler(call);
    if (call->command->row->flags & CMD_WRITE) {
        call_record(call, changes_before);
    }
    if (!is_waiting(call->client)) {
        call_count(call, before.error_replies);
    } else if (call->client->state == CLIENT_PARKED) {
        /* The handler will look its keys up again. */
        stats->hits = before.hits;
        stats->misses = before.misses;
    }
}

void call_hold(const Call *call) {
    if (call->client->held.argv != call->args.argv) {
        call->client->held = held_command_make(call->command, call->args.argv, call->args.argc);
    }
}

static void end_block(Engine *engine, Client *client) {
    blocking_end(&engine->blocking, client);
    client->state = CLIENT_READY;
}

/* Serving is part of the write that made it possible, so a pop does not go through the gate.
 * It need not: the key that it pops has just been written, so no job holds it, and the client's
 * other keys can hold nothing to pop. */
void dispatch_serve_blocked(Engine *engine) {
    for (Client *client; (client = blocking_next(&engine->blocking, engine_now(engine)));) {
        end_block(engine, client);
        Call call = call_make(engine, client, &client->held, engine_now(engine));
        call.atomic = true;
        if (!client->wait.uses_other_keys || gate_admits(&call)) {
            call_invoke(&call);
            held_command_release(&client->held);
        }
        engine->resumed(client);
    }
}

void engine_unblock(Engine *engine, Client *client, const char *error) {
    end_block(engine, client);
    Call call = call_make(engine, client, &client->held, engine_now(engine));
    uint64_t errors_before = engine->stats.error_replies;
    if (error) {
        reply_error(call.reply, error);
    } else {
        reply_null_array(call.reply);
    }
    call_count(&call, errors_before);
    held_command_release(&client->held);
    engine->resumed(client);
}

void dispatch_admitted(Engine *engine, Client *client, const HeldCommand *request) {
    Call call = call_make(engine, client, request, engine_now(engine));
    if (!gate_admits(&call)) {
        return;
    }
    call_invoke(&call);
    if (!list_is_empty(&engine->blocking.changed)) {
        dispatch_serve_blocked(engine);
    }
}

static void refuse_unknown(Reply *reply, const Slice *argv, size_t argc) {
    Buffer quoted = {0};
    for (size_t i = 1; i < argc && quoted.length < QUOTED_MAX; i++) {
        int room = QUOTED_MAX - (int)quoted.length;
        buffer_printf(&quoted, "'%.*s' ", quoted_prefix(argv[i], room), argv[i].data);
    }
    reply_errorf(reply, "ERR unknown command '%.*s'%s%s", quoted_prefix(argv[0], QUOTED_MAX),
                 argv[0].data, argc > 1 ? ", with args beginning with: " : "",
                 argc > 1 ? quoted.data : "");
    buffer_release(&quoted);
}

static bool needs_disk(const Client *client, unsigned flags) {
    unsigned queued = flags & CMD_RUNS_QUEUE ? transaction_flags(&client->transaction) : 0;
    return (flags & (CMD_WRITE | CMD_SHOWS_HEALTH)) || (queued & CMD_WRITE);
}

/* Why a known command with the right number of arguments may not run, or NULL. */
static const char *objection(const Engine *engine, const Client *client,
                             const HeldCommand *request) {
    unsigned flags = request->command->row->flags;
    Allowance debug = engine->settings->debug_command;
    if ((flags & CMD_GUARDED) && debug != ALLOW_YES && !(debug == ALLOW_LOCAL && client->local)) {
        return "ERR DEBUG command not allowed. If the enable-debug-command option is set to "
               "\"local\", you can run it from a local connection, otherwise you need to set this "
               "option in the configuration file, and then restart the server.";
    }
    if (engine_needs_password(engine, client) && !(flags & CMD_NO_AUTH)) {
        return "NOAUTH Authentication required.";
    }
    if (client->transaction.open && (flags & CMD_NO_MULTI)) {
        return "ERR Command not allowed inside a transaction";
    }
    if (engine->write_refusal && needs_disk(client, flags)) {
        return engine->write_refusal;
    }
    if (engine->loading && !(flags & CMD_LOADING)) {
        return "LOADING Redis is loading the dataset in memory";
    }
    if ((flags & CMD_DENYOOM) && !db_has_room(client->db, request->argc)) {
        return "OOM command not allowed when the database holds its limit of 14 GiB of key names";
    }
    return NULL;
}

/* An EXEC that cannot run ends its transaction. `reason` has no error code, or one to show. */
static void abort_exec(Engine *engine, Client *client, const char *reason) {
    reply_errorf(engine_reply_for(engine, client), "EXECABORT Transaction discarded because of: %s",
                 reason);
    transaction_discard(&client->transaction);
    watch_clear(&engine->watches, client);
}

/* The body of such a request would otherwise run as inline commands. */
static bool is_http(Slice name) {
    return slice_is_word(name, "POST") || slice_is_word(name, "Host:");
}

/* Replies with an error unless the request may run. */
static bool refuse(Engine *engine, Client *client, const HeldCommand *request) {
    CommandEntry *command = request->command;
    if (!command && is_http(request->argv[0])) {
        log_write(LOG_WARNING, "Closing a connection that sent an HTTP request. A web page may be "
                               "trying to reach the server through a browser");
        client->state = CLIENT_CLOSING;
        return true;
    }
    if (!command) {
        refuse_unknown(engine_reply_for(engine, client), request->argv, request->argc);
        return true;
    }
    bool unknown_subcommand = command->subcommands && request->argc > 1;
    bool bad_arity = !command_accepts_argc(command->row, request->argc);
    const char *reason = objection(engine, client, request);
    if (!unknown_subcommand && !bad_arity && !reason) {
        return false;
    }
    Call call = call_make(engine, client, request, 0);
    command->stats.rejected += !unknown_subcommand;
    if (unknown_subcommand) {
        call_refuse_subcommand(&call);
    } else if (command->row->flags & CMD_RUNS_QUEUE) {
        abort_exec(engine, client,
                   bad_arity ? "wrong number of arguments for 'exec' command" : reason);
    } else if (bad_arity) {
        call_refuse_arity(&call);
    } else {
        reply_error(call.reply, reason);
    }
    return true;
}

static void dispatch(Engine *engine, Client *client, const HeldCommand *request) {
    client->muted = client->reply_mode != REPLIES_ON;
    if (client->reply_mode == REPLIES_SKIP_NEXT) {
        client->reply_mode = REPLIES_ON;
    }
    client->last_command = request->command;
    Transaction *transaction = &client->transaction;
    if (refuse(engine, client, request)) {
        transaction->refused = transaction->open;
    } else if (transaction->open && !(request->command->row->flags & CMD_NOT_QUEUED)) {
        transaction_queue(transaction,
                          held_command_make(request->command, request->argv, request->argc));
        reply_status(engine_reply_for(engine, client), "QUEUED");
    } else {
        dispatch_admitted(engine, client, request);
    }
    if (client->muted) {
        reply_release(&engine->discarded);
    }
}

/* The subcommand, if the request names one that exists. */
static HeldCommand resolve(const Engine *engine, const Request *request) {
    CommandEntry *command =
        request->argc > 0 ? command_table_find(engine->commands, request->argv[0]) : NULL;
    if (command && command->subcommands && request->argc > 1) {
        CommandEntry *subcommand = command_find_subcommand(command, request->argv[1]);
        command = subcommand ? subcommand : command;
    }
    return (HeldCommand){command, request->argv, request->argc};
}

void dispatch_resolve(const Engine *engine, const Client *client, const Request *requests,
                      size_t count, HeldCommand *resolved) {
    for (size_t i = 0; i < count; i++) {
        resolved[i] = resolve(engine, &requests[i]);
    }
    if (count > 1) {
        dispatch_prefetch(client, resolved, count);
    }
}

/* Reading the clock costs as much as a quick command, so a series of the same one, all received
 * before the first began, shares a reading. */
static bool is_quick(const HeldCommand *request) {
    enum { QUICK_ARGUMENTS_MAX = 16 };
    return request->command && (request->command->row->flags & CMD_FAST) &&
           request->argc <= QUICK_ARGUMENTS_MAX;
}

size_t engine_run(Engine *engine, Client *client, const Request *requests, size_t count,
                  int64_t stop_at_us) {
    HeldCommand resolved[REQUEST_BATCH_MAX];
    dispatch_resolve(engine, client, requests, count, resolved);
    size_t taken = 0;
    for (; taken < count && client->state == CLIENT_READY; taken++) {
        const HeldCommand *request = &resolved[taken];
        if (request->command != engine->timed || !is_quick(request)) {
            engine_tick(engine, request->command);
            if (taken > 0 && engine->now_us > stop_at_us) {
                break;
            }
        }
        if (request->argc > 0) {
            dispatch(engine, client, request);
        }
    }
    engine_tick(engine, NULL);
    return taken;
}
