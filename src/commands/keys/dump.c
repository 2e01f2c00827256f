/* DUMP and RESTORE: one value as a payload that Redis and Valkey take too. */
#include "commands/common/expiry.h"
#include "commands/common/member_timing.h"
#include "venn/engine/job.h"
#include "venn/keyspace/effects.h"
#include "venn/persistence/rdb.h"

typedef struct {
    Holding holding;
    RdbDialect dialect;
} Dump;

static void reply_payload(Reply *reply, const Dump *dump) {
    Buffer payload = {0};
    buffer_reserve(&payload, value_memory(&dump->holding.value)); /* growing would copy it */
    rdb_dump(dump->dialect, dump->holding, true, &payload);
    reply_bulk(reply, buffer_slice(&payload));
    buffer_release(&payload);
}

static void dump_compute(void *state, const Workbench *bench) {
    reply_payload(bench->reply, state);
}

static void dump_sources(void *state, SourceVisitor *visit, void *context) {
    Holding *holding = &((Dump *)state)->holding;
    visit(context, &holding->value, SNAPSHOT_ORDER);
    visit(context, &holding->member_deadlines, SNAPSHOT_ORDER);
}

static const JobKind dump_job = {sizeof(Dump), dump_compute, .each_source = dump_sources};

static void dump(Call *call) {
    Slice key = args_next(&call->args);
    const Entry *entry = call_find(call, key);
    if (!entry) {
        reply_null(call->reply);
        return;
    }
    Dump job = {db_holding(call->db, key, entry),
                rdb_dialect_for(call->engine->keyspace, call->engine->settings->dialect)};
    job_run(call, &dump_job, &job, value_cost(&entry->value, value_count(&entry->value)));
}

enum { KEY_ARGUMENT = 1, TTL_ARGUMENT = 2, PAYLOAD_ARGUMENT = 3 };

typedef struct {
    bool replace;
    bool absolute;
    int64_t idle_seconds; /* -1 if not given */
    int64_t frequency;    /* likewise */
} RestoreOptions;

typedef struct {
    int64_t deadline;
    Usage usage;
    bool expired; /* the payload is only checked */
    RestoreOutcome outcome;
    Holding holding;
} RestoreJob;

/* The payload that came may be in a version that only its own server reads. Without its
 * members' deadlines, a value has a form that every server does. */
static void record_restore(const RestoreJob *job, Slice key, Effect *effect) {
    Reply *words = effect_begin(effect, 6, "RESTORE", key);
    reply_bulk_integer(words, job->deadline);
    reply_payload(words, &(Dump){.holding.value = job->holding.value});
    reply_text(words, "REPLACE");
    reply_text(words, "ABSTTL");
    record_member_deadlines(effect, key, &job->holding);
}

static void restore_compute(void *state, const Workbench *bench) {
    RestoreJob *job = state;
    Slice key = bench->argv[KEY_ARGUMENT];
    job->outcome =
        rdb_restore(bench->argv[PAYLOAD_ARGUMENT], key.length, bench->limits, &job->holding);
    if (job->expired) {
        holding_free(&job->holding);
    } else if (job->outcome == RESTORE_DONE && bench->effect) {
        record_restore(job, key, bench->effect);
    }
}

static void skip_restore(Call *call, Slice key) {
    if (call->effect && db_find(call->db, key, call->now)) {
        effect_begin(call->effect, 2, "DEL", key);
    }
    expiry_skip_write(call, key);
}

static void restore_commit(void *state, Call *call) {
    static const char *const errors[] = {
        [RESTORE_BAD_TRAILER] = "ERR DUMP payload version or checksum are wrong",
        [RESTORE_BAD_DATA] = "ERR Bad data format",
    };
    const RestoreJob *job = state;
    Slice key = call->args.argv[KEY_ARGUMENT];
    call->engine->rare_stats.payloads_checked += job->outcome != RESTORE_BAD_TRAILER;
    if (job->outcome == RESTORE_UNKNOWN_TYPE) {
        reply_errorf(call->reply,
                     "ERR Bad data format: the payload holds a %s, a type that Venn lacks",
                     rdb_type_name(call->args.argv[PAYLOAD_ARGUMENT]));
        return;
    }
    if (job->outcome != RESTORE_DONE) {
        reply_error(call->reply, errors[job->outcome]);
        return;
    }
    if (call_refuse_result(call, call->db, key, job->expired ? (Holding){0} : job->holding)) {
        return;
    }
    if (job->expired) {
        skip_restore(call, key);
    } else {
        Holding holding = job->holding;
        holding.deadline = job->deadline;
        call->author.cause = (KeyEvent){EVENTS_GENERIC, "restore"}; /* for RESTORE-ASKING too */
        const Entry *entry = db_install(call->db, key, holding, call->now);
        db_set_usage(call->db, entry, job->usage, call->now);
        call_await_replicas(call, call->command->row->flags & CMD_ASKING);
    }
    reply_ok(call->reply);
}

static const JobKind restore_job = {
    .state_size = sizeof(RestoreJob), .compute = restore_compute, .commit = restore_commit};

static int64_t read_bounded(Args *args, int64_t max, const char *error) {
    int64_t number = args_integer(args);
    if (number < 0 || number > max) {
        args_fail(args, error);
    }
    return number;
}

static RestoreOptions read_restore_options(Args *args) {
    RestoreOptions options = {.idle_seconds = -1, .frequency = -1};
    while (args_more(args)) {
        if (args_take(args, "replace")) {
            options.replace = true;
        } else if (args_take(args, "absttl")) {
            options.absolute = true;
        } else if (options.frequency < 0 && args_take_option(args, "idletime", 1)) {
            options.idle_seconds =
                read_bounded(args, INT64_MAX, "ERR Invalid IDLETIME value, must be >= 0");
        } else if (options.idle_seconds < 0 && args_take_option(args, "freq", 1)) {
            options.frequency =
                read_bounded(args, UINT8_MAX, "ERR Invalid FREQ value, must be >= 0 and <= 255");
        } else {
            args_fail(args, ERROR_SYNTAX);
        }
    }
    return options;
}

static RestoreJob plan_restore(const Call *call, int64_t ttl, RestoreOptions options) {
    RestoreJob job = {.usage = {options.idle_seconds > 0 ? (uint64_t)options.idle_seconds : 0,
                                (uint8_t)options.frequency, options.frequency >= 0}};
    if (ttl > 0) {
        /* As in Redis, a sum that overflows is a time in the past. */
        job.expired =
            __builtin_add_overflow(options.absolute ? 0 : call->now, ttl, &job.deadline) ||
            db_deadline_is_past(call->db, job.deadline, call->now);
    }
    return job;
}

/* Redis judges the options first, then the key, then the time, then the payload. */
static void restore(Call *call) {
    enum { BYTES_PER_MEMBER = 8 };
    Args *args = &call->args;
    Slice key = args_next(args);
    args_span(args, 2);
    RestoreOptions options = read_restore_options(args);
    if (!args->error && !options.replace && call_find(call, key)) {
        args_fail(args, "BUSYKEY Target key name already exists.");
    }
    args->next = TTL_ARGUMENT;
    int64_t ttl = read_bounded(args, INT64_MAX, "ERR Invalid TTL value, must be >= 0");
    if (call_refuse_bad_args(call)) {
        return;
    }
    if (!db_has_room(call->db, 1)) {
        call_refuse_size(call);
        return;
    }
    RestoreJob job = plan_restore(call, ttl, options);
    job_run(call, &restore_job, &job, args->argv[PAYLOAD_ARGUMENT].length / BYTES_PER_MEMBER);
}

#define RESTORE_SYNTAX                                                                             \
    "key ttl serialized-value [REPLACE] [ABSTTL] [IDLETIME seconds] [FREQ frequency]"

// clang-format off
static const Command commands[] = {
    {"dump", dump, 2, CMD_READONLY | CMD_KEYSPACE, {KEY_AT(1, KEY_READ)},
     .syntax = "key",
     .summary = "Returns a key's value as a payload for RESTORE.", .since = "2.6.0",
     .tips = "nondeterministic_output"},
    {"restore", restore, -4, CMD_WRITE | CMD_DENYOOM | CMD_KEYSPACE | CMD_DANGEROUS,
     {KEY_AT(1, KEY_STORE)},
     .syntax = RESTORE_SYNTAX,
     .summary = "Makes a key from a payload that Venn, Redis or Valkey has dumped.",
     .since = "2.6.0"},
};

static const Command asking_row[] = {
    {"restore-asking", restore, -4,
     CMD_WRITE | CMD_DENYOOM | CMD_KEYSPACE | CMD_DANGEROUS | CMD_ASKING | CMD_ACCEPTS_VIEWS,
     {KEY_AT(1, KEY_STORE)}, .syntax = RESTORE_SYNTAX,
     .summary = "RESTORE as MIGRATE sends it in cluster mode. Answers once the replicas have the key.",
     .since = "3.0.0"},
};
// clang-format on

const CommandFamily key_dump_commands = {"generic", commands, COUNT_OF(commands)};
const CommandFamily restore_asking_commands = {"server", asking_row, 1};
