/* First come the rules that refuse a command, in Redis's order, since the first to object gives the
 * error. Then come the reasons to wait. Each rule first tests something that is seldom so, which
 * leaves a common command a few instructions for each. */
#include "venn/engine/admission.h"

#include "engine/views/gate.h"
#include "venn/base/log.h"
#include "venn/engine/locks.h"
#include "venn/engine/rights.h"
#include "venn/keyspace/member_deadlines.h"

enum {
    FROM_USERS = FROM_CLIENT | FROM_BLOCKED,
    FROM_RECORDS = FROM_PRIMARY | FROM_LOG,
    FROM_ANYWHERE = FROM_USERS | FROM_RECORDS | FROM_SCRIPT | FROM_REPLICA,
};

/* Stands for an error that is worded for the request. */
static const char wrong_arity[] = "wrong number of arguments";
static const char only_subscriptions[] = "not while subscribed";

static CommandFlags row_flags(const Call *call) {
    return call->command->row->flags;
}

static const char *unless(bool is_allowed, const char *error) {
    return is_allowed ? NULL : error;
}

/* A file or a primary must not be able to reconfigure or stop the server. */
static const char *is_recordable(Call *call) {
    CommandFlags fitting =
        CMD_WRITE | CMD_MAY_WRITE | CMD_SWITCHES_DB | CMD_REPLAYED | CMD_FROM_PRIMARY;
    if (!(row_flags(call) & fitting)) {
        return "it is not a write";
    }
    return unless(call->command->row->wraps == 0 && !(row_flags(call) & CMD_RUNS_SCRIPT),
                  "only the effects of this command are recorded");
}

static const char *suits_replica(Call *call) {
    return unless(row_flags(call) & CMD_FROM_REPLICA, "a replica does not send it");
}

/* A parent that is given arguments has been given a subcommand that it lacks. */
static const char *has_arity(Call *call) {
    size_t argc = call->request->argc;
    return unless(command_accepts_argc(call->command->row, argc) &&
                      (!call->command->subcommands || argc == 1),
                  wrong_arity);
}

static const char *is_enabled(Call *call) {
    return unless(!(row_flags(call) & CMD_GUARDED) ||
                      allowance_covers(call->engine->settings->debug_command, call->client),
                  "ERR DEBUG command not allowed. If the enable-debug-command option is set to "
                  "\"local\", you can run it from a local connection, otherwise you need to set "
                  "this option in the configuration file, and then restart the server.");
}

static const char *is_authenticated(Call *call) {
    return unless(!engine_needs_password(call->engine, call->client) ||
                      (row_flags(call) & CMD_NO_AUTH),
                  "NOAUTH Authentication required.");
}

static const char *suits_transaction(Call *call) {
    return unless(!call->client->transaction.open || !(row_flags(call) & CMD_NO_MULTI),
                  "ERR Command not allowed inside a transaction");
}

static const char *suits_script(Call *call) {
    if (row_flags(call) & CMD_NOSCRIPT) {
        return "ERR This Redis command is not allowed from script";
    }
    return unless(!call->engine->refuses_stale || (row_flags(call) & CMD_STALE),
                  "ERR Can not execute the command on a stale replica");
}

static inline const char *is_permitted(Call *call) {
    return call->client->user->is_unrestricted ? NULL : rights_objection(call);
}

static const char *suits_read_only_script(Call *call) {
    return unless(!call->script->read_only || !(row_flags(call) & (CMD_WRITE | CMD_MAY_WRITE)),
                  "ERR Write commands are not allowed from read-only scripts.");
}

static const char *is_not_busy(Call *call) {
    const char *refusal = call->engine->busy_refusal;
    return unless(!refusal || (row_flags(call) & CMD_ALLOW_BUSY), refusal);
}

static inline const char *is_served_here(Call *call) {
    Router *router = call->engine->router;
    return router ? router->objection(router, call) : NULL;
}

/* After its first write a script may go on, or it would be left half done. */
static bool is_halfway(const Call *call) {
    return call->script && call->script->has_written;
}

static inline const char *may_write(Call *call) {
    const Engine *engine = call->engine;
    const char *refusal = engine_write_refusal(engine);
    if (!refusal || is_halfway(call)) {
        return NULL;
    }
    bool shows_health =
        engine->write_refusal && !call->script && (row_flags(call) & CMD_SHOWS_HEALTH);
    return unless(!shows_health && !(access_flags(call) & CMD_WRITE), refusal);
}

static const char *has_fresh_data(Call *call) {
    return unless(
        !call->engine->refuses_stale || (access_flags(call) & CMD_STALE),
        "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.");
}

static const char *suits_monitor(Call *call) {
    return unless(!client_is_monitor(call->client) ||
                      !(row_flags(call) & (CMD_WRITE | CMD_READONLY | CMD_MAY_WRITE)),
                  "ERR Replica can't interact with the keyspace");
}

static const char *is_loaded(Call *call) {
    return unless(!call->engine->loading || (row_flags(call) & CMD_LOADING),
                  "LOADING Redis is loading the dataset in memory");
}

static const char *fits_database(Call *call) {
    return unless(!(row_flags(call) & (CMD_DENYOOM | CMD_SETS_DEADLINE)) ||
                      db_has_room(call->db, call->request->argc),
                  "OOM command not allowed when the database holds its limit of 14 GiB of key "
                  "names");
}

/* For a command within another, which can neither evict nor wait. A script that declares its writes
 * has been given room as a whole. */
static const char *could_be_kept(Call *call) {
    const ScriptRules *script = call->script;
    bool is_exempt = call->engine->settings->memory.bytes == 0 ||
                     (script && (script->has_written || script->ignores_maxmemory));
    return unless(is_exempt || !(row_flags(call) & CMD_DENYOOM) ||
                      keyspace_can_keep(call->engine->keyspace, 1, 0),
                  ERROR_NO_MEMORY);
}

static const char *suits_subscriber(Call *call) {
    return unless(!client_is_subscriber(call->client) || call->client->reply.protocol != 2 ||
                      (row_flags(call) & CMD_WHILE_SUBSCRIBED),
                  only_subscriptions);
}

typedef struct {
    Call *call;
    Origin origin;
    const char *objection;
} Hearing;

static inline __attribute__((always_inline)) void apply(Hearing *hearing, unsigned origins,
                                                        const char *(*rule)(Call *call)) {
    if (!hearing->objection && (hearing->origin & origins)) {
        hearing->objection = rule(hearing->call);
    }
}

/* For a known origin, only the tests of its rules are left. From a table, each would be a call. */
static inline __attribute__((always_inline)) const char *first_objection(Call *call,
                                                                         Origin origin) {
    Hearing hearing = {call, origin, NULL};
    apply(&hearing, FROM_RECORDS, is_recordable);
    apply(&hearing, FROM_REPLICA, suits_replica);
    apply(&hearing, FROM_ANYWHERE, has_arity);
    apply(&hearing, FROM_CLIENT, is_enabled);
    apply(&hearing, FROM_USERS, is_authenticated);
    apply(&hearing, FROM_CLIENT, suits_transaction);
    apply(&hearing, FROM_SCRIPT, suits_script);
    apply(&hearing, FROM_USERS | FROM_EXEC | FROM_SCRIPT, is_permitted);
    apply(&hearing, FROM_SCRIPT, suits_read_only_script);
    apply(&hearing, FROM_CLIENT, is_not_busy);
    apply(&hearing, FROM_USERS | FROM_SCRIPT, is_served_here);
    apply(&hearing, FROM_USERS | FROM_SCRIPT, may_write);
    apply(&hearing, FROM_USERS, has_fresh_data);
    apply(&hearing, FROM_CLIENT, suits_monitor);
    apply(&hearing, FROM_CLIENT, is_loaded);
    apply(&hearing, FROM_USERS | FROM_SCRIPT, fits_database);
    apply(&hearing, FROM_BLOCKED | FROM_SCRIPT, could_be_kept);
    apply(&hearing, FROM_CLIENT, suits_subscriber);
    return hearing.objection;
}

static void reply_unknown(Reply *reply, const Slice *argv, size_t argc) {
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

/* The body of such a request would otherwise run as inline commands. */
static bool is_http(Slice name) {
    return slice_is_word(name, "POST") || slice_is_word(name, "Host:");
}

static __attribute__((cold)) Verdict refuse_unknown(Call *call, Origin origin) {
    const HeldCommand *request = call->request;
    call->refusal = carrier_is_marked(request) ? "the command that it carries is damaged"
                                               : "Venn does not have this command, or its type";
    if (origin == FROM_SCRIPT) {
        reply_error(call->reply, "ERR Unknown Redis command called from script");
    } else if (origin == FROM_CLIENT && is_http(request->argv[0])) {
        log_write(LOG_WARNING, "Closing a connection that sent an HTTP request. A web page may be "
                               "trying to reach the server through a browser");
        call->client->state = CLIENT_CLOSING;
    } else if (origin == FROM_CLIENT) {
        reply_unknown(call->reply, request->argv, request->argc);
    }
    return VERDICT_REFUSED;
}

/* An EXEC that cannot run ends its transaction. A client must see a redirection as it is. */
static void abort_transaction(const Call *call, const char *reason) {
    const Router *router = call->engine->router;
    if (router && reason == router->error.data) {
        reply_error(call->reply, reason);
    } else {
        reply_errorf(call->reply, "EXECABORT Transaction discarded because of: %s",
                     reason == wrong_arity ? "wrong number of arguments for 'exec' command"
                                           : reason);
    }
    transaction_discard(&call->client->transaction);
    watch_clear(&call->engine->watches, call->client);
}

static __attribute__((cold)) Verdict refuse(Call *call, Origin origin, const char *reason) {
    call->refusal = reason;
    if (origin & (FROM_RECORDS | FROM_REPLICA)) {
        return VERDICT_REFUSED;
    }
    if (call->command->subcommands && call->request->argc > 1) {
        call_refuse_subcommand(call);
        return VERDICT_REFUSED;
    }
    call->command->stats.rejected++;
    if (reason == wrong_arity && origin == FROM_SCRIPT) {
        reply_error(call->reply, "ERR Wrong number of args calling Redis command from script");
    } else if (reason == only_subscriptions) {
        reply_errorf(call->reply,
                     "ERR Can't execute '%s': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT "
                     "/ RESET are allowed in this context",
                     call->command->row->name);
    } else if ((row_flags(call) & CMD_RUNS_QUEUE) && origin == FROM_CLIENT) {
        abort_transaction(call, reason);
    } else if (reason == wrong_arity) {
        call_refuse_arity(call);
    } else {
        reply_error(call->reply, reason);
    }
    return VERDICT_REFUSED;
}

static __attribute__((cold)) bool is_paused(Call *call) {
    Engine *engine = call->engine;
    bool waits = engine->pause == PAUSE_ALL || (access_flags(call) & (CMD_WRITE | CMD_MAY_WRITE));
    if (waits) {
        call_park(call, WAIT_PAUSE, &engine->waits.paused);
    }
    return waits;
}

/* Any command evicts a little, so eviction keeps pace with any number of them. One that may add
 * data needs the room, and takes it in order of arrival, or writers of big values could keep it
 * from each other for ever. It stands in that line only once: going back to it would cost a command
 * its place at the barrier, and there it would lose its place in this one. */
static __attribute__((noinline)) Verdict find_room(Call *call) {
    Engine *engine = call->engine;
    Link *queue = &engine->waits.room;
    Room room = keyspace_make_room(engine->keyspace, call->now);
    if (room == ROOM_ENOUGH && list_is_empty(queue)) {
        return VERDICT_RUN;
    }
    Wait *wait = &call->client->wait;
    wait->has_had_room |= room == ROOM_ENOUGH && wait_first(queue) == wait;
    if (wait->has_had_room && room != ROOM_NONE) {
        return VERDICT_RUN;
    }
    /* A script that declares nothing waits too, but is refused only if it comes to add data. */
    CommandFlags flags = access_flags(call);
    bool may_add = (flags & CMD_RUNS_SCRIPT) && (flags & CMD_MAY_WRITE) && room != ROOM_NONE;
    if (!(flags & CMD_DENYOOM) && !may_add) {
        return VERDICT_RUN;
    }
    if (room == ROOM_NONE) {
        return refuse(call, FROM_CLIENT, ERROR_NO_MEMORY);
    }
    if (room == ROOM_LOCKED && engine->jobs.running > 0) {
        locks_park_at_barrier(call);
    } else {
        engine->upkeep.is_due = true;
        call_park(call, WAIT_ROOM, queue);
    }
    return VERDICT_PARKED;
}

/* Members go on expiring while a command waits for their reaping. So each time that it has waited,
 * it does more of that itself. */
static bool waits_for_reaping(void *context, Access access) {
    enum { DOUBLINGS_MAX = 20 };
    const Call *call = context;
    Wait *wait = &call->client->wait;
    for (size_t steps = (size_t)1 << wait->reapings; steps > 0; steps--) {
        if (!db_reap_some_members(access.db, access.key, call->now)) {
            return false;
        }
    }
    wait->reapings += wait->reapings < DOUBLINGS_MAX ? 2 : 0;
    Waitlist *list = locks_park_on_key(call, access, WAIT_REAPING);
    if (list_is_empty(&list->flag_link)) {
        list_append(&call->engine->waits.reaping, &list->flag_link);
    }
    return true;
}

static inline bool may_use_keys(Call *call) {
    Engine *engine = call->engine;
    return (engine->jobs.running == 0 || locks_admit(call)) &&
           !(keyspace_may_have_due_members(engine->keyspace, call->now) &&
             access_any(call, waits_for_reaping, call));
}

static __attribute__((noinline)) Verdict pass_views(Call *call, Origin origin) {
    ViewVerdict verdict = views_admit(call);
    return verdict == VIEWS_WRITTEN   ? refuse(call, origin, ERROR_WRITES_TO_VIEW)
           : verdict == VIEWS_AWAITED ? VERDICT_PARKED
                                      : VERDICT_RUN;
}

/* What a log or a primary writes to a view is how it has changed. */
static inline Verdict heed_views(Call *call, Origin origin) {
    bool is_heeded = call->engine->views.names.count > 0 &&
                     (origin & (FROM_USERS | FROM_SCRIPT | FROM_EXEC)) && !call->from_primary;
    return is_heeded ? pass_views(call, origin) : VERDICT_RUN;
}

static Verdict queue_for_exec(Call *call, Origin origin) {
    Engine *engine = call->engine;
    bool is_limited = origin == FROM_CLIENT && engine->settings->memory.bytes > 0;
    if (is_limited && (access_flags(call) & CMD_DENYOOM) &&
        keyspace_make_room(engine->keyspace, call->now) == ROOM_NONE) {
        return refuse(call, origin, ERROR_NO_MEMORY);
    }
    return VERDICT_QUEUE;
}

static inline __attribute__((always_inline)) Verdict decide(Call *call, Origin origin) {
    Engine *engine = call->engine;
    if (!call->command) {
        return refuse_unknown(call, origin);
    }
    const char *objection = first_objection(call, origin);
    if (objection) {
        return refuse(call, origin, objection);
    }
    if (!(origin & (FROM_USERS | FROM_PRIMARY))) {
        return heed_views(call, origin);
    }
    /* Under a busy script, nobody could be woken and nothing may be evicted. */
    if (engine->pause != PAUSE_NONE && !engine->busy_refusal && is_paused(call)) {
        return VERDICT_PARKED;
    }
    if (call->client->transaction.open && !(row_flags(call) & CMD_NOT_QUEUED)) {
        return queue_for_exec(call, origin);
    }
    if (engine->busy_refusal) {
        return VERDICT_RUN;
    }
    if (origin == FROM_CLIENT && engine->settings->memory.bytes > 0 && !engine->loading) {
        Verdict verdict = find_room(call);
        if (verdict != VERDICT_RUN) {
            return verdict;
        }
    }
    /* The key that a blocked pop is served from has just been written, so no job has it, and its
     * other keys can hold nothing to pop. */
    bool needs_keys = origin != FROM_BLOCKED || call->client->block.uses_other_keys;
    return !needs_keys || may_use_keys(call) ? heed_views(call, origin) : VERDICT_PARKED;
}

static __attribute__((noinline)) Verdict decide_for_other(Call *call, Origin origin) {
    return origin == FROM_SCRIPT ? decide(call, FROM_SCRIPT)
           : origin == FROM_EXEC ? decide(call, FROM_EXEC)
                                 : decide(call, origin);
}

Verdict admit(Call *call, Origin origin) {
    return origin == FROM_CLIENT ? decide(call, FROM_CLIENT) : decide_for_other(call, origin);
}
