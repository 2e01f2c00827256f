/* MULTI, EXEC and WATCH. The dispatcher does the queueing. */
#include "dispatch.h"

static void multi(Call *call) {
    if (call->client->transaction.open) {
        reply_error(call->reply, "ERR MULTI calls can not be nested");
        return;
    }
    call->client->transaction.open = true;
    reply_ok(call->reply);
}

static void end_transaction(Call *call) {
    transaction_discard(&call->client->transaction);
    watch_clear(&call->engine->watches, call->client);
}

static void discard(Call *call) {
    if (!call->client->transaction.open) {
        reply_error(call->reply, "ERR DISCARD without MULTI");
        return;
    }
    end_transaction(call);
    reply_ok(call->reply);
}

/* The replies of a transaction share one limit. Past it only the shortest are still given, such as
 * a count or an error, and that of a write which has changed something. */
static void share_reply_room(Call *queued, size_t used) {
    enum { ALWAYS_GIVEN = 256 };
    size_t limit = engine_reply_limit(queued->engine);
    if (used + ALWAYS_GIVEN > limit) {
        queued->reply_room = ALWAYS_GIVEN;
    } else {
        queued->reply_room = limit - used;
    }
}

/* Every command sees the same time, so no key expires halfway through. */
static void run_queue(Call *call) {
    const Transaction *transaction = &call->client->transaction;
    size_t start = reply_pending(call->reply);
    reply_array(call->reply, transaction->count);
    effects_begin_group(call->engine->keyspace);
    for (size_t i = 0; i < transaction->count; i++) {
        if (i % REQUEST_BATCH_MAX == 0) {
            size_t left = transaction->count - i;
            dispatch_prefetch(call->client, &transaction->commands[i],
                              left < REQUEST_BATCH_MAX ? left : REQUEST_BATCH_MAX);
        }
        Call queued = call_make(call->engine, call->client, &transaction->commands[i], call->now);
        queued.atomic = true;
        share_reply_room(&queued, call->client->muted ? 0 : reply_pending(call->reply) - start);
        call->engine->timed = queued.command;
        call_invoke(&queued);
        engine_tick_after(call->engine, call->client, &transaction->commands[i], NULL);
        if (call->from_primary && call->engine->upstream.fault.length > 0) {
            break;
        }
    }
    effects_end_group(call->engine->keyspace);
    call->engine->timed = call->command;
}

static void exec(Call *call) {
    if (!call->client->transaction.open) {
        reply_error(call->reply, "ERR EXEC without MULTI");
        return;
    }
    if (call->client->transaction.refused) {
        reply_error(call->reply, "EXECABORT Transaction discarded because of previous errors.");
    } else if (watch_is_broken(call->client, call->now)) {
        reply_null_array(call->reply);
    } else {
        run_queue(call);
    }
    end_transaction(call);
}

static void watch(Call *call) {
    if (call->client->transaction.open) {
        reply_error(call->reply, "ERR WATCH inside MULTI is not allowed");
        return;
    }
    while (args_more(&call->args)) {
        watch_key(&call->engine->watches, call->client, args_next(&call->args), call->now);
    }
    reply_ok(call->reply);
}

static void unwatch(Call *call) {
    watch_clear(&call->engine->watches, call->client);
    reply_ok(call->reply);
}

enum {
    ANY_TIME = CMD_NOSCRIPT | CMD_LOADING | CMD_STALE,
    CONTROL = ANY_TIME | CMD_FAST | CMD_ALLOW_BUSY,
};

// clang-format off
static const Command commands[] = {
    {"multi", multi, 1, CONTROL | CMD_NOT_QUEUED | CMD_FROM_PRIMARY,
     .summary = "Starts queueing commands for EXEC.", .since = "1.2.0"},
    {"exec", exec, 1, ANY_TIME | CMD_SKIP_SLOWLOG | CMD_NOT_QUEUED | CMD_RUNS_QUEUE | CMD_FROM_PRIMARY,
     .summary = "Runs the queued commands as one, unless a watched key has changed.",
     .since = "1.2.0"},
    {"discard", discard, 1, CONTROL | CMD_NOT_QUEUED,
     .summary = "Drops the queued commands and all watches.", .since = "2.0.0"},
    {"watch", watch, -2, CONTROL | CMD_NOT_QUEUED, {KEYS_FROM(1, -1, 1, KEY_RO)},
     .syntax = "key [key ...]",
     .summary = "Makes the next EXEC fail if one of the keys changes first.", .since = "2.2.0"},
    {"unwatch", unwatch, 1, CONTROL,
     .summary = "Forgets all watched keys.", .since = "2.2.0"},
};
// clang-format on

const CommandFamily transaction_commands = {"transactions", commands, COUNT_OF(commands)};
