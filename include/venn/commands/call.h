/* What a handler is given, and the steps that many handlers share. A handler writes exactly one
 * reply, unless it blocks or hands over to job_run. */
#pragma once

#include "venn/commands/args.h"
#include "venn/commands/engine.h"

struct Call {
    Engine *engine;
    Client *client; /* NULL in the commit of a job whose client has gone */
    Db *db;
    Reply *reply;
    Args args;   /* placed after the name, or after a subcommand's; valid during the call only */
    int64_t now; /* milliseconds since the epoch */
    CommandEntry *command;
    CommandEntry *wrapper;  /* the command that runs this one, and whose words precede `args` */
    Effect *effect;         /* NULL unless effects are recorded; see recording.h */
    size_t members_changed; /* for a handler to set; otherwise the keys that it changes count */
    size_t reply_room;      /* a reply of more bytes is replaced by an error */
    uint64_t others_errors; /* replies that were counted while it ran, and were not its own */
    bool atomic;            /* inside EXEC or a script: it may neither block nor leave the loop */
    bool was_blocked;       /* and has been shown to monitors then */
    bool from_primary;
    bool deferred; /* the commit of a job that left the loop */
};

/* Replies with the argument reader's error, if it has one. */
bool call_refuse_bad_args(Call *call);
/* "wrong number of arguments", for what the row's arity cannot express. */
void call_refuse_arity(Call *call);
/* "unknown subcommand or wrong number of arguments". */
void call_refuse_subcommand(Call *call);
/* For a handler that can tell beforehand that its reply would pass `reply_room`. */
void call_refuse_long_reply(Call *call);
/* Shows the command to any monitors. */
void call_show(const Call *call);
/* The request as the client sent it, with any wrapper. */
HeldCommand call_request(const Call *call);
/* The reply of a HELP subcommand, made from the rows of its siblings. */
void call_reply_help(Call *call);

/* Names the changes that follow in keyspace notifications, in the row's class. NULL is none. */
static inline void call_set_event(const Call *call, const char *name) {
    keyspace_set_cause(call->engine->keyspace,
                       (KeyEvent){name ? call->command->event.kind : 0, name});
}

/* Looks a key up for a hit or a miss, without marking it as used. NULL when absent. */
Entry *call_inspect(Call *call, Slice key);
/* Looks a key up and marks it as used. In a command without CMD_WRITE, or with `call_read`, it
 * counts as a hit or a miss. NULL when absent. */
Entry *call_find(Call *call, Slice key);
/* The same for a key that a writing command only reads. */
Entry *call_find_to_read(Call *call, Slice key);
/* As call_find, for one type. False, after the WRONGTYPE reply, when the key holds another. */
bool call_find_typed(Call *call, Slice key, ValueType type, Entry **entry);
/* `*value` is NULL when the key is absent. */
bool call_read(Call *call, Slice key, ValueType type, const Value **value);

/* Replies with an error if `members` more would take the value past its size limit. */
bool call_refuse_growth(Call *call, const Entry *entry, size_t members);
void call_refuse_size(Call *call);

/* In a commit: if the job's result has no room under maxmemory as `key`, replies with the OOM error
 * and frees it. Small work may pass the limit by its own size, as in Redis. */
bool call_refuse_result(Call *call, Db *db, Slice key, Holding result);

/* Ends a STORE command: installs `result` or, if it is empty, deletes the key. Replies with the
 * number of members. */
void call_store(Call *call, Slice key, Value result);

/* A timeout in whole milliseconds. An error goes to the call's arguments. */
int64_t call_parse_milliseconds(Call *call, Slice text);
/* Makes the client wait for one of the keys, and then runs the command again, with the arguments
 * that `call->args` has now. Replies with a null array after the timeout, or at once inside EXEC.
 */
void call_block(Call *call, const Slice *keys, size_t count, Wait wait);

static inline const ValueLimits *call_limits(const Call *call) {
    return &call->engine->settings->limits;
}
