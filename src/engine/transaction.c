#include "venn/engine/transaction.h"

#include "venn/engine/access.h"
#include "venn/engine/admission.h"
#include "venn/engine/drafts.h"
#include "venn/engine/holes.h"
#include "venn/engine/invoke.h"
#include "venn/engine/resolve.h"

/* The replies of a transaction share one limit. Past it only the shortest are still given, such as
 * a count or an error, and that of a write which has changed something. */
static size_t reply_room_after(const Engine *engine, size_t used) {
    enum { ALWAYS_GIVEN = 256 };
    size_t limit = engine_reply_limit(engine);
    return used + ALWAYS_GIVEN > limit ? ALWAYS_GIVEN : limit - used;
}

static bool is_store(const HeldCommand *request) {
    return (request->command->row->flags & CMD_STORES) || request->command->row->wraps > 0;
}

/* A STORE's handler changes nothing, so it can be run early to ask for its draft. What the commands
 * before it go on to write is then patched like anyone's writes. */
static void rehearse(void *context, Db *db, const HeldCommand *request) {
    const Call *exec = context;
    if (is_store(request)) {
        Reply unheard = reply_make(2);
        Call call = call_make(exec->engine, exec->client, request, exec->now);
        call.db = db;
        call.reply = &unheard;
        call.reply_room = INT64_MAX;
        call.atomic = call.is_rehearsal = true;
        request->command->row->handler(&call);
        reply_release(&unheard);
    }
}

bool transaction_awaits_drafts(Call *exec) {
    const Transaction *transaction = &exec->client->transaction;
    bool stores = false;
    for (size_t i = 0; i < transaction->count; i++) {
        stores |= is_store(&transaction->commands[i]);
    }
    if (!stores || exec->from_primary || exec->atomic) {
        return false;
    }
    access_each_queued(exec, rehearse, exec);
    return drafts_await(exec);
}

/* Every command sees the same time, so no key expires halfway through. */
void transaction_run(Call *exec) {
    Engine *engine = exec->engine;
    Client *client = exec->client;
    const Transaction *transaction = &client->transaction;
    size_t start = reply_pending(exec->reply);
    reply_array(exec->reply, transaction->count);
    effects_begin_group(engine->keyspace);
    for (size_t i = 0; i < transaction->count; i++) {
        const HeldCommand *request = &transaction->commands[i];
        if (i % REQUEST_BATCH_MAX == 0) {
            size_t left = transaction->count - i;
            requests_prefetch(client->db, request,
                              left < REQUEST_BATCH_MAX ? left : REQUEST_BATCH_MAX);
        }
        db_expect_next(client->db);
        Call queued = call_make(engine, client, request, exec->now);
        queued.atomic = queued.is_queued = true;
        queued.reply_room =
            reply_room_after(engine, client->muted ? 0 : reply_pending(exec->reply) - start);
        engine->meter.timed = queued.command;
        if (admit(&queued, FROM_EXEC) == VERDICT_RUN) {
            call_invoke(&queued);
        }
        meter_conclude(&engine->meter, client, request, NULL);
        if (exec->from_primary && engine->upstream.fault.length > 0) {
            break;
        }
    }
    effects_end_group(engine->keyspace);
    engine->meter.timed = exec->command;
    holes_await(exec, start);
}
