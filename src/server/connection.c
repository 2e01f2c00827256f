/* Opening and closing connections. */
#include "turn.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

#include <stdio.h>
#include <unistd.h>

typedef int AddressGetter(const uv_tcp_t *socket, struct sockaddr *address, int *size);

/* Returns whether it is a loopback address. */
static bool describe(const uv_tcp_t *socket, AddressGetter *get, char text[ADDRESS_TEXT_MAX]) {
    union {
        struct sockaddr any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    int size = sizeof address;
    char ip[INET6_ADDRSTRLEN] = "?";
    if (get(socket, &address.any, &size) == 0) {
        uv_ip_name(&address.any, ip, sizeof ip);
    }
    bool six = address.any.sa_family == AF_INET6;
    (void)snprintf(text, ADDRESS_TEXT_MAX, six ? "[%s]:%d" : "%s:%d", ip,
                   ntohs(six ? address.six.sin6_port : address.four.sin_port));
    return strncmp(ip, "127.", 4) == 0 || strcmp(ip, "::1") == 0;
}

static void describe_tcp(Connection *connection) {
    const uv_tcp_t *socket = &connection->socket.tcp;
    connection->client.local = describe(socket, uv_tcp_getpeername, connection->peer_address);
    describe(socket, uv_tcp_getsockname, connection->own_address);
}

/* The address is one word of a row in CLIENT LIST. */
static void describe_unix(Connection *connection) {
    char *text = connection->peer_address;
    (void)snprintf(text, ADDRESS_TEXT_MAX, "%s:0",
                   config_text(&connection->server->config.unix_socket));
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at <= ' ') {
            *at = '?';
        }
    }
    memcpy(connection->own_address, text, ADDRESS_TEXT_MAX);
    connection->client.local = true;
}

static bool take_socket(Connection *connection, uv_stream_t *listener, int descriptor) {
    if (descriptor < 0) {
        return uv_accept(listener, &connection->socket.stream) == 0;
    }
    int status = connection_is_unix(connection) ? uv_pipe_open(&connection->socket.pipe, descriptor)
                                                : uv_tcp_open(&connection->socket.tcp, descriptor);
    if (status != 0) {
        close(descriptor);
    }
    return status == 0;
}

Connection *connection_accept(Server *server, uv_stream_t *listener, int descriptor) {
    Connection *connection;
    MEM_AS_BUFFERS(connection = mem_zalloc(sizeof *connection));
    connection->server = server;
    connection->opened_us = clock_wall_us();
    connection->active_us = connection->opened_us;
    engine_add_client(&server->engine, &connection->client);
    connection->cleared_db = connection->client.db;
    list_init(&connection->due_link);
    list_init(&connection->waiter_link);
    list_append(&server->connections.all, &connection->link);
    server->connections.count++;

    if (listener && listener->type == UV_NAMED_PIPE) {
        uv_pipe_init(&server->loop, &connection->socket.pipe, 0);
    } else {
        uv_tcp_init(&server->loop, &connection->socket.tcp);
    }
    uv_timer_init(&server->loop, &connection->block_timer);
    connection->socket.stream.data = connection;
    connection->block_timer.data = connection;
    connection->open_handles = 2;
    if (!take_socket(connection, listener, descriptor)) {
        connection_close(connection);
        return NULL;
    }
    if (connection_is_unix(connection)) {
        describe_unix(connection);
    } else {
        uv_tcp_nodelay(&connection->socket.tcp, 1);
        describe_tcp(connection);
    }
    turn_schedule(connection);
    return connection;
}

static void handle_closed(uv_handle_t *handle) {
    Connection *connection = handle->data;
    if (--connection->open_handles == 0) {
        client_release(&connection->client);
        reply_release(&connection->outbox);
        MEM_AS_BUFFERS(buffer_release(&connection->input));
        MEM_AS_BUFFERS(mem_free(connection));
    }
}

void connection_close(Connection *connection) {
    if (connection->closed) {
        return;
    }
    connection->closed = true;
    engine_drop_client(&connection->server->engine, &connection->client);
    list_remove(&connection->link);
    list_remove(&connection->due_link);
    connection->server->connections.count--;
    replication_forget(connection);
    uv_close((uv_handle_t *)&connection->socket, handle_closed);
    uv_close((uv_handle_t *)&connection->block_timer, handle_closed);
}

void connection_finish(Connection *connection) {
    engine_drop_client(&connection->server->engine, &connection->client);
    turn_schedule(connection);
}

size_t connection_memory(const Connection *connection) {
    const Client *client = &connection->client;
    size_t listening = reply_memory(&client->pushes);
    for (size_t i = 0; i < TOPIC_KINDS; i++) {
        listening += client->topics[i].bytes;
    }
    return sizeof *connection + listening + connection->input.capacity +
           mem_size(client->held.argv) + client->transaction.bytes + client->watched.bytes +
           client->awaited.bytes + reply_memory(&client->reply) +
           reply_memory(&connection->outbox) + mem_size(client->name) +
           mem_size(client->library_name) + mem_size(client->library_version);
}

void connections_start(Server *server) {
    server->connections = (Connections){0};
    list_init(&server->connections.all);
    list_init(&server->connections.due);
    turn_start(server);
}

void connections_stop(Server *server) {
    Connections *connections = &server->connections;
    while (!list_is_empty(&connections->all)) {
        Connection *connection = CONTAINER_OF(connections->all.next, Connection, link);
        turn_send(connection);
        connection_close(connection);
    }
    uv_close((uv_handle_t *)&connections->after_poll, NULL);
    uv_close((uv_handle_t *)&connections->keep_turning, NULL);
    MEM_AS_BUFFERS(request_batch_release(&connections->batch));
    mem_free(connections->read_space);
}
