#include "refusal.h"

#include "access.h"
#include "dispatch.h"
#include "gate.h"
#include "upstream.h"
#include "venn/base/log.h"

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

static bool writes(const Client *client, CommandFlags flags) {
    return (flags & CMD_RUNS_QUEUE ? transaction_flags(&client->transaction) : flags) & CMD_WRITE;
}

static bool needs_fresh_data(const Client *client, CommandFlags flags) {
    const Transaction *transaction = &client->transaction;
    size_t queued = flags & CMD_RUNS_QUEUE ? transaction->count : 0;
    for (size_t i = 0; i < queued; i++) {
        flags &= transaction->commands[i].command->row->flags;
    }
    return !(flags & CMD_STALE);
}

/* Why a known command with the right number of arguments may not run, or NULL. */
static const char *objection(const Engine *engine, const Client *client,
                             const HeldCommand *request) {
    CommandFlags flags = request->command->row->flags;
    if ((flags & CMD_GUARDED) && !allowance_covers(engine->settings->debug_command, client)) {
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
    if (engine->busy_refusal && !(flags & CMD_ALLOW_BUSY)) {
        return engine->busy_refusal;
    }
    if (engine->write_refusal && ((flags & CMD_SHOWS_HEALTH) || writes(client, flags))) {
        return engine->write_refusal;
    }
    if (engine->role_refusal && writes(client, flags)) {
        return engine->role_refusal;
    }
    if (engine->refuses_stale && needs_fresh_data(client, flags)) {
        return ERROR_STALE;
    }
    if (client_is_monitor(client) && (flags & (CMD_WRITE | CMD_READONLY | CMD_MAY_WRITE))) {
        return "ERR Replica can't interact with the keyspace";
    }
    if (engine->loading && !(flags & CMD_LOADING)) {
        return "LOADING Redis is loading the dataset in memory";
    }
    if ((flags & CMD_DENYOOM) && !db_has_room(client->db, request->argc)) {
        return ERROR_DATABASE_FULL;
    }
    if ((flags & CMD_DENYOOM) && client->transaction.open &&
        keyspace_make_room(engine->keyspace, engine_now(engine)) == ROOM_NONE) {
        return ERROR_NO_MEMORY;
    }
    return NULL;
}

/* An EXEC that cannot run ends its transaction. `reason` has no error code, or one to show. */
static void reject(const Call *call, const char *reason) {
    if (call->command->row->flags & CMD_RUNS_QUEUE) {
        reply_errorf(call->reply, "EXECABORT Transaction discarded because of: %s", reason);
        transaction_discard(&call->client->transaction);
        watch_clear(&call->engine->watches, call->client);
    } else {
        reply_error(call->reply, reason);
    }
}

/* The body of such a request would otherwise run as inline commands. */
static bool is_http(Slice name) {
    return slice_is_word(name, "POST") || slice_is_word(name, "Host:");
}

/* Neither a primary nor a replica is answered, so what cannot run ends the connection. */
static bool refuse_for_peer(Engine *engine, Client *client, const HeldCommand *request) {
    const CommandEntry *command = request->command;
    bool is_refused = client->peer == PEER_PRIMARY
                          ? upstream_refuse(engine, request)
                          : !command || !(command->row->flags & CMD_FROM_REPLICA) ||
                                !command_accepts_argc(command->row, request->argc);
    if (is_refused) {
        client->state = CLIENT_CLOSING;
    }
    return is_refused;
}

bool request_refuse(Engine *engine, Client *client, const HeldCommand *request) {
    CommandEntry *command = request->command;
    if (client->peer != PEER_USER) {
        return refuse_for_peer(engine, client, request);
    }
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
    bool only_listens = client_is_subscriber(client) && client->reply.protocol == 2 &&
                        !(command->row->flags & CMD_WHILE_SUBSCRIBED);
    if (!unknown_subcommand && !bad_arity && !reason && !only_listens) {
        return false;
    }
    Call call = call_make(engine, client, request, 0);
    command->stats.rejected += !unknown_subcommand;
    if (unknown_subcommand) {
        call_refuse_subcommand(&call);
    } else if (bad_arity && !(command->row->flags & CMD_RUNS_QUEUE)) {
        call_refuse_arity(&call);
    } else if (!bad_arity && !reason) {
        reply_errorf(
            call.reply,
            "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / "
            "RESET are allowed in this context",
            command->row->name);
    } else {
        reject(&call, bad_arity ? "wrong number of arguments for 'exec' command" : reason);
    }
    return true;
}

bool call_finds_room(Call *call) {
    Engine *engine = call->engine;
    if (engine->settings->memory.bytes == 0 || engine_is_repeating(engine)) {
        return true;
    }
    Room room = keyspace_make_room(engine->keyspace, call->now);
    CommandFlags flags = room == ROOM_ENOUGH ? 0 : access_flags(call);
    /* A script waits for eviction too, but is refused only if it comes to add data. */
    bool script_waits = (flags & CMD_RUNS_SCRIPT) && (flags & CMD_MAY_WRITE) && room != ROOM_NONE;
    if (!(flags & CMD_DENYOOM) && !script_waits) {
        return true;
    }
    if (room == ROOM_COMING) {
        gate_defer(call);
    } else if (room == ROOM_PINNED) {
        gate_join(call);
    } else {
        call->command->stats.rejected++;
        reject(call, ERROR_NO_MEMORY);
    }
    return false;
}
