#include "function_report.h"

#include "flags.h"
#include "run.h"
#include "venn/base/clock.h"
#include "venn/base/glob.h"
#include "venn/base/mem.h"

static void reply_function(Reply *reply, const Function *function) {
    reply_map(reply, 3);
    reply_text(reply, "name");
    reply_bulk(reply, function->name);
    reply_text(reply, "description");
    if (function->description.data) {
        reply_bulk(reply, function->description);
    } else {
        reply_null(reply);
    }
    reply_text(reply, "flags");
    reply_set(reply, (size_t)__builtin_popcount(function->flags));
    for (unsigned i = 0; i < FLAGS_NAMED; i++) {
        if (function->flags & (1U << i)) {
            reply_status(reply, flag_names[i]);
        }
    }
}

static void reply_library(Reply *reply, const Library *library, bool with_code) {
    reply_map(reply, with_code ? 4 : 3);
    reply_text(reply, "library_name");
    reply_bulk(reply, buffer_slice(&library->name));
    reply_text(reply, "engine");
    reply_text(reply, "LUA");
    reply_text(reply, "functions");
    reply_array(reply, library->count);
    for (size_t i = 0; i < library->count; i++) {
        reply_function(reply, &library->functions[i]);
    }
    if (with_code) {
        reply_text(reply, "library_code");
        reply_bulk(reply, buffer_slice(&library->code));
    }
}

static void reply_libraries(Reply *reply, const Catalog *catalog, Slice pattern, bool with_code) {
    Glob *glob = glob_compile(pattern, GLOB_ANY_CASE);
    size_t count = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        count += glob_matches(glob, buffer_slice(&catalog->libraries[i]->name));
    }
    reply_array(reply, count);
    for (size_t i = 0; i < catalog->count; i++) {
        if (glob_matches(glob, buffer_slice(&catalog->libraries[i]->name))) {
            reply_library(reply, catalog->libraries[i], with_code);
        }
    }
    mem_free(glob);
}

void function_list(Call *call) {
    Args *args = &call->args;
    bool with_code = false;
    bool has_pattern = false;
    Slice pattern = SLICE("*");
    while (args_more(args)) {
        if (!has_pattern && args_take_flag(args, "LIBRARYNAME", &has_pattern)) {
            args_fail(args, args_more(args) ? NULL : "ERR library name argument was not given");
            pattern = args_pattern(args);
        } else if (with_code || !args_take_flag(args, "WITHCODE", &with_code)) {
            Slice word = args_next(args);
            reply_errorf(call->reply, "ERR Unknown argument %.*s", quoted_length(word), word.data);
            return;
        }
    }
    if (!call_refuse_bad_args(call)) {
        const Scripting *scripting = call->command->context;
        reply_libraries(call->reply, &scripting->catalog, pattern, with_code);
    }
}

static void reply_run(Reply *reply, const Run *run) {
    const Args *args = &run->call->args;
    reply_map(reply, 3);
    reply_text(reply, "name");
    reply_text(reply, run->name);
    reply_text(reply, "command");
    reply_array(reply, args->argc);
    for (size_t i = 0; i < args->argc; i++) {
        reply_bulk(reply, args->argv[i]);
    }
    reply_text(reply, "duration_ms");
    reply_integer(reply, (clock_steady_us() - run->started_us) / 1000);
}

void function_stats(Call *call) {
    const Scripting *scripting = call->command->context;
    Reply *reply = call->reply;
    if (run_refuse_other_kind(call, RUN_FUNCTION)) {
        return;
    }
    reply_map(reply, 2);
    reply_text(reply, "running_script");
    if (scripting->run) {
        reply_run(reply, scripting->run);
    } else {
        reply_null(reply);
    }
    ScriptingStats stats = scripting_stats(scripting);
    reply_text(reply, "engines");
    reply_map(reply, 1);
    reply_text(reply, "LUA");
    reply_map(reply, 2);
    reply_text(reply, "libraries_count");
    reply_count(reply, stats.libraries);
    reply_text(reply, "functions_count");
    reply_count(reply, stats.functions);
}
