/* The steps of running a command that the engine's own files share. */
#pragma once

#include "venn/commands/call.h"

/* How much of an unknown command an error repeats. */
enum { QUOTED_MAX = 128 };

/* Reads the clock, and charges the time since the last reading to the command that has run. */
void engine_tick(Engine *engine, CommandEntry *next);

/* The same straight after a request, which is reported if it has run and was slow. */
void engine_tick_after(Engine *engine, Client *client, const HeldCommand *request,
                       CommandEntry *next);

static inline int64_t engine_now(const Engine *engine) {
    return engine->now_us / 1000;
}

/* Where the reply of the client's current command goes. `client` may be NULL. */
static inline Reply *engine_reply_for(Engine *engine, Client *client) {
    return client && !client->muted ? &client->reply : &engine->discarded;
}

Call call_make(Engine *engine, Client *client, const HeldCommand *request, int64_t now);
/* Turns the call of a wrapping command into one of the command that it wraps. */
void call_enter(Call *call, CommandEntry *wrapped);
/* Runs the handler and, unless the client now waits, counts the command. */
void call_invoke(Call *call);
/* Replaces what the call has written after `start` pending bytes, if that passes its room. */
void call_bound_reply(Call *call, size_t start);
/* `errors_before` is the engine's count of error replies when the command began. */
void call_count(Call *call, uint64_t errors_before);

/* Gives the client its own copy of the call's command, unless it is running from that copy. */
void call_hold(const Call *call);

/* Runs a command that has passed all checks, or parks it; then serves blocked clients. */
void dispatch_admitted(Engine *engine, Client *client, const HeldCommand *request);
void dispatch_serve_blocked(Engine *engine);

/* Whether a request has no place in a stream of effects, unless its row has one of the flags in
 * `also`. If so, says why. */
bool replay_objects(const HeldCommand *request, CommandFlags also, Buffer *why);

/* Finds the commands of a batch, and prefetches for them. */
void dispatch_resolve(const Engine *engine, const Client *client, const Request *requests,
                      size_t count, HeldCommand *resolved);
/* Starts loading the keys and members that the requests will look up. */
void dispatch_prefetch(const Client *client, const HeldCommand *requests, size_t count);

static inline size_t engine_reply_limit(const Engine *engine) {
    size_t output = engine->settings->max_output;
    return output > 0 && output < engine->settings->max_reply ? output
                                                              : engine->settings->max_reply;
}
