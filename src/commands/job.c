#include "venn/commands/job.h"

#include "access.h"
#include "dispatch.h"
#include "gate.h"
#include "recording.h"
#include "upstream.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/keyspace/pins.h"

typedef struct Job {
    Task task;
    Link link; /* among the running jobs */
    const JobKind *kind;
    Engine *engine;
    Client *client; /* NULL once it has gone */
    Db *db;
    HeldCommand request;
    CommandEntry *wrapped; /* what runs, if the request is a wrapper's */
    size_t next_argument;
    int64_t now;
    int64_t deadline; /* the first among its keys and their members */
    bool overdue;
    bool from_primary;
    size_t reply_room;

    /* The worker's own. */
    Reply reply;
    Effect effect;
    bool records;
    Random random;
    ValueLimits limits;
    int64_t microseconds;
    size_t drafts; /* the memory that compute has added, which counts as data from the commit on */
    max_align_t state[];
} Job;

static Pin pin_for(const Job *job, Access access) {
    return (Pin){.sources = !access.writes,
                 .destinations = access.writes,
                 .withheld = (uint32_t)(access.writes && job->kind->in_place) + job->overdue};
}

static bool pin(void *context, Access access) {
    Job *job = context;
    /* Reaps the key if it has expired, which must come before the pin. */
    const Entry *entry = db_find(access.db, access.key, job->now);
    int64_t deadline = entry ? db_next_deadline(access.db, access.key, entry) : NO_DEADLINE;
    if (deadline != NO_DEADLINE && deadline < job->deadline) {
        job->deadline = deadline;
    }
    db_pin_add(access.db, access.key, pin_for(job, access));
    return false;
}

static bool unpin(void *context, Access access) {
    db_pin_subtract(access.db, access.key, pin_for(context, access));
    return false;
}

static void note_first_deadline(Jobs *jobs) {
    jobs->first_deadline = INT64_MAX;
    for (Link *link = jobs->running.next; link != &jobs->running; link = link->next) {
        const Job *job = CONTAINER_OF(link, Job, link);
        int64_t deadline = job->overdue ? INT64_MAX : job->deadline;
        jobs->first_deadline = deadline < jobs->first_deadline ? deadline : jobs->first_deadline;
    }
}

static Call call_of(const Job *job) {
    Call call = call_make(job->engine, job->client, &job->request, job->now);
    if (job->wrapped) {
        call_enter(&call, job->wrapped);
    }
    call.db = job->db;
    call.args.next = job->next_argument;
    call.atomic = true;
    call.deferred = true;
    call.from_primary = job->from_primary;
    call.reply_room = job->reply_room;
    return call;
}

static bool withhold(void *context, Access access) {
    (void)context;
    db_pin_add(access.db, access.key, (Pin){.withheld = 1});
    return false;
}

void jobs_withhold_overdue(Jobs *jobs, int64_t now) {
    if (now <= jobs->first_deadline) {
        return;
    }
    for (Link *link = jobs->running.next; link != &jobs->running; link = link->next) {
        Job *job = CONTAINER_OF(link, Job, link);
        if (!job->overdue && job->deadline < now) {
            job->overdue = true;
            jobs->overdue_count++;
            Call call = call_of(job);
            access_any(&call, withhold, NULL);
        }
    }
    note_first_deadline(jobs);
}

static void draft(void *context) {
    Job *job = context;
    const Slice *argv = job->request.argv + job->request.command->row->wraps;
    Workbench bench = {&job->reply, &job->random, &job->limits, argv,
                       job->records ? &job->effect : NULL};
    job->kind->compute(job->state, &bench);
}

static void compute(Task *task) {
    Job *job = CONTAINER_OF(task, Job, task);
    int64_t start = clock_steady_us();
    job->drafts = mem_draft(draft, job);
    job->microseconds = clock_steady_us() - start;
}

static void conclude(const JobKind *kind, void *state, Call *call) {
    if (kind->commit) {
        kind->commit(state, call);
    }
    if (kind->release) {
        kind->release(state);
    }
}

static void commit(Job *job) {
    Call call = call_of(job);
    call.effect = job->records ? &job->effect : NULL;
    uint64_t errors_before = job->engine->stats.error_replies;
    access_any(&call, unpin, job);
    uint64_t changes_before = keyspace_stats(job->engine->keyspace)->changes;
    mem_recount(MEM_DRAFTS, MEM_DATA, job->drafts);
    size_t start = reply_pending(call.reply);
    reply_splice(call.reply, &job->reply);
    keyspace_set_cause(job->engine->keyspace, call.command->event);
    conclude(job->kind, job->state, &call);
    call_bound_reply(&call, start);
    call_record(&call, changes_before);
    call_count(&call, errors_before);
}

static void report_if_idle(Jobs *jobs) {
    void (*callback)(void *context) = jobs->when_idle;
    if (callback && jobs->running_count == 0) {
        jobs->when_idle = NULL;
        callback(jobs->when_idle_context);
    }
}

static void finish(Task *task) {
    Job *job = CONTAINER_OF(task, Job, task);
    Engine *engine = job->engine;
    list_remove(&job->link);
    engine->jobs.running_count--;
    engine->jobs.overdue_count -= job->overdue;
    engine->jobs.in_place_count -= job->kind->in_place;
    note_first_deadline(&engine->jobs);
    engine_tick(engine, job->request.command);
    if (job->client) {
        client_admit_pushes(job->client);
    }
    engine->upstream.has_job &= !job->from_primary;
    upstream_apply(engine, job->from_primary);
    commit(job);
    upstream_apply(engine, false);
    engine->now_us -= job->microseconds; /* the command is charged with the worker's time too */
    engine_tick_after(engine, job->client, &job->request, job->request.command);
    dispatch_serve_blocked(engine);
    report_if_idle(&engine->jobs);
    gate_reopen(engine);
    engine_tick(engine, NULL);
    if (job->client) {
        job->client->job = NULL;
        job->client->state = CLIENT_READY;
        engine->resumed(job->client);
    }
    reply_release(&job->reply);
    held_command_release(&job->request);
    mem_free(job);
}

static void start(Call *call, const JobKind *kind, const void *state, size_t cost) {
    enum { BRIEF_COST_MAX = 100000 };
    Engine *engine = call->engine;
    HeldCommand request = call_request(call);
    Job *job = mem_alloc(sizeof *job + kind->state_size);
    *job = (Job){
        .task = {.lengthy = cost > BRIEF_COST_MAX, .run = compute, .finish = finish},
        .kind = kind,
        .engine = engine,
        .client = call->client,
        .db = call->db,
        .request = held_command_make(request.command, request.argv, request.argc),
        .wrapped = call->wrapper ? call->command : NULL,
        .next_argument = call->args.next,
        .now = call->now,
        .deadline = INT64_MAX,
        .from_primary = call->from_primary,
        .reply_room = call->reply_room,
        .reply = reply_make(call->reply->protocol),
        .records = call->effect != NULL,
        .random = {random_next(&engine->random)},
        .limits = *call_limits(call),
    };
    reply_cap(&job->reply, job->reply_room);
    memcpy(job->state, state, kind->state_size);
    access_any(call, pin, job);
    list_append(&engine->jobs.running, &job->link);
    engine->jobs.running_count++;
    engine->jobs.in_place_count += kind->in_place;
    engine->stats.jobs++;
    engine->upstream.has_job |= call->from_primary;
    note_first_deadline(&engine->jobs);
    call->client->job = job;
    call->client->state = CLIENT_WORKING;
    engine->executor->submit(engine->executor, &job->task);
}

void job_run(Call *call, const JobKind *kind, void *state, size_t cost) {
    if (cost < call->engine->settings->job_threshold || call->atomic) {
        Workbench bench = {call->reply, &call->engine->random, call_limits(call), call->args.argv,
                           call->effect};
        kind->compute(state, &bench);
        conclude(kind, state, call);
    } else if (gate_may_pin(call)) {
        start(call, kind, state, cost);
    } else {
        if (kind->release) {
            kind->release(state);
        }
        gate_park(call);
    }
}

void job_forget_client(Job *job) {
    job->client = NULL;
}

void engine_when_idle(Engine *engine, void (*callback)(void *context), void *context) {
    engine->jobs.when_idle = callback;
    engine->jobs.when_idle_context = context;
}
