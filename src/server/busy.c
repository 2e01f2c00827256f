/* The script is running inside one of libuv's callbacks, and the loop cannot be entered again. So
 * the sockets are polled here, and the loop catches up once the script has ended. */
#include "busy.h"

#include "admission.h"
#include "turn.h"
#include "venn/base/mem.h"

#include <poll.h>

typedef struct {
    struct pollfd *descriptors;
    uv_stream_t **streams;
    size_t count;
} Polled;

static void include(Polled *polled, uv_stream_t *stream) {
    uv_os_fd_t descriptor;
    if (stream && uv_fileno((uv_handle_t *)stream, &descriptor) == 0) {
        polled->descriptors[polled->count] = (struct pollfd){descriptor, POLLIN | POLLRDHUP, 0};
        polled->streams[polled->count++] = stream;
    }
}

/* The log cannot be written in the middle of a script. So a reply from earlier in the turn waits if
 * the log lacks anything from then, as does a message, which may be the script's own. */
static bool may_answer(Connection *connection) {
    const Client *client = &connection->client;
    bool log_is_behind = effects_before_group(connection->server->engine.keyspace, FOR_LOG) > 0;
    return (client->state == CLIENT_READY || client->state == CLIENT_CLOSING) &&
           connection->writing == 0 && reply_pending(&client->pushes) == 0 &&
           !(log_is_behind && reply_pending(&client->reply) > 0);
}

static void include_connections(Polled *polled, Server *server, const Client *caller) {
    Link *all = &server->connections.all;
    for (Link *link = all->next; link != all; link = link->next) {
        Connection *connection = CONTAINER_OF(link, Connection, link);
        bool is_blocked = connection->client.state == CLIENT_BLOCKED;
        if (&connection->client != caller && connection->client.peer != PEER_PRIMARY &&
            (is_blocked || may_answer(connection))) {
            include(polled, &connection->socket.stream);
        }
    }
}

static void include_listeners(Polled *polled, const Listeners *listeners) {
    for (size_t i = 0; i < listeners->count; i++) {
        include(polled, (uv_stream_t *)listeners->sockets[i]);
    }
    include(polled, (uv_stream_t *)listeners->unix_socket);
}

static void accept_waiting(Server *server, uv_stream_t *listener, int descriptor) {
    enum { ACCEPTS_MAX = 64 };
    for (int i = 0; i < ACCEPTS_MAX; i++) {
        int accepted = accept4(descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            return;
        }
        admission_accept(server, listener, accepted);
    }
}

/* A blocked client that has left must not be given what the script goes on to push. */
static void serve_connection(Connection *connection, int events) {
    if (connection->client.state != CLIENT_BLOCKED) {
        turn_serve_aside(connection, events != 0);
    } else if (events & (POLLRDHUP | POLLHUP | POLLERR)) {
        connection_finish(connection);
    }
}

static void serve_polled(Server *server, const Polled *polled, size_t connections) {
    for (size_t i = 0; i < polled->count && !server->stopping; i++) {
        const struct pollfd *descriptor = &polled->descriptors[i];
        if (i < connections) {
            serve_connection(polled->streams[i]->data, descriptor->revents);
        } else if (descriptor->revents != 0) {
            accept_waiting(server, polled->streams[i], descriptor->fd);
        }
    }
}

bool busy_serve(void *context, Client *caller) {
    Server *server = context;
    size_t most = server->connections.count + server->listeners.count + 1;
    Polled polled = {mem_alloc(most * sizeof(struct pollfd)),
                     mem_alloc(most * sizeof(uv_stream_t *)), 0};
    include_connections(&polled, server, caller);
    size_t connections = polled.count;
    include_listeners(&polled, &server->listeners);
    if (poll(polled.descriptors, polled.count, 0) >= 0) {
        serve_polled(server, &polled, connections);
    }
    mem_free(polled.descriptors);
    mem_free(polled.streams);
    /* Whatever the script's transaction has done is lost, and must not be acknowledged. */
    connection_of(caller)->output_failed |= server->stopping;
    return !server->stopping;
}
