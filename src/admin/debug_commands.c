/* DEBUG. As in Redis it is one row, so it finds its own subcommands. */
#include "debug_digest.h"
#include "debug_protocol.h"
#include "info.h"
#include "storage_commands.h"
#include "venn/base/number.h"
#include "venn/engine/call.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>

/* redis-py cannot parse the reply without `serializedlength`. It is the value's size in memory,
 * since serializing a big one would hold up the loop. */
static void object(Call *call) {
    const Entry *entry = db_peek(call->db, args_next(&call->args));
    if (!entry) {
        reply_error(call->reply, "ERR no such key");
        return;
    }
    const Value *value = &entry->value;
    uint32_t idle = entry_idle_seconds(entry, call->now);
    char text[256];
    (void)snprintf(text, sizeof text,
                   "Value at:%p refcount:1 encoding:%s serializedlength:%zu lru:%" PRId64
                   " lru_seconds_idle:%" PRIu32 " layout:%s",
                   (const void *)entry, value_encoding_name(value), value_memory(value),
                   (call->now / 1000 - idle) % LRU_CLOCK_PERIOD, idle, value_layout_name(value));
    reply_status(call->reply, text);
}

static void protocol(Call *call) {
    debug_protocol_reply(call->reply, args_next(&call->args));
}

/* Here and below, what is no number counts as 0, as it does in Redis. */
static void set_active_expire(Call *call) {
    Admin *admin = call->command->context;
    int64_t enabled;
    admin->engine->upkeep.leaves_expired =
        !number_parse_integer(args_next(&call->args), &enabled) || enabled == 0;
    reply_ok(call->reply);
}

static void set_round_length(Call *call) {
    Net *net = ((Admin *)call->command->context)->net;
    int64_t microseconds;
    net->least_round_us =
        number_parse_integer(args_next(&call->args), &microseconds) ? microseconds : 0;
    reply_ok(call->reply);
}

static void sleep_for(Call *call) {
    double seconds;
    if (number_parse_double(args_next(&call->args), &seconds) && seconds > 0 &&
        seconds < INT32_MAX) {
        struct timespec pause = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
        nanosleep(&pause, NULL);
    }
    reply_ok(call->reply);
}

static void help(Call *call);

static const struct {
    const char *name;
    void (*handler)(Call *call);
    int operands; /* -1 for any number */
    const char *help[2];
} subcommands[] = {
    {"object", object, 1, {"OBJECT <key>", "    Shows a value's encoding and its true layout."}},
    {"digest", debug_digest, 0, {"DIGEST", "    Gives a fingerprint of all the data."}},
    {"digest-value",
     debug_digest_value,
     -1,
     {"DIGEST-VALUE <key> [<key> ...]", "    Gives a fingerprint of each key's value."}},
    {"protocol", protocol, 1, {"PROTOCOL <type>", "    Replies with a sample of that RESP type."}},
    {"set-active-expire",
     set_active_expire,
     1,
     {"SET-ACTIVE-EXPIRE <0|1>", "    Turns the sweep of expired keys off or on."}},
    {"set-round-length",
     set_round_length,
     1,
     {"SET-ROUND-LENGTH <microseconds>",
      "    Sets how long clients may run before replies go out and jobs commit."}},
    {"sleep", sleep_for, 1, {"SLEEP <seconds>", "    Holds up the whole server for that long."}},
    {"reload", debug_reload, -1, {"RELOAD [NOSAVE]", "    Saves a snapshot and loads it again."}},
    {"loadaof", debug_load_aof, 0, {"LOADAOF", "    Loads the append-only log again."}},
    {"help", help, 0, {"HELP", "    Lists the subcommands."}},
};

static void help(Call *call) {
    reply_array(call->reply, 1 + 2 * COUNT_OF(subcommands));
    reply_status(call->reply, "DEBUG <subcommand> [<arg> [value] [opt] ...]. Subcommands are:");
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        reply_status(call->reply, subcommands[i].help[0]);
        reply_status(call->reply, subcommands[i].help[1]);
    }
}

static void debug(Call *call) {
    Slice name = args_next(&call->args);
    for (size_t i = 0; i < COUNT_OF(subcommands); i++) {
        if (slice_is_word(name, subcommands[i].name) &&
            (subcommands[i].operands < 0 ||
             args_left(&call->args) == (size_t)subcommands[i].operands)) {
            subcommands[i].handler(call);
            return;
        }
    }
    call_refuse_subcommand(call);
}

/* It waits for all jobs because OBJECT and DIGEST read keys that the row cannot name. */
static const Command commands[] = {
    {"debug", debug, -2,
     CMD_ADMIN | CMD_NOSCRIPT | CMD_LOADING | CMD_STALE | CMD_GUARDED | CMD_ANY_KEY,
     .syntax = "<OBJECT key|DIGEST|DIGEST-VALUE [key ...]|PROTOCOL type|SET-ACTIVE-EXPIRE "
               "enabled|SET-ROUND-LENGTH microseconds|SLEEP seconds|RELOAD "
               "[NOSAVE]|LOADAOF|HELP>",
     .summary = "Tools for tests. Needs the directive enable-debug-command.", .since = "1.0.0"},
};

const CommandFamily debug_commands = {"server", commands, COUNT_OF(commands)};
