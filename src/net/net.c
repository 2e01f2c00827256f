#include "venn/net/net.h"

#include "venn/base/mem.h"
#include "venn/config/settings.h"
#include "venn/engine/engine.h"
#include "venn/net/arrivals.h"
#include "venn/net/handshakes.h"
#include "venn/net/limits.h"
#include "venn/net/listeners.h"
#include "venn/net/output.h"
#include "venn/net/ports.h"

#include <fcntl.h>
#include <unistd.h>

static bool apply_max_clients(void *context, Buffer *why) {
    size_t wanted = ((Net *)context)->config->max_clients;
    size_t possible = arrivals_make_room(wanted);
    if (possible < wanted) {
        buffer_printf(why,
                      "The operating system is not able to handle the specified number of "
                      "clients, try with %zu",
                      possible);
    }
    return possible >= wanted;
}

static void follow_limits(void *context) {
    limits_follow(((Net *)context)->config);
}

static const Reaction reactions[] = {
    {"maxclients", .apply = apply_max_clients},
    {"client-output-buffer-limit maxmemory maxmemory-clients", .follow = follow_limits},
};

/* A round that has given one client a share's worth of messages ends early, so that they go out
 * before they can pile up. */
static bool on_pushed(Client *client) {
    Connection *connection = connection_of(client);
    connection_touch(connection);
    if (reply_pending(&client->pushes) > SHARE_BYTES) {
        connection->net->round_us = 0;
    }
    return limit_takes_more(connection);
}

void net_start(Net *net, uv_loop_t *loop, Config *config, Engine *engine, NetHooks hooks) {
    *net = (Net){loop,
                 config,
                 engine,
                 hooks,
                 .listeners = {.spare_descriptor = open("/", O_RDONLY | O_CLOEXEC)},
                 .tls = tls_new(),
                 .turn = 1,
                 .round_us = SHARE_US,
                 .least_round_us = SHARE_US,
                 .read_space = mem_alloc(READ_SIZE)};
    list_init(&net->all);
    list_init(&net->runnable);
    list_init(&net->touched);
    uv_timer_init(loop, &net->pause_end);
    engine->pubsub.pushed = on_pushed;
    limits_follow(config);
    handshakes_start(net);
    ports_start(net);
    config_react(config, reactions, COUNT_OF(reactions), net);
}

void net_stop_serving(Net *net, bool now) {
    net->is_stopping = true;
    listeners_close(net);
    FOR_EACH_CONNECTION(connection, net) {
        if (now || connection->client.peer != PEER_REPLICA) {
            connection_finish(connection);
        }
    }
    uv_stop(net->loop);
}

void net_stop(Net *net) {
    for (Connection *connection; (connection = connection_after(net, NULL));) {
        output_send(connection);
        connection_close(connection);
    }
    handshakes_stop(net);
    tls_free(net->tls);
    uv_close((uv_handle_t *)&net->pause_end, NULL);
    close(net->listeners.spare_descriptor);
    MEM_AS_BUFFERS(request_batch_release(&net->batch));
    mem_free(net->read_space);
}

static void follow_pauses(Net *net) {
    bool is_only_held = net->holds_writes && net->client_pause == PAUSE_NONE;
    engine_pause(net->engine, is_only_held ? PAUSE_WRITES : net->client_pause);
}

void net_hold_writes(Net *net, bool hold) {
    net->holds_writes = hold;
    follow_pauses(net);
}

void net_unpause(Net *net) {
    uv_timer_stop(&net->pause_end);
    net->client_pause = PAUSE_NONE;
    follow_pauses(net);
}

static void on_pause_end(uv_timer_t *timer) {
    net_unpause(CONTAINER_OF(timer, Net, pause_end));
}

void net_pause(Net *net, Pause pause, uint64_t milliseconds) {
    uv_update_time(net->loop);
    if (net->client_pause == PAUSE_NONE || milliseconds > uv_timer_get_due_in(&net->pause_end)) {
        uv_timer_start(&net->pause_end, on_pause_end, milliseconds, 0);
    }
    net->client_pause = pause > net->client_pause ? pause : net->client_pause;
    follow_pauses(net);
}
