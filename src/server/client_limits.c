#include "client_limits.h"

#include "venn/base/clock.h"
#include "venn/base/mem.h"
#include "venn/base/number.h"

enum { UNAUTHENTICATED_INPUT_MAX = 1024 * 1024, WORDS_FOR_CLASS = 4 };

static const char *const class_names[CLIENT_CLASSES] = {"normal", "slave", "pubsub"};

static ClientClass class_named(Slice name) {
    if (slice_is_word(name, "replica")) {
        return CLASS_REPLICA;
    }
    ClientClass kind = CLASS_NORMAL;
    while (kind < CLIENT_CLASSES && !slice_is_word(name, class_names[kind])) {
        kind++;
    }
    return kind;
}

static const char *parse_output_limit(const Slice words[WORDS_FOR_CLASS], OutputLimit *limits) {
    ClientClass kind = class_named(words[0]);
    if (kind == CLIENT_CLASSES) {
        return "Invalid client class specified in buffer limit configuration.";
    }
    int64_t seconds;
    if (!config_parse_bytes(words[1], &limits[kind].hard) ||
        !config_parse_bytes(words[2], &limits[kind].soft) ||
        !number_parse_integer(words[3], &seconds) || seconds < 0) {
        return "Error in hard, soft or soft_seconds setting in buffer limit configuration.";
    }
    limits[kind].soft_seconds = (size_t)seconds;
    return NULL;
}

/* A class that is not named keeps its limits. */
static bool parse_output_limits(Slice text, void *field, Buffer *why) {
    OutputLimit limits[CLIENT_CLASSES];
    memcpy(limits, field, sizeof limits);
    Slice words[WORDS_FOR_CLASS];
    size_t count = 0;
    const char *fault = NULL;
    while (config_next_word(&text, &words[count % WORDS_FOR_CLASS])) {
        if (++count % WORDS_FOR_CLASS == 0 && !fault) {
            fault = parse_output_limit(words, limits);
        }
    }
    if (count == 0 || count % WORDS_FOR_CLASS != 0) {
        fault = "Wrong number of arguments in buffer limit configuration.";
    }
    if (fault) {
        buffer_printf(why, "%s", fault);
        return false;
    }
    memcpy(field, limits, sizeof limits);
    return true;
}

static void print_output_limits(const void *field, Buffer *out) {
    const OutputLimit *limits = field;
    for (size_t i = 0; i < CLIENT_CLASSES; i++) {
        buffer_printf(out, "%s%s %zu %zu %zu", i ? " " : "", class_names[i], limits[i].hard,
                      limits[i].soft, limits[i].soft_seconds);
    }
}

const DirectiveFormat output_limits_format = {"CLASS HARD SOFT SECONDS...", parse_output_limits,
                                              print_output_limits};

static bool parse_portion(Slice text, void *field, Buffer *why) {
    Portion portion = {.is_percentage = text.length > 0 && text.data[text.length - 1] == '%'};
    text.length -= portion.is_percentage;
    int64_t percent = 0;
    if (portion.is_percentage ? !number_parse_integer(text, &percent) || percent < 0
                              : !config_parse_bytes(text, &portion.amount)) {
        buffer_printf(why, "argument must be a memory or percent value");
        return false;
    }
    if (percent > 100) {
        buffer_printf(why, "percentage argument must be less or equal to 100");
        return false;
    }
    portion.amount += (size_t)percent;
    *(Portion *)field = portion;
    return true;
}

static void print_portion(const void *field, Buffer *out) {
    const Portion *portion = field;
    buffer_printf(out, "%zu%s", portion->amount,
                  portion->is_percentage && portion->amount > 0 ? "%" : "");
}

const DirectiveFormat portion_format = {"BYTES|PERCENT%", parse_portion, print_portion};

static void close_for(Connection *connection, const char *limit, uint64_t *counter) {
    log_write(LOG_WARNING, "Closing client %s, which has passed %s", connection->peer_address,
              limit);
    ++*counter;
    connection_close(connection);
}

bool client_limit_input(Connection *connection) {
    Server *server = connection->server;
    size_t held = connection_backlog(connection) + connection->client.transaction.bytes;
    if (held > server->config.query_buffer_limit && connection->client.peer != PEER_PRIMARY) {
        close_for(connection, "client-query-buffer-limit",
                  &server->network.query_buffer_disconnections);
    } else if (held > UNAUTHENTICATED_INPUT_MAX &&
               engine_needs_password(&server->engine, &connection->client)) {
        close_for(connection, "the limit on input before logging in",
                  &server->network.query_buffer_disconnections);
    }
    return connection->closed;
}

/* Of what a replica is owed, neither its snapshot counts nor what the backlog would keep anyway. */
static size_t owed_to(const Connection *connection) {
    if (connection->client.peer != PEER_REPLICA) {
        return connection_unsent(connection);
    }
    size_t lag = replica_lag(connection->replica);
    return lag > connection->server->config.replication.backlog_size ? lag : 0;
}

static bool has_outstayed_soft_limit(Connection *connection, const OutputLimit *limit) {
    if (limit->soft == 0 || owed_to(connection) < limit->soft) {
        connection->past_soft_limit_us = 0;
        return false;
    }
    int64_t now = clock_steady_us();
    if (connection->past_soft_limit_us == 0) {
        connection->past_soft_limit_us = now;
    }
    return (size_t)(now - connection->past_soft_limit_us) / 1000000 > limit->soft_seconds;
}

bool client_limit_takes_more(Connection *connection) {
    size_t hard = connection->server->config.output_limits[connection_class(connection)].hard;
    connection->past_hard_limit |= hard > 0 && owed_to(connection) >= hard;
    return !connection->past_hard_limit;
}

bool client_limit_output(Connection *connection) {
    Server *server = connection->server;
    const OutputLimit *limit = &server->config.output_limits[connection_class(connection)];
    bool overflowed = connection->client.overflowed;
    if (overflowed &&
        server->config.engine.max_output != server->config.output_limits[CLASS_NORMAL].hard) {
        close_for(connection, "maxmemory-clients", &server->network.evicted_clients);
    } else if (overflowed || !client_limit_takes_more(connection) ||
               has_outstayed_soft_limit(connection, limit)) {
        close_for(connection, "client-output-buffer-limit",
                  &server->network.output_buffer_disconnections);
    }
    return connection->closed;
}

void client_limits_tick(Server *server) {
    Link *all = &server->connections.all;
    for (Link *link = all->next; link != all;) {
        Connection *connection = CONTAINER_OF(link, Connection, link);
        link = link->next;
        if (connection_unsent(connection) > 0) {
            client_limit_output(connection);
        }
    }
}

/* Never so low that the client who would raise it is closed. */
static size_t clients_memory_limit(const Config *config) {
    enum { LIMIT_MIN = 128 * 1024 };
    Portion portion = config->clients_memory;
    size_t limit =
        portion.is_percentage ? config->engine.memory.bytes / 100 * portion.amount : portion.amount;
    return limit > 0 && limit < LIMIT_MIN ? LIMIT_MIN : limit;
}

void client_limits_follow(Server *server) {
    Config *config = &server->config;
    size_t one = config->output_limits[CLASS_NORMAL].hard;
    size_t all = clients_memory_limit(config);
    config->engine.max_output = one == 0 || (all > 0 && all < one) ? all : one;
}

/* NULL if all together are within `limit`. */
static Connection *biggest_past(Server *server, size_t limit) {
    Connection *biggest = NULL;
    size_t most = 0;
    size_t total = 0;
    Link *all = &server->connections.all;
    for (Link *link = all->next; link != all; link = link->next) {
        Connection *connection = CONTAINER_OF(link, Connection, link);
        bool is_spared = connection->client.is_spared || connection->client.peer != PEER_USER;
        size_t bytes = is_spared ? 0 : connection_memory(connection);
        total += bytes;
        if (bytes > most) {
            most = bytes;
            biggest = connection;
        }
    }
    return total > limit ? biggest : NULL;
}

void client_limits_evict(Server *server) {
    size_t limit = clients_memory_limit(&server->config);
    /* The clients hold only a part of the buffers, whose sum is known without a walk. */
    if (limit == 0 || mem_used_for(MEM_BUFFERS) <= limit) {
        return;
    }
    for (Connection *biggest; (biggest = biggest_past(server, limit));) {
        close_for(biggest, "maxmemory-clients", &server->network.evicted_clients);
    }
}
