/* What the files of net/ share: the listening sockets, and the connections that they lead to. */
#pragma once

#include "venn/config/config.h"
#include "venn/net/tls.h"
#include "venn/resp/long_request.h"

#include <uv.h>

enum {
    ADDRESS_TEXT_MAX = 112,
    READ_SIZE = 64 * 1024,
    /* What a connection gets at a time: of the loop in one turn, and of sending in one round. */
    SHARE_US = 500,
    SHARE_BYTES = 256 * 1024,
};

typedef struct Net Net;

typedef struct Connection {
    Client client;
    Net *net;
    Link link;      /* in Net.all, in order of id */
    Link run_link;  /* in Net.runnable */
    Link send_link; /* in Net.touched */
    Transport transport;
    uv_poll_t poll;
    int polled_events;
    uv_timer_t block_timer;
    int64_t timed_deadline_us; /* the Wait's deadline that the timer is set for, or 0 */
    int open_handles;

    Buffer input; /* received, from `input_start` on not yet run */
    size_t input_start;
    LongRequest *arriving; /* NULL unless the input is the rest of that one */
    RequestProgress progress;
    Reply *tap;         /* if not NULL, gets a copy of each request that has been run */
    uint64_t last_turn; /* in which it has been given a share */
    int64_t share_left_us;

    Reply outbox;         /* replies that are cleared to go; the client's are those of this round */
    const Db *cleared_db; /* the client's, as of those replies */
    int64_t past_soft_limit_us; /* since when, on the steady clock, or 0 */

    size_t counted_memory; /* its part of Net.clients_memory */

    bool is_unix;
    bool runnable; /* the input may hold a whole request */
    bool input_ended;
    bool is_full; /* the socket has taken less than it was offered */
    bool output_failed;
    bool past_hard_limit; /* at some time, so it may have missed a message */
    bool closed;

    /* These are replication's. */
    struct Replica *replica; /* or NULL */
    uint64_t written_offset; /* in the history, after its last write */
    uint64_t written_mark;   /* the same in the log */
    int64_t awaited_replicas;
    bool awaits_own_log;
    Link waiter_link;
    Link held_link; /* while it is on a list, nothing is sent */
    uint64_t held_offset;

    char peer_address[ADDRESS_TEXT_MAX]; /* "ip:port", "[ip]:port" or "path:0" */
    char own_address[ADDRESS_TEXT_MAX];
    int64_t opened_us; /* on the wall clock */
    int64_t active_us;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t reads;
} Connection;

typedef enum { PORT_PLAIN, PORT_TLS, PORT_KINDS } PortKind;

typedef struct {
    uv_poll_t poll;
    int descriptor;
    PortKind kind;
    Net *net;
} Listener;

/* Connections that are still in their TLS handshake. */
typedef struct {
    Link waiting; /* for their peers */
    Link queued;  /* for a worker */
    size_t count;
    size_t working_count;
    uint64_t warned_ms;
} Handshakes;

/* One for each address in `bind` and each port, and `unixsocket`. */
typedef struct {
    Listener *sockets[PORT_KINDS * BIND_ADDRESSES_MAX];
    size_t count;
    Listener *unix_socket; /* may be NULL */
    Buffer unix_path;      /* absolute, since `dir` may change */
    int spare_descriptor;  /* given up to turn a client away when there is no other */
} Listeners;

typedef struct {
    uint64_t connections_received;
    uint64_t connections_rejected;
    uint64_t bytes_in;
    uint64_t bytes_out;
    uint64_t replication_bytes_in; /* of those, from a primary and to replicas */
    uint64_t replication_bytes_out;
    uint64_t reads;
    uint64_t writes;
    uint64_t loop_turns;
    uint64_t query_buffer_disconnections;
    uint64_t output_buffer_disconnections;
    uint64_t evicted_clients;
} NetStats;

/* What the connections need from the folders that stand on them. */
typedef struct {
    void *context;
    /* Between two connections' shares, once `round_us` have been spent. */
    void (*end_round)(void *context);
    /* Its client has written, and its replies are about to be cleared. Returns the error that must
     * replace them, or NULL. */
    const char *(*confirm_writes)(void *context, Connection *connection);
    /* Bytes that a replica is still to be sent, beyond its own buffers. */
    size_t (*replica_lag)(const struct Replica *replica);
    void (*closed)(void *context, Connection *connection);
} NetHooks;

struct Net {
    uv_loop_t *loop;
    Config *config;
    Engine *engine;
    NetHooks hooks;
    Listeners listeners;
    Tls *tls;
    Handshakes handshakes;

    Link all;
    size_t count;
    Link runnable; /* those with requests left over from their last share */
    Link touched;  /* those that may have replies to send, or may have ended */
    uint64_t turn;
    int64_t spent_us; /* that users' commands have taken in this round */
    int64_t round_us;
    int64_t least_round_us; /* SHARE_US, unless a test has changed it */
    /* Under maxmemory-clients: what they held when each was last touched, and the limit as of the
     * last count of all. */
    size_t clients_memory;
    size_t clients_memory_limit;
    bool is_hurried;  /* someone needs another turn, even if nothing arrives */
    bool is_stopping; /* only replicas are still served */
    RequestBatch batch;
    char *read_space; /* shared: only a request that is left unfinished gets copied out of it */

    Pause client_pause;
    bool holds_writes;
    uv_timer_t pause_end;
    NetStats stats;
};

/* Keeps the loop from sleeping before its next turn. */
static inline void net_hurry(Net *net) {
    net->is_hurried = true;
}

/* The connection in hand may be closed meanwhile, but no other. */
#define FOR_EACH_CONNECTION(connection, net)                                                       \
    for (Connection * (connection) = connection_after(net, NULL), *following;                      \
         (connection) && (following = connection_after(net, connection), true);                    \
         (connection) = following)

/* NULL gives the first, and the last gives NULL. */
static inline Connection *connection_after(const Net *net, const Connection *connection) {
    Link *next = connection ? connection->link.next : net->all.next;
    return next == &net->all ? NULL : CONTAINER_OF(next, Connection, link);
}

/* Not for a script's client. */
static inline Connection *connection_of(Client *client) {
    return CONTAINER_OF(client, Connection, client);
}
