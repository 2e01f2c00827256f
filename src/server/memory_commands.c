/* MEMORY. */
#include "allocator.h"
#include "venn/commands/call.h"

/* Every value knows its size, so the number of samples is only checked. */
static void read_samples(Args *args) {
    while (args_take_option(args, "samples", 1)) {
        if (args_integer(args) < 0) {
            args_fail(args, ERROR_SYNTAX);
        }
    }
    args_end(args);
}

static void usage(Call *call) {
    Slice key = args_next(&call->args);
    read_samples(&call->args);
    if (call_refuse_bad_args(call)) {
        return;
    }
    /* As in Redis, this is neither a use of the key nor a hit or a miss. */
    const Entry *entry = db_find(call->db, key, call->now);
    if (entry) {
        Holding holding = db_holding(call->db, key, entry);
        reply_count(call->reply, key.length + sizeof *entry + value_memory(&holding.value) +
                                     value_memory(&holding.member_deadlines));
    } else {
        reply_null(call->reply);
    }
}

static void purge(Call *call) {
    if (allocator_purge()) {
        reply_ok(call->reply);
    } else {
        reply_error(call->reply, "ERR Error purging dirty pages");
    }
}

static const Command commands[] = {
    {"memory", NULL, -2, 0, .summary = "Reports on memory and returns it to the system.",
     .since = "4.0.0"},
    {"memory|usage",
     usage,
     -3,
     CMD_READONLY,
     {KEY_AT(2, KEY_RO)},
     .syntax = "key [SAMPLES count]",
     .summary = "Returns the bytes that a key and its value take. Never needs to sample.",
     .since = "4.0.0"},
    {"memory|purge", purge, 2, 0, .summary = "Returns unused pages to the system at once.",
     .since = "4.0.0", .tips = "request_policy:all_shards response_policy:all_succeeded"},
    {"memory|help", call_reply_help, 2, CMD_LOADING | CMD_STALE,
     .summary = "Lists the subcommands.", .since = "4.0.0"},
};

const CommandFamily memory_commands = {"server", commands, COUNT_OF(commands)};
