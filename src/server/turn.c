/* One turn of the loop, for the connections.
 *
 * While libuv polls, each readable connection runs its requests straight from a shared buffer.
 * Afterwards, each that has something to do is *due*: it runs requests that were left over and,
 * once the log has what all of them changed, sends its replies in one write. A connection gets a
 * bounded share of each turn, both in time and in bytes sent. One that has used it up is not read
 * from until it has caught up, so a deep pipeline waits in the kernel and on the client's side.
 *
 * A client that lets its replies pile up is *choked*: nothing more of its input runs until it has
 * read them. It is still read from, since it may be writing a whole pipeline before it reads. */
#include "turn.h"

#include "client_limits.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

#include <errno.h>

enum {
    READ_SIZE = 64 * 1024,
    SHARE_US = 500,
    SHARE_BYTES = 256 * 1024,
    WRITE_PARTS_MAX = 16,
};

static uv_stream_t *stream_of(Connection *connection) {
    return &connection->socket.stream;
}

static void do_nothing(uv_idle_t *handle) {
    (void)handle;
}

/* An active idle handle keeps libuv from sleeping in its next poll. */
void turn_hurry(Server *server) {
    uv_idle_start(&server->connections.keep_turning, do_nothing);
}

void turn_schedule(Connection *connection) {
    Connections *connections = &connection->server->connections;
    if (!connection->closed && list_is_empty(&connection->due_link)) {
        list_append(&connections->due, &connection->due_link);
        turn_hurry(connection->server);
    }
}

static void block_timed_out(uv_timer_t *timer) {
    Connection *connection = timer->data;
    Engine *engine = &connection->server->engine;
    if (engine_may_time_out(engine, &connection->client)) {
        engine_unblock(engine, &connection->client, NULL);
    } else {
        uv_timer_start(timer, block_timed_out, 1, 0);
    }
}

/* A command that is woken, parks and then blocks again keeps the time at which it began to wait. */
static void start_block_timer(Connection *connection) {
    const Client *client = &connection->client;
    if (client->state != CLIENT_BLOCKED || client->wait.timeout == 0) {
        return;
    }
    /* The loop's clock is cached and in whole milliseconds, and the wait must not be short. */
    uv_update_time(&connection->server->loop);
    uint64_t now = uv_now(&connection->server->loop);
    if (connection->blocked_command != client->commands_run + 1) {
        connection->blocked_command = client->commands_run + 1;
        connection->block_ends_ms = now + (uint64_t)client->wait.timeout + 1;
    }
    uv_timer_start(&connection->block_timer, block_timed_out,
                   connection->block_ends_ms > now ? connection->block_ends_ms - now : 0, 0);
}

void connection_resume(Client *client) {
    Connection *connection = connection_of(client);
    uv_timer_stop(&connection->block_timer);
    start_block_timer(connection);
    connection->active_us = clock_wall_us();
    connection->runnable = true;
    turn_schedule(connection);
}

static RequestLimits limits_for(const Engine *engine, const Client *client) {
    /* AUTH lifts the limits for the very next request, so until then they come one by one. */
    bool unauthenticated = engine_needs_password(engine, client);
    return (RequestLimits){unauthenticated ? 1 : REQUEST_BATCH_MAX,
                           client->peer == PEER_PRIMARY ? INT64_MAX : engine->settings->max_bulk,
                           unauthenticated};
}

static void refuse_bytes(Engine *engine, Client *client, Slice error) {
    if (client->peer == PEER_USER) {
        reply_error_bytes(&client->reply, error);
    } else if (client->peer == PEER_PRIMARY && engine->upstream.fault.length == 0) {
        buffer_printf(&engine->upstream.fault, "cannot read its stream: %.*s", (int)error.length,
                      error.data);
    }
    client->state = CLIENT_CLOSING;
}

/* Runs one batch from the start of `input`. Returns the bytes taken, or 0 if no request is whole.
 */
static size_t run_batch(Connection *connection, RequestBatch *batch, Slice input,
                        int64_t stop_at_us) {
    Engine *engine = &connection->server->engine;
    Client *client = &connection->client;
    RequestLimits limits = limits_for(engine, client);
    MEM_AS_BUFFERS(request_parse(batch, &connection->progress, input, &limits));
    if (batch->count == 0 && batch->error[0] != '\0') {
        refuse_bytes(engine, client, (Slice){batch->error, batch->error_length});
    }
    size_t taken =
        batch->count ? engine_run(engine, client, batch->requests, batch->count, stop_at_us) : 0;
    size_t bytes = 0;
    for (size_t i = 0; i < taken; i++) {
        bytes += batch->requests[i].size;
    }
    if (client->peer == PEER_PRIMARY) {
        reply_append(&connection->server->replication.history.received, (Slice){input.data, bytes});
    }
    MEM_AS_BUFFERS(request_batch_trim(batch));
    return bytes;
}

static bool is_choked(const Connection *connection) {
    return connection_unsent(connection) > CLIENT_OUTPUT_PAUSE;
}

static bool may_run(const Connection *connection) {
    return connection->client.state == CLIENT_READY && !is_choked(connection);
}

/* Runs requests until the connection's share of this turn is spent. Returns the bytes taken. */
static size_t run(Connection *connection, Slice input) {
    Server *server = connection->server;
    if (!may_run(connection)) {
        return 0;
    }
    if (connection->last_turn != server->connections.turn) {
        connection->last_turn = server->connections.turn;
        connection->share_ends_us = clock_wall_us() + SHARE_US;
    } else if (server->engine.now_us > connection->share_ends_us) {
        return 0;
    }
    size_t done = 0;
    do {
        Slice rest = {input.data + done, input.length - done};
        size_t taken = rest.length > 0 ? run_batch(connection, &server->connections.batch, rest,
                                                   connection->share_ends_us)
                                       : 0;
        done += taken;
        connection->runnable = taken > 0 && done < input.length;
    } while (connection->runnable && may_run(connection) &&
             server->engine.now_us <= connection->share_ends_us);
    start_block_timer(connection);
    return done;
}

static Slice backlog_of(const Connection *connection) {
    Slice all = buffer_slice(&connection->input);
    return (Slice){all.data + connection->input_start, connection_backlog(connection)};
}

static void consume_backlog(Connection *connection, size_t bytes) {
    connection->input_start += bytes;
    if (connection_backlog(connection) == 0) {
        MEM_AS_BUFFERS(buffer_release(&connection->input));
        connection->input_start = 0;
    }
}

static void run_backlog(Connection *connection) {
    consume_backlog(connection, run(connection, backlog_of(connection)));
}

static void carry_on(Client *client) {
    run_backlog(connection_of(client));
}

static void give_read_space(uv_handle_t *handle, size_t suggested, uv_buf_t *space) {
    (void)suggested;
    Connection *connection = handle->data;
    Buffer *input = &connection->input;
    if (connection_backlog(connection) == 0) {
        *space = uv_buf_init(connection->server->connections.read_space, READ_SIZE);
        return;
    }
    if (connection->input_start >= connection_backlog(connection)) {
        input->length = connection_backlog(connection);
        memmove(input->data, input->data + connection->input_start, input->length);
        connection->input_start = 0;
    }
    MEM_AS_BUFFERS(*space = uv_buf_init(buffer_reserve(input, READ_SIZE), READ_SIZE));
}

static void note_read(Connection *connection, size_t bytes) {
    connection->server->network.reads++;
    connection->server->network.bytes_in += bytes;
    connection->reads++;
    connection->bytes_in += bytes;
    connection->runnable = true;
}

static void update_reading(Connection *connection);

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *space) {
    Connection *connection = stream->data;
    if (size < 0) {
        connection->input_ended = true;
    } else if (size > 0 && connection->client.state != CLIENT_CLOSING) {
        note_read(connection, (size_t)size);
        if (connection_backlog(connection) > 0) {
            connection->input.length += (size_t)size;
            run_backlog(connection);
        } else {
            size_t taken = run(connection, (Slice){space->base, (size_t)size});
            if (taken < (size_t)size) {
                Slice rest = {space->base + taken, (size_t)size - taken};
                MEM_AS_BUFFERS(buffer_append(&connection->input, rest));
            }
        }
        connection->active_us = connection->server->engine.now_us;
    }
    if (!client_limit_input(connection)) {
        update_reading(connection);
        turn_schedule(connection);
    }
}

/* A blocked client is always read from, since that is how its leaving is noticed. One that waits
 * for a job will be served soon whatever it does, so a little input is enough to keep. */
static bool is_behind(const Connection *connection) {
    switch (connection->client.state) {
    case CLIENT_READY:
        return connection->runnable && !(connection->writing > 0 && is_choked(connection));
    case CLIENT_PARKED:
    case CLIENT_WORKING:
        return connection_backlog(connection) > READ_SIZE;
    default:
        return false;
    }
}

static void update_reading(Connection *connection) {
    bool wanted = !connection->input_ended && !is_behind(connection);
    if (wanted && !connection->reading) {
        uv_read_start(stream_of(connection), give_read_space, on_read);
    } else if (!wanted && connection->reading) {
        uv_read_stop(stream_of(connection));
    }
    connection->reading = wanted;
}

static void note_write(Connection *connection, ssize_t result) {
    if (result < 0) {
        connection->output_failed = true;
        return;
    }
    reply_consume(&connection->outbox, (size_t)result);
    connection->server->network.writes++;
    connection->server->network.bytes_out += (size_t)result;
    connection->bytes_out += (size_t)result;
    connection->active_us = connection->server->engine.now_us;
}

static void on_written(uv_write_t *write, int status) {
    Connection *connection = CONTAINER_OF(write, Connection, write);
    note_write(connection, status < 0 ? status : (ssize_t)connection->writing);
    connection->writing = 0;
    connection->active_us = clock_wall_us();
    turn_schedule(connection);
}

/* A write that was promised the disk and has not reached it must not be acknowledged. Its reply
 * cannot be told from its neighbours', so all of the turn's become the error. A client that would
 * then be wrong about its database or transaction is disconnected. */
static void clear_replies(Connection *connection) {
    Client *client = &connection->client;
    const char *error = client->wrote ? storage_unkept_write_error(connection->server) : NULL;
    if (error) {
        size_t count = reply_count_whole(&client->reply);
        reply_release(&client->reply);
        while (count-- > 0) {
            reply_error(&client->reply, error);
        }
        if (client->transaction.open || client->db != connection->cleared_db) {
            connection_finish(connection);
        }
    }
    if (client->wrote && !connection_awaits_replicas(connection)) {
        connection->written_offset = history_offset(connection->server);
    }
    connection->cleared_db = client->db;
    client->wrote = false;
    reply_splice(&connection->outbox, &client->reply);
    reply_splice(&connection->outbox, &client->pushes);
}

void turn_send(Connection *connection) {
    clear_replies(connection);
    Reply *reply = &connection->outbox;
    if (connection->writing > 0 || reply_pending(reply) == 0) {
        return;
    }
    if (connection->output_failed) {
        reply_consume(reply, reply_pending(reply));
        return;
    }
    Slice parts[WRITE_PARTS_MAX];
    uv_buf_t buffers[WRITE_PARTS_MAX];
    unsigned count = (unsigned)reply_peek(reply, parts, WRITE_PARTS_MAX, SHARE_BYTES);
    size_t bytes = 0;
    for (unsigned i = 0; i < count; i++) {
        buffers[i] = uv_buf_init((char *)parts[i].data, (unsigned)parts[i].length);
        bytes += parts[i].length;
    }
    int result = uv_try_write(stream_of(connection), buffers, count);
    if (result != UV_EAGAIN) {
        note_write(connection, result);
    } else if (uv_write(&connection->write, stream_of(connection), buffers, count, on_written) ==
               0) {
        connection->writing = bytes;
    } else {
        connection->output_failed = true;
    }
}

/* Requests that arrived before the peer left still run, as they would have in Redis, up to the
 * first that blocks or is paused. */
static bool has_no_more_to_run(const Connection *connection) {
    ClientState state = connection->client.state;
    return state == CLIENT_CLOSING ||
           (connection->input_ended && (state == CLIENT_BLOCKED || connection->client.is_paused ||
                                        (state == CLIENT_READY && !connection->runnable)));
}

static void conclude(Connection *connection) {
    Client *client = &connection->client;
    bool ending = has_no_more_to_run(connection);
    if (ending) {
        uv_timer_stop(&connection->block_timer);
        engine_drop_client(&connection->server->engine, client);
    }
    if (client_limit_output(connection)) {
        return;
    }
    turn_send(connection);
    bool unsent = reply_pending(&connection->outbox) > 0;
    if (ending && !unsent) {
        connection_close(connection);
        return;
    }
    update_reading(connection);
    if ((unsent && connection->writing == 0) || (connection->runnable && may_run(connection))) {
        turn_schedule(connection);
    }
}

static void serve_due(uv_check_t *handle) {
    Server *server = CONTAINER_OF(handle, Server, connections.after_poll);
    Connections *connections = &server->connections;
    engine_retry_parked(&server->engine);
    /* Running one connection's requests can make others due, which then get their share too. */
    Link served;
    list_init(&served);
    while (!list_is_empty(&connections->due)) {
        Connection *connection = CONTAINER_OF(connections->due.next, Connection, due_link);
        list_remove(&connection->due_link);
        list_append(&served, &connection->due_link);
        if (connection->runnable) {
            run_backlog(connection);
        }
    }
    if (list_is_empty(&server->engine.jobs.retrying)) {
        uv_idle_stop(&connections->keep_turning);
    } else {
        turn_hurry(server);
    }
    storage_turn(server);
    replication_turn(server);
    while (!list_is_empty(&served)) {
        Connection *connection = CONTAINER_OF(served.next, Connection, due_link);
        list_remove(&connection->due_link);
        conclude(connection);
    }
    client_limits_evict(server);
    server->network.loop_turns++;
    connections->turn++;
}

static void read_aside(Connection *connection) {
    uv_os_fd_t descriptor = -1;
    uv_fileno((uv_handle_t *)stream_of(connection), &descriptor);
    char space[READ_SIZE];
    ssize_t size = recv(descriptor, space, sizeof space, MSG_DONTWAIT);
    if (size > 0) {
        note_read(connection, (size_t)size);
        MEM_AS_BUFFERS(buffer_append(&connection->input, (Slice){space, (size_t)size}));
    } else if (size == 0 || (errno != EAGAIN && errno != EINTR)) {
        connection->input_ended = true;
    }
}

void turn_serve_aside(Connection *connection, bool is_readable) {
    if (is_readable && !connection->runnable && may_run(connection)) {
        read_aside(connection);
    }
    RequestBatch batch = {0};
    while (connection->runnable && may_run(connection)) {
        Slice input = backlog_of(connection);
        size_t taken = input.length > 0 ? run_batch(connection, &batch, input, INT64_MAX) : 0;
        consume_backlog(connection, taken);
        connection->runnable = taken > 0;
    }
    MEM_AS_BUFFERS(request_batch_release(&batch));
    if (!client_limit_input(connection)) {
        conclude(connection);
    }
}

static bool on_pushed(Client *client) {
    turn_schedule(connection_of(client));
    return client_limit_takes_more(connection_of(client));
}

void turn_start(Server *server) {
    Connections *connections = &server->connections;
    connections->read_space = mem_alloc(READ_SIZE);
    connections->turn = 1;
    server->engine.carry_on = carry_on;
    server->engine.pubsub.pushed = on_pushed;
    uv_idle_init(&server->loop, &connections->keep_turning);
    uv_check_init(&server->loop, &connections->after_poll);
    uv_check_start(&connections->after_poll, serve_due);
}
