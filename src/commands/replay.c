/* Runs the commands of a log. They skip the checks and the counts that are meant for clients. */
#include "dispatch.h"

static void keep_error(void *context, Slice message) {
    buffer_append(context, message);
}

/* A file must not be able to reconfigure or stop the server. */
static const char *objection(const HeldCommand *request) {
    if (!request->command) {
        return "Venn does not have this command, or its type";
    }
    if (!(request->command->row->flags & (CMD_WRITE | CMD_SWITCHES_DB))) {
        return "it is not a write";
    }
    return command_accepts_argc(request->command->row, request->argc) ? NULL
                                                                      : "wrong number of arguments";
}

/* Of a command that Venn lacks, the first argument is most likely the key. */
static void explain(Buffer *why, const char *reason, const HeldCommand *request) {
    buffer_append(why, slice_of(reason));
    if (!request->command && request->argc > 1) {
        Slice first = request->argv[1];
        buffer_printf(why, " (for '%.*s')", quoted_prefix(first, QUOTED_MAX), first.data);
    }
}

size_t engine_replay(Engine *engine, Client *client, const Request *requests, size_t count,
                     Buffer *why) {
    client->reply.on_error = keep_error;
    client->reply.on_error_context = why;
    EngineStats stats = engine->stats;
    size_t why_before = why->length;
    HeldCommand resolved[REQUEST_BATCH_MAX];
    size_t done = 0;
    while (done < count && why->length == why_before) {
        size_t index = done % REQUEST_BATCH_MAX;
        if (index == 0) {
            size_t left = count - done;
            dispatch_resolve(engine, client, requests + done,
                             left < REQUEST_BATCH_MAX ? left : REQUEST_BATCH_MAX, resolved);
        }
        const char *reason = objection(&resolved[index]);
        if (reason) {
            explain(why, reason, &resolved[index]);
        } else {
            Call call = call_make(engine, client, &resolved[index], engine_now(engine));
            call.atomic = true;
            call.command->row->handler(&call);
        }
        done += why->length == why_before;
    }
    reply_release(&client->reply);
    engine->stats = stats;
    return done;
}
