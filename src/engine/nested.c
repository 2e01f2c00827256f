#include "venn/engine/nested.h"

#include "venn/base/clock.h"
#include "venn/engine/admission.h"
#include "venn/engine/drafts.h"
#include "venn/engine/invoke.h"
#include "venn/engine/locks.h"

void nest_init(Nest *nest, Engine *engine) {
    *nest = (Nest){0};
    client_init(&nest->client, 0, NULL);
    nest->client.is_script = true;
    nest->client.authenticated = true;
    nest->client.reply.on_error = engine->discarded.on_error;
    nest->client.reply.on_error_context = engine->discarded.on_error_context;
}

void nest_begin(Nest *nest, Call *outer, ScriptRules rules) {
    nest->rules = rules;
    nest->rules.outer = outer;
    nest->rules.may_repeat &= !outer->atomic;
    nest->stats = outer->engine->stats;
    nest->command_count = 0;
    nest->client.id = outer->client->id;
    nest->client.user = outer->client->user;
    nest->client.db = outer->db;
    nest->client.reply.protocol = 2;
    nest->client.leaves_no_trace = outer->client->leaves_no_trace;
    nest->client.wrote = false;
    effects_begin_group(outer->engine->keyspace);
}

CommandEntry *nest_find(const Nest *nest, Slice *argv, size_t argc) {
    CommandEntry *command = command_table_resolve(nest->rules.outer->engine->commands, argv, false);
    return command && command->subcommands && argc > 1 ? command_find_subcommand(command, argv[1])
                                                       : command;
}

/* The script's own time goes on meanwhile. */
static void invoke_timed(Call *call, Client *caller) {
    int64_t start_us = clock_steady_us();
    call_invoke(call);
    if (call->script->awaits == AWAITS_NOTHING) {
        meter_charge(&call->engine->meter, caller, call->request, clock_steady_us() - start_us, 0);
    }
}

/* Returns whether the command can be taken back out of the statistics. An error cannot. */
static bool remember_stats(Nest *nest, CommandEntry *command) {
    if (nest->rules.outer->engine->stats.error_replies != nest->stats.error_replies) {
        return false;
    }
    for (size_t i = 0; i < nest->command_count; i++) {
        if (nest->commands[i] == command) {
            return true;
        }
    }
    if (nest->command_count == NEST_COMMANDS_MAX) {
        return false;
    }
    nest->commands[nest->command_count] = command;
    nest->command_stats[nest->command_count++] = command->stats;
    return true;
}

static void take_back(Nest *nest) {
    Engine *engine = nest->rules.outer->engine;
    nest->stats.jobs = engine->stats.jobs;
    engine->stats = nest->stats;
    for (size_t i = 0; i < nest->command_count; i++) {
        nest->commands[i]->stats = nest->command_stats[i];
    }
    for (Link *link = engine->monitors.next; link != &engine->monitors; link = link->next) {
        Client *monitor = CONTAINER_OF(link, Client, monitor_link);
        if (reply_pending(&monitor->pushes) > monitor->monitor_mark) {
            reply_truncate(&monitor->pushes, monitor->monitor_mark);
        }
    }
}

static bool may_use_keys(Nest *nest, Call *call) {
    if (call->engine->jobs.running == 0 || !locks_are_in_the_way(call)) {
        return true;
    }
    if (nest->rules.may_repeat) {
        nest->rules.awaits = AWAITS_LOCKS;
    } else {
        locks_clear_the_way(call);
    }
    return !nest->rules.may_repeat;
}

void nest_run(Nest *nest, Slice *argv, size_t argc) {
    Call *outer = nest->rules.outer;
    HeldCommand request = {nest_find(nest, argv, argc), argv, argc, NULL};
    Call call = call_make(outer->engine, &nest->client, &request, outer->now);
    call.atomic = true;
    call.script = &nest->rules;
    /* An error that the script catches is not its own. */
    bool had_failed = outer->failed;
    if (admit(&call, FROM_SCRIPT) != VERDICT_RUN) {
        outer->failed = had_failed;
        return;
    }
    ScriptRules *rules = &nest->rules;
    rules->may_repeat = rules->may_repeat && remember_stats(nest, request.command);
    if (!may_use_keys(nest, &call)) {
        return;
    }
    CommandFlags flags = request.command->row->flags;
    rules->has_written |= (flags & CMD_WRITE) != 0;
    if (meter_may_skip(&outer->engine->meter, &request)) {
        call_invoke(&call);
    } else {
        invoke_timed(&call, outer->client);
    }
    rules->may_repeat &= call.author.changes == 0 && !(flags & CMD_MAY_WRITE);
}

void nest_end(Nest *nest, bool failed) {
    Call *outer = nest->rules.outer;
    effects_end_group(outer->engine->keyspace);
    reply_release(&nest->client.reply);
    outer->client->wrote |= nest->client.wrote;
    if (!nest_must_wait(nest)) {
        outer->failed |= failed;
        return;
    }
    take_back(nest);
    if (nest->rules.awaits == AWAITS_DRAFTS) {
        drafts_await(outer);
    } else if (nest->rules.awaits == AWAITS_VIEW) {
        call_park(outer, WAIT_VIEW, nest->rules.view_readers);
    } else {
        outer->client->wait.needs_all_keys = true;
        locks_park_at_barrier(outer);
    }
}

/* The interrupted command is still being timed, and must see nothing expire. */
void engine_while_busy(Engine *engine, const char *refusal, void (*serve)(void *context),
                       void *context) {
    Meter interrupted = engine->meter;
    Call *script = engine->call;
    engine->meter.timed = NULL;
    engine->meter.timed_calls = 0;
    engine->call = NULL;
    engine->busy_refusal = refusal;
    keyspace_hold_still(engine->keyspace, true);
    serve(context);
    keyspace_hold_still(engine->keyspace, false);
    engine->busy_refusal = NULL;
    engine->call = script;
    engine->meter = interrupted;
}
