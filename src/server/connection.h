/* A client's socket: reads its requests, gives the engine its turn, and sends the replies. */
#pragma once

#include "server.h"

enum { ADDRESS_TEXT_MAX = 112 };

typedef struct Connection {
    Client client;
    Server *server;
    union {
        uv_stream_t stream;
        uv_tcp_t tcp;
        uv_pipe_t pipe;
    } socket;
    uv_timer_t block_timer;
    uv_write_t write;
    Link link; /* in Connections.all, in order of id */
    Link due_link;

    Buffer input; /* received, from `input_start` on not yet run */
    size_t input_start;
    RequestProgress progress;
    Reply outbox;         /* replies that are cleared to go; the client's are those of this turn */
    const Db *cleared_db; /* the client's, as of those replies */
    size_t writing;       /* bytes that `write` is sending */
    uint64_t last_turn;   /* in which it ran a request */
    int64_t share_ends_us;
    int64_t past_soft_limit_us; /* since when, on the steady clock, or 0 */
    uint64_t blocked_command;   /* the number of the last to block, from 1 */
    uint64_t block_ends_ms;     /* when that times out, on the loop's clock */
    int open_handles;
    bool runnable; /* the input may hold a whole request */
    bool reading;
    bool input_ended;
    bool output_failed;
    bool past_hard_limit; /* at some time, so it may have missed a message */
    bool closed;

    Replica *replica;        /* or NULL */
    uint64_t written_offset; /* in the history, after its last write */
    int64_t awaited_replicas;
    Link waiter_link;

    char peer_address[ADDRESS_TEXT_MAX]; /* "ip:port", "[ip]:port" or "path:0" */
    char own_address[ADDRESS_TEXT_MAX];
    int64_t opened_us; /* on the wall clock */
    int64_t active_us;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t reads;
} Connection;

void connections_start(Server *server);
/* Sends what the sockets will take at once, closes them all, and closes the turn's handles. Not
 * from within a command. The loop must turn again to free the connections. */
void connections_stop(Server *server);

/* Accepts a waiting connection, with its addresses and `client.local` filled in. NULL if the peer
 * has gone already. `descriptor` is its socket, or -1 for the one that libuv has accepted. Without
 * a listener, it is a TCP socket that this server has connected. */
Connection *connection_accept(Server *server, uv_stream_t *listener, int descriptor);
/* Sends the replies written so far, runs nothing more, and closes. */
void connection_finish(Connection *connection);
/* Closes at once and leaves Connections.all. Safe within another client's command: the memory
 * stays until the loop next turns. */
void connection_close(Connection *connection);

/* The engine's `resumed` callback. */
void connection_resume(Client *client);

size_t connection_memory(const Connection *connection);

static inline bool connection_is_unix(const Connection *connection) {
    return connection->socket.stream.type == UV_NAMED_PIPE;
}

/* Bytes that it has sent and that have not been run. */
static inline size_t connection_backlog(const Connection *connection) {
    return connection->input.length - connection->input_start;
}

static inline size_t connection_unsent(const Connection *connection) {
    return reply_pending(&connection->client.reply) + reply_pending(&connection->client.pushes) +
           reply_pending(&connection->outbox);
}

/* A monitor counts as a normal client. */
static inline ClientClass connection_class(const Connection *connection) {
    return connection->client.peer == PEER_REPLICA     ? CLASS_REPLICA
           : client_is_subscriber(&connection->client) ? CLASS_PUBSUB
                                                       : CLASS_NORMAL;
}

static inline Connection *connection_of(Client *client) {
    return CONTAINER_OF(client, Connection, client);
}
