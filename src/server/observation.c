#include "server.h"

static bool follows_word(const HeldCommand *request, size_t index, size_t distance,
                         const char *word) {
    return index > distance && slice_is_word(request->argv[index - distance], word);
}

static bool follows_secret_directive(const HeldCommand *request, size_t index) {
    static const char *const names[] = {"requirepass",
                                        "masterauth",
                                        "masteruser",
                                        "primaryauth",
                                        "primaryuser",
                                        "tls-key-file-pass",
                                        "tls-client-key-file-pass"};
    bool follows = false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        follows |= follows_word(request, index, 1, names[i]);
    }
    return follows;
}

Slice observed_argument(const HeldCommand *request, size_t index) {
    const char *name = request->command->row->name;
    bool is_secret = (strcmp(name, "auth") == 0 && index > 0) ||
                     (strcmp(name, "hello") == 0 && (follows_word(request, index, 1, "auth") ||
                                                     follows_word(request, index, 2, "auth"))) ||
                     (strcmp(name, "config|set") == 0 && follows_secret_directive(request, index));
    return is_secret ? SLICE("(redacted)") : request->argv[index];
}

static void report_slow(Engine *engine, Client *client, const HeldCommand *request,
                        int64_t microseconds) {
    Server *server = CONTAINER_OF(engine, Server, engine);
    CommandFlags flags = request->command->row->flags;
    int64_t threshold = (int64_t)server->config.slowlog_threshold;
    if (threshold >= 0 && microseconds >= threshold && !(flags & CMD_SKIP_SLOWLOG)) {
        slowlog_add(server, client, request, microseconds);
    }
    latency_add(server, flags & CMD_FAST ? LATENCY_FAST_COMMAND : LATENCY_COMMAND, microseconds);
}

void observation_follow(Server *server) {
    const Config *config = &server->config;
    size_t slow = config->slowlog_threshold < INT64_MAX ? config->slowlog_threshold : INT64_MAX;
    if (config->latency_threshold > 0 && config->latency_threshold <= slow / 1000) {
        slow = config->latency_threshold * 1000;
    }
    server->engine.onlookers.slow_us = (int64_t)slow;
}

void observation_start(Server *server) {
    list_init(&server->observations.slow_commands);
    server->engine.onlookers.show = monitor_show;
    server->engine.onlookers.report_slow = report_slow;
    observation_follow(server);
}

void observation_stop(Server *server) {
    slowlog_trim(server, 0);
}
