/* This server's replicas. Each reads the one backlog at its own pace, so a slow one costs no copy
 * of its own, and only keeps the backlog from being trimmed. */
#include "client_limits.h"
#include "turn.h"
#include "venn/base/mem.h"

enum { SHARE_BYTES = 256 * 1024 };

Replica *replica_of(Connection *connection) {
    if (!connection->replica) {
        Replica *replica = mem_zalloc(sizeof *replica);
        list_init(&replica->link);
        replica->connection = connection;
        const char *address = connection->peer_address;
        size_t bracket = *address == '[';
        size_t length = (size_t)(strrchr(address, ':') - address) - 2 * bracket;
        memcpy(replica->host, address + bracket, length);
        connection->replica = replica;
    }
    return connection->replica;
}

Replica *replica_after(const Server *server, const Replica *replica) {
    const Link *all = &server->replication.replicas;
    Link *next = replica ? replica->link.next : all->next;
    return next == all ? NULL : CONTAINER_OF(next, Replica, link);
}

void replica_enlist(Replica *replica, ReplicaStage stage) {
    Server *server = replica->connection->server;
    Client *client = &replica->connection->client;
    client->peer = PEER_REPLICA;
    client->reply_mode = REPLIES_OFF;
    replica->stage = stage;
    replica->acked_ms = replica->pulse.moved_ms = uv_now(&server->loop);
    list_append(&server->replication.replicas, &replica->link);
    server->replication.replica_count++;
    server->replication.has_new_acks = true;
}

void replica_note_ack(Replica *replica, uint64_t offset) {
    Server *server = replica->connection->server;
    if (replica->stage < REPLICA_LOADING) {
        return;
    }
    replica->stage = REPLICA_ONLINE;
    replica->has_acked = true;
    replica->acked = offset > replica->acked ? offset : replica->acked;
    replica->acked_ms = uv_now(&server->loop);
    server->replication.has_new_acks = true;
}

void replica_drop(Replica *replica, const char *why) {
    log_write(LOG_WARNING, "Closing the replica at %s: %s", replica->connection->peer_address, why);
    connection_close(replica->connection);
}

void replicas_drop_all(Server *server, const char *why) {
    FOR_EACH_REPLICA(replica, server) {
        replica_drop(replica, why);
    }
}

void replica_free(Replica *replica) {
    Connection *connection = replica->connection;
    if (replica->stage != REPLICA_GREETING) {
        list_remove(&replica->link);
        connection->server->replication.replica_count--;
        replication_update_refusal(connection->server);
        log_write(LOG_NOTICE, "The replica at %s has gone", connection->peer_address);
    }
    connection->replica = NULL;
    reply_release(&replica->withheld);
    mem_free(replica);
}

bool replica_needs_history(const Replica *replica) {
    return replica->stage >= REPLICA_RECEIVING && !replica->wishes.only_snapshot;
}

size_t replica_lag(const Replica *replica) {
    return replica_needs_history(replica)
               ? history_offset(replica->connection->server) - replica->sent
               : 0;
}

uint64_t replica_silent_seconds(const Replica *replica) {
    return (uv_now(&replica->connection->server->loop) - replica->acked_ms) / 1000;
}

size_t replicas_count_good(const Server *server) {
    size_t count = 0;
    FOR_EACH_REPLICA(replica, server) {
        count += replica->stage >= REPLICA_LOADING && replica_needs_history(replica) &&
                 replica_silent_seconds(replica) <= server->config.replication.max_lag;
    }
    return count;
}

/* A share that grows with what the turn has written lets one replica keep up with many clients. */
static void feed(Replica *replica, size_t budget) {
    Connection *connection = replica->connection;
    const Backlog *backlog = &connection->server->replication.history.backlog;
    uint64_t stop = connection->bytes_out + budget;
    while (replica->sent < backlog->end && connection->writing == 0 && !connection->output_failed) {
        if (connection->bytes_out >= stop) {
            turn_hurry(connection->server);
            return;
        }
        if (connection_unsent(connection) == 0) {
            replica->sent += backlog_read(backlog, replica->sent, SHARE_BYTES, &connection->outbox);
        }
        turn_send(connection);
    }
    if (connection->output_failed) {
        connection_close(connection);
    } else if (connection_unsent(connection) > 0 && connection->writing == 0) {
        turn_schedule(connection);
    }
}

void replicas_feed(Server *server, size_t bytes) {
    FOR_EACH_REPLICA(replica, server) {
        if (!client_limit_output(replica->connection) && replica->stage == REPLICA_ONLINE &&
            replica->connection->client.state == CLIENT_READY) {
            feed(replica, SHARE_BYTES + bytes);
        }
    }
}

/* Until a replica acknowledges, all that shows it to be alive is that it takes what it is sent. */
static bool is_dead(Replica *replica) {
    const Connection *connection = replica->connection;
    const Server *server = connection->server;
    bool speaks = replica->has_acked && !replica->is_old;
    uint64_t quiet_ms =
        pulse_take(&replica->pulse, connection->bytes_in + (speaks ? 0 : connection->bytes_out),
                   uv_now(&server->loop));
    return quiet_ms > server->config.replication.timeout * 1000 &&
           (speaks || replica->stage == REPLICA_LOADING || connection_unsent(connection) > 0);
}

void replicas_each_second(Server *server) {
    FOR_EACH_REPLICA(replica, server) {
        if (is_dead(replica)) {
            replica_drop(replica, "it has passed repl-timeout");
        } else if (replica->stage == REPLICA_WAITING ||
                   (replica->stage == REPLICA_RECEIVING && !replica->takes_mark)) {
            reply_append(&replica->connection->client.reply, SLICE("\n"));
            turn_schedule(replica->connection);
        }
    }
}
