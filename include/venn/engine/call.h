/* What a handler is given, and the steps that many handlers share. A handler writes exactly one
 * reply, unless it blocks or hands over to job_run. */
#pragma once

#include "venn/engine/args.h"
#include "venn/engine/state.h"
#include "venn/keyspace/write.h"

/* How much of a client's word an error repeats. */
enum { QUOTED_MAX = 128 };

/* What the commands of one run of a script may do. */
typedef struct {
    bool read_only;
    bool ignores_maxmemory;
    bool has_written;
    bool keeps_to_one_slot;
    bool has_slot; /* it has used `slot` */
    unsigned slot;
    bool may_repeat; /* it can still be ended without a trace, and be run again later */
    enum { AWAITS_NOTHING, AWAITS_DRAFTS, AWAITS_LOCKS, AWAITS_VIEW } awaits; /* if so, why */
    Link *view_readers; /* the queue to join for AWAITS_VIEW */
    struct Call *outer;
} ScriptRules;

/* What a STORE does besides, as part of a command that wraps it. */
typedef enum { VIEW_NONE, VIEW_DEFINED, VIEW_REBUILT } ViewRole;

/* One run of one command, with all that is its own. */
struct Call {
    Engine *engine;
    Client *client; /* NULL in the commit of a job whose client has gone */
    Db *db;
    Reply *reply;
    Args args;   /* placed after the name, or after a subcommand's; valid during the call only */
    int64_t now; /* milliseconds since the epoch */
    CommandEntry *command;
    const HeldCommand *request; /* as it was sent, so with any command that wraps this one */
    Author author;
    Effect *effect;         /* NULL unless effects are recorded; see recording.h */
    size_t members_changed; /* for a handler to set; otherwise the keys that it changes count */
    size_t reply_room;      /* a reply of more bytes is replaced by an error */
    ScriptRules *script;    /* NULL unless one runs it */
    union {
        CommandFlags flags;  /* see access_flags; 0 until they are needed */
        const char *refusal; /* once it has been refused */
    };
    uint32_t hits;
    uint32_t misses;
    bool atomic;       /* part of another command, so it may not wait */
    bool is_queued;    /* that command is EXEC */
    bool is_rehearsal; /* of a queued STORE, which is only to ask for its draft */
    bool is_timed_later;
    bool fills_cache; /* a STORE whose result would spare others their own: it locks its destination
                       */
    uint8_t view_role; /* a ViewRole */
    bool from_primary;
    bool is_commit; /* of a job that left the loop */
    bool failed;    /* it has replied with an error */
};

/* Where the reply of the client's current command goes. `client` may be NULL. */
static inline Reply *engine_reply_for(Engine *engine, Client *client) {
    return client && !client->muted ? &client->reply : &engine->discarded;
}

/* The request must outlast it. */
static inline Call call_make(Engine *engine, Client *client, const HeldCommand *request,
                             int64_t now) {
    CommandEntry *command = request->command;
    return (Call){
        .engine = engine,
        .client = client,
        .db = client->db,
        .reply = engine_reply_for(engine, client),
        .args = {request->argv, request->argc, command ? command->name_words : 1, NULL},
        .now = now,
        .command = command,
        .request = request,
        .author = {.client_id = client->id},
        .from_primary = client->peer == PEER_PRIMARY,
    };
}

/* The client that has sent the command, or the script that runs it. */
static inline Client *call_sender(const Call *call) {
    return call->script ? call->script->outer->client : call->client;
}

/* Whether what that client has sent can wait, and then run from its start again. */
static inline bool call_may_be_repeated(const Call *call) {
    return call->script ? call->script->may_repeat : !call->atomic || call->is_rehearsal;
}

/* Turns the call of a wrapping command into one of the command that it wraps. */
void call_enter(Call *call, CommandEntry *wrapped);
/* The command is to run from its start again, after a wait. It has done nothing yet. */
void call_park(const Call *call, WaitReason reason, Link *queue);

/* For a handler that has done a step of long work, and is not atomic: it runs again next turn. */
static inline void call_yield(const Call *call) {
    call_park(call, WAIT_TURN, &call->engine->waits.next_turn);
}

/* If `is_needed`, the reply is sent only once the connected replicas have all that is written by
 * now, so a failover cannot take back what it says. */
static inline void call_await_replicas(const Call *call, bool is_needed) {
    if (is_needed && call->client && !engine_is_repeating(call->engine)) {
        Client *sender = call_sender(call);
        sender->wrote = sender->needs_replicas = true;
    }
}

/* Replies with the argument reader's error, if it has one. */
bool call_refuse_bad_args(Call *call);
/* "wrong number of arguments", for what the row's arity cannot express. */
void call_refuse_arity(Call *call);
/* "unknown subcommand or wrong number of arguments". */
void call_refuse_subcommand(Call *call);
/* For a handler that can tell beforehand that its reply would pass `reply_room`. */
void call_refuse_long_reply(Call *call);
/* Shows the command to any monitors, unless that was done when it blocked. */
void call_show(const Call *call);
/* The reply of a HELP subcommand, made from the rows of its siblings. */
void call_reply_help(Call *call);

/* Names the changes that follow in keyspace notifications, in the row's class. NULL is none. */
static inline void call_set_event(Call *call, const char *name) {
    call->author.cause = (KeyEvent){name ? call->command->event.kind : 0, name};
}

/* Looks a key up for a hit or a miss, without marking it as used. NULL when absent. */
const Entry *call_inspect(Call *call, Slice key);
/* Looks a key up and marks it as used. In a command without CMD_WRITE, or with `call_read`, it
 * counts as a hit or a miss. NULL when absent. */
const Entry *call_find(Call *call, Slice key);
/* The same for a key that a writing command only reads. */
const Entry *call_find_to_read(Call *call, Slice key);
/* As call_find, for one type. False, after the WRONGTYPE reply, when the key holds another. */
bool call_find_typed(Call *call, Slice key, ValueType type, const Entry **entry);
/* For a source of a STORE, which is a set or, with `takes_zsets`, a sorted set. No value if it is
 * absent, or if it holds another type and a view is being built again. Otherwise that is an error
 * of the arguments. */
Value call_find_source(Call *call, Slice key, bool takes_zsets);
/* `*value` is NULL when the key is absent. */
bool call_read(Call *call, Slice key, ValueType type, const Value **value);

/* Replies with an error if `members` more would take the value past its size limit. */
bool call_refuse_growth(Call *call, const Entry *entry, size_t members);
void call_refuse_size(Call *call);

/* In a commit: if the job's result cannot be kept as `key`, because writes are refused by now or
 * there is no room under maxmemory, replies with the error and frees it. Small work may pass the
 * limit by its own size, as in Redis. */
bool call_refuse_result(Call *call, Db *db, Slice key, Holding result);

/* Ends a STORE command: installs `result` or, if it is empty, deletes the key. Replies with the
 * number of members. */
void call_store(Call *call, Slice key, Value result);

static inline const ValueLimits *call_limits(const Call *call) {
    return &call->engine->settings->limits;
}
