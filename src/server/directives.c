/* The table of directives, and how a running server follows a change to one. */
#include "admission.h"
#include "server.h"

#include <limits.h>

static bool apply_bind(Server *server, Buffer *why) {
    if (listeners_count_addresses(&server->config) > BIND_ADDRESSES_MAX) {
        buffer_printf(why, "Too many bind addresses specified.");
        return false;
    }
    if (!listeners_open(server)) {
        buffer_printf(why, "Failed to bind to specified addresses.");
        return false;
    }
    return true;
}

static bool apply_port(Server *server, Buffer *why) {
    if (!listeners_open(server)) {
        buffer_printf(why, "Unable to listen on this port. Check server logs.");
        return false;
    }
    return true;
}

static bool apply_max_clients(Server *server, Buffer *why) {
    size_t possible = admission_make_room(server->config.max_clients);
    if (possible < server->config.max_clients) {
        buffer_printf(why,
                      "The operating system is not able to handle the specified number of "
                      "clients, try with %zu",
                      possible);
        return false;
    }
    return true;
}

static bool apply_hz(Server *server, Buffer *why) {
    (void)why;
    upkeep_schedule(server);
    return true;
}

static bool apply_log_level(Server *server, Buffer *why) {
    (void)why;
    log_set_level(server->config.log_level);
    return true;
}

static const char *const log_levels[] = {"debug", "verbose", "notice", "warning", "nothing", NULL};
static const char *const allowances[] = {"no", "yes", "local", NULL};
static const char *const eviction_policies[] = {
    "volatile-lru", "volatile-lfu", "volatile-random", "volatile-ttl", "volatile-lrm",
    "allkeys-lru",  "allkeys-lfu",  "allkeys-random",  "allkeys-lrm",  "noeviction",
    NULL,
};

#define NO_PERSISTENCE "Venn keeps nothing on disk yet"
#define NO_EVICTION "Venn has no memory limit or eviction yet"
#define FIELD(kind, field) DIRECTIVE_##kind, .offset = offsetof(Config, field)

enum { MIB = 1 << 20 };

const Directive directives[] = {
    {"bind", FIELD(WORDS, bind), .initial = "* -::*",
     .description = "Addresses to listen on. One that starts with - may be unavailable.",
     .apply = apply_bind},
    {"port", FIELD(INTEGER, port), .initial = "6379", .description = "The TCP port to listen on.",
     .max = UINT16_MAX, .apply = apply_port},
    {"tcp-backlog", FIELD(INTEGER, tcp_backlog), .initial = "511",
     .description = "Connections that may wait to be accepted.", .max = INT_MAX,
     .access = SET_AT_START},
    {"tcp-keepalive", FIELD(INTEGER, tcp_keepalive), .initial = "300",
     .description = "Seconds of silence before a new connection's peer is probed. 0 is never.",
     .max = INT_MAX},
    {"timeout", FIELD(INTEGER, idle_timeout), .initial = "0",
     .description = "Seconds before an idle client is closed, unless it is waiting. 0 is never.",
     .max = INT_MAX},
    {"maxclients", FIELD(INTEGER, max_clients), .initial = "10000",
     .description = "The most clients that may be connected at once.", .min = 1, .max = UINT32_MAX,
     .apply = apply_max_clients},
    {"protected-mode", FIELD(SWITCH, protected_mode), .initial = "yes",
     .description = "Accept only loopback clients while there is no password."},
    {"requirepass", FIELD(TEXT, engine.password), .initial = "",
     .description = "The password that clients must give. Empty for none."},
    {"enable-debug-command", FIELD(CHOICE, engine.debug_command), .initial = "no",
     .description = "Whether clients may run DEBUG. With local, only those on loopback.",
     .choices = allowances, .access = SET_AT_START},
    {"proto-max-bulk-len", FIELD(BYTES, engine.max_bulk), .initial = "512mb",
     .description = "The longest argument or string.", .min = MIB, .max = INT64_MAX},
    {"client-query-buffer-limit", FIELD(BYTES, query_buffer_limit), .initial = "1gb",
     .description = "The input that one client may have waiting before it is closed.", .min = MIB,
     .max = INT64_MAX},

    {"databases", FIELD(INTEGER, engine.databases), .initial = "16",
     .description = "The number of databases.", .min = 1, .max = INT_MAX, .access = SET_AT_START},
    {"set-max-intset-entries", FIELD(INTEGER, engine.limits.set_intset_entries), .initial = "512",
     .description = "The most members of a set that is encoded as an intset.", .max = INT64_MAX},
    {"set-max-listpack-entries", FIELD(INTEGER, engine.limits.set_listpack_entries),
     .initial = "128", .description = "The most members of a set that is encoded as a listpack.",
     .max = INT64_MAX},
    {"set-max-listpack-value", FIELD(INTEGER, engine.limits.set_listpack_value), .initial = "64",
     .description = "The longest member, in bytes, of a set that is encoded as a listpack.",
     .max = INT64_MAX},
    {"set-integer-runs", FIELD(SWITCH, engine.limits.set_integer_runs), .initial = "yes",
     .description = "Lay a big set of integers out as sorted runs. Not in Redis."},
    {"zset-max-listpack-entries", FIELD(INTEGER, engine.limits.zset_listpack_entries),
     .initial = "128",
     .description = "The most members of a sorted set that is encoded as a listpack.",
     .alias = "zset-max-ziplist-entries", .max = INT64_MAX},
    {"zset-max-listpack-value", FIELD(BYTES, engine.limits.zset_listpack_value), .initial = "64",
     .description = "The longest member of a sorted set that is encoded as a listpack.",
     .alias = "zset-max-ziplist-value", .max = INT64_MAX},
    {"job-threshold", FIELD(INTEGER, engine.job_threshold), .initial = "10000",
     .description = "The estimated members from which a command runs on a worker. Not in Redis.",
     .max = INT64_MAX},

    {"dir", FIELD(TEXT, dir), .initial = ".", .description = "The working directory.",
     .access = SET_PROTECTED},
    {"save", FIELD(WORDS, save), .initial = "", .description = "When to write a snapshot.",
     .limitation = NO_PERSISTENCE},
    {"appendonly", FIELD(SWITCH, append_only), .initial = "no",
     .description = "Whether to keep a log of writes.", .limitation = NO_PERSISTENCE},
    {"maxmemory", FIELD(BYTES, max_memory), .initial = "0",
     .description = "The limit on memory for data. 0 is none.", .max = SIZE_MAX,
     .limitation = NO_EVICTION},
    {"maxmemory-policy", FIELD(CHOICE, eviction_policy), .initial = "noeviction",
     .description = "Which keys to evict at that limit.", .choices = eviction_policies,
     .limitation = NO_EVICTION},

    {"hz", FIELD(INTEGER, hz), .initial = "10",
     .description = "How many times a second to look for expired keys, kept within 1 to 500.",
     .max = INT_MAX, .apply = apply_hz},
    {"loglevel", FIELD(CHOICE, log_level), .initial = "notice",
     .description = "The least important messages that are logged.", .choices = log_levels,
     .apply = apply_log_level},
    {"disable-thp", FIELD(SWITCH, disable_thp), .initial = "no",
     .description = "Turn transparent huge pages off for this process.", .access = SET_AT_START},
};

const size_t directive_count = COUNT_OF(directives);
