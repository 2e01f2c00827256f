/* Runs the commands of a log. They are neither recorded, counted nor announced. */
#include "venn/engine/replay.h"

#include "venn/engine/admission.h"
#include "venn/engine/resolve.h"
#include "venn/engine/upstream.h"

typedef struct {
    Replay replay;
    Engine *engine;
    Client client;
    CarrierReader carriers;
} Replayer;

static void keep_error(void *context, Slice message) {
    buffer_append(context, message);
}

/* A log may be a copy of a primary's stream, whose talk about the link means nothing here. */
static void run_command(Replayer *replayer, const HeldCommand *request, Buffer *why) {
    Engine *engine = replayer->engine;
    Call call = call_make(engine, &replayer->client, request, engine_now(engine));
    if (admit(&call, FROM_LOG) != VERDICT_RUN) {
        call_explain_refusal(&call, why);
        return;
    }
    const Command *row = call.command->row;
    if (!(row->flags & CMD_FROM_PRIMARY)) {
        call.reply->on_error = row->flags & CMD_REPLAYED ? NULL : keep_error;
        call.reply->on_error_context = why;
        call.atomic = true;
        call.reply_room = INT64_MAX;
        row->handler(&call);
    }
}

static size_t run_commands(Replay *replay, const Request *requests, size_t count, Buffer *why) {
    Replayer *replayer = CONTAINER_OF(replay, Replayer, replay);
    Engine *engine = replayer->engine;
    Client *client = &replayer->client;
    size_t why_before = why->length;
    HeldCommand resolved[REQUEST_BATCH_MAX];
    size_t done = 0;
    while (done < count && why->length == why_before) {
        size_t index = done % REQUEST_BATCH_MAX;
        if (index == 0) {
            size_t left = count - done;
            requests_resolve(engine->commands, client, requests + done,
                             left < REQUEST_BATCH_MAX ? left : REQUEST_BATCH_MAX, resolved);
        }
        const HeldCommand *request =
            carrier_open(&replayer->carriers, engine->commands, &resolved[index]);
        db_expect_next(client->db);
        run_command(replayer, request, why);
        done += why->length == why_before;
    }
    reply_release(&client->reply);
    return done;
}

bool engine_replay_log(Engine *engine, AofNames names, Load *load, bool may_cut_tail) {
    Replayer replayer = {{run_commands, may_cut_tail}, .engine = engine};
    client_init(&replayer.client, 0, keyspace_db(engine->keyspace, 0));
    keyspace_ignore_deadlines(engine->keyspace, true);
    Author *outer = keyspace_set_author(engine->keyspace, &(Author){0});
    bool loaded = aof_load(names, load, &replayer.replay);
    keyspace_set_author(engine->keyspace, outer);
    keyspace_ignore_deadlines(engine->keyspace, false);
    carrier_reader_release(&replayer.carriers);
    client_release(&replayer.client);
    engine->flushed_all = false;
    return loaded;
}
