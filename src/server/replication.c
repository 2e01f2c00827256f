/* Replication as a whole: the server's role, and the work of each turn and each second. */
#include "turn.h"
#include "venn/keyspace/replica.h"

enum { TICK_MS = 100 };

uint64_t pulse_take(Pulse *pulse, uint64_t count, uint64_t now_ms) {
    if (count != pulse->count) {
        *pulse = (Pulse){count, now_ms};
    }
    return now_ms - pulse->moved_ms;
}

void replication_update_refusal(Server *server) {
    const ReplicationSettings *settings = &server->config.replication;
    LinkState link = server->replication.primary.state;
    Engine *engine = &server->engine;
    engine->role_refusal = NULL;
    if (link != LINK_NONE && settings->read_only) {
        engine->role_refusal = "READONLY You can't write against a read only replica.";
    } else if (link == LINK_NONE && settings->max_lag > 0 && settings->min_replicas > 0 &&
               replicas_count_good(server) < settings->min_replicas) {
        engine->role_refusal = "NOREPLICAS Not enough good replicas to write.";
    }
    engine->refuses_stale = link != LINK_NONE && link != LINK_UP && !settings->serves_stale;
}

static void dismiss_blocked_clients(Server *server) {
    Link *all = &server->connections.all;
    for (Link *link = all->next; link != all; link = link->next) {
        Connection *connection = CONTAINER_OF(link, Connection, link);
        if (connection->client.state == CLIENT_BLOCKED) {
            engine_unblock(&server->engine, &connection->client,
                           "UNBLOCKED force unblock from blocking operation, instance state "
                           "changed (master -> replica?)");
            connection_finish(connection);
        }
    }
}

/* Its replicas stay, since the new primary may go on with the same history. Half a transaction
 * cannot be a part of that. */
static void demote(Server *server) {
    Keyspace *keyspace = server->engine.keyspace;
    if (effects_before_group(keyspace, FOR_REPLICAS) !=
        reply_pending(effects_stream(keyspace, FOR_REPLICAS))) {
        replication_break(server);
    }
    history_settle(server);
    effects_stop(keyspace, FOR_REPLICAS);
    server->engine.upstream.applied = server->replication.history.backlog.end;
    server->engine.upstream.db = keyspace_db(keyspace, 0);
    keyspace_be_replica(keyspace, true);
}

static void promote(Server *server) {
    History *history = &server->replication.history;
    history_settle(server);
    history_rename(server, random_id());
    history->needed_ms = uv_now(&server->loop);
    keyspace_be_replica(server->engine.keyspace, false);
    if (history->is_kept) {
        effects_start(server->engine.keyspace, FOR_REPLICAS);
    }
    log_write(LOG_NOTICE, "This server is now a primary");
}

void replication_follow_role(Server *server) {
    const PrimaryAddress *address = &server->config.replication.primary;
    Primary *primary = &server->replication.primary;
    bool was_replica = primary->state != LINK_NONE;
    primary_heed_fault(server);
    if (address->host[0] != '\0') {
        if (!was_replica) {
            demote(server);
        }
        dismiss_blocked_clients(server);
        primary_reset(server, LINK_DOWN);
        log_write(LOG_NOTICE, "This server is now a replica of %s:%u", address->host,
                  address->port);
    } else if (was_replica) {
        promote(server);
        primary_reset(server, LINK_NONE);
    }
    buffer_release(&primary->error);
    primary->bad_snapshots = 0;
    primary->was_up = false;
    replication_update_refusal(server);
}

void replication_break(Server *server) {
    LinkState link = server->replication.primary.state;
    if (link == LINK_FETCHING || link == LINK_UP) {
        primary_reset(server, LINK_DOWN);
    }
    history_forget(server);
}

void replication_forget(Connection *connection) {
    list_remove(&connection->waiter_link);
    if (connection->replica) {
        replica_free(connection->replica);
    }
    if (connection == connection->server->replication.primary.connection) {
        primary_lost(connection->server);
    }
}

static void ask_for_acks(Server *server) {
    const Slice request[] = {SLICE("REPLCONF"), SLICE("GETACK"), SLICE("*")};
    server->replication.wants_acks = false;
    if (server->replication.replica_count > 0) {
        effects_tell_replicas(server->engine.keyspace, request, COUNT_OF(request));
    }
}

void replication_turn(Server *server) {
    Replication *replication = &server->replication;
    if (server->engine.loading || server->storage.is_torn) {
        return;
    }
    if (replication->primary.state != LINK_NONE) {
        primary_turn(server);
    }
    if (replication->has_new_acks) {
        replication->has_new_acks = false;
        waiters_serve(server);
        replication_update_refusal(server);
    }
    if (replication->wants_acks) {
        ask_for_acks(server);
    }
    uint64_t end_before = replication->history.backlog.end;
    if (replication->history.is_kept && history_advance(server)) {
        turn_hurry(server);
    }
    if (replication->replica_count > 0 || replication->transfer) {
        sync_turn(server);
        replicas_feed(server, replication->history.backlog.end - end_before);
    }
}

static void as_primary_each_second(Server *server, uint64_t now) {
    Replication *replication = &server->replication;
    const ReplicationSettings *settings = &server->config.replication;
    History *history = &replication->history;
    if (replication->replica_count == 0) {
        replication->pinged_ms = now;
        if (history->is_kept && settings->backlog_seconds > 0 &&
            (now - history->needed_ms) / 1000 > settings->backlog_seconds) {
            history_forget(server);
        }
        return;
    }
    history->needed_ms = now;
    if (now - replication->pinged_ms + TICK_MS >= settings->ping_seconds * 1000) {
        replication->pinged_ms = now;
        effects_tell_replicas(server->engine.keyspace, &SLICE("ping"), 1);
    }
}

/* Also brings about a turn, in which a link that is due is tried again. */
static void on_tick(uv_timer_t *tick) {
    Server *server = tick->data;
    Replication *replication = &server->replication;
    uint64_t now = uv_now(&server->loop);
    bool is_replica = replication->primary.state != LINK_NONE;
    if (!server->engine.loading && now - replication->second_ms >= 1000) {
        replication->second_ms = now;
        if (is_replica) {
            primary_each_second(server);
        } else {
            as_primary_each_second(server, now);
        }
        replicas_each_second(server);
        replication_update_refusal(server);
    }
    if (is_replica || replication->history.is_kept) {
        turn_hurry(server);
    }
}

void replication_start(Server *server) {
    Replication *replication = &server->replication;
    list_init(&replication->replicas);
    list_init(&replication->waiters);
    history_init(&replication->history);
    workers_start(&replication->primary.thread, &server->loop, WORKERS_IN_ORDER);
    uv_timer_init(&server->loop, &replication->tick);
    replication->tick.data = server;
    uv_timer_start(&replication->tick, on_tick, TICK_MS, TICK_MS);
    replication_follow_role(server);
}

static const Replica *first_behind(Server *server, uint64_t offset) {
    FOR_EACH_REPLICA(replica, server) {
        bool has_all = replica->is_old
                           ? replica->sent >= offset && connection_unsent(replica->connection) == 0
                           : replica->acked >= offset;
        if (!has_all && replica->stage >= REPLICA_LOADING && replica_needs_history(replica) &&
            replica->connection->client.state == CLIENT_READY) {
            return replica;
        }
    }
    return NULL;
}

/* Another signal ends the wait. */
void replication_see_off(Server *server) {
    uint64_t offset = history_offset(server);
    uv_update_time(&server->loop);
    uint64_t give_up_ms =
        uv_now(&server->loop) + server->config.replication.shutdown_seconds * 1000;
    server->replication.wants_acks = true;
    turn_hurry(server);
    const Replica *behind;
    while ((behind = first_behind(server, offset)) && uv_now(&server->loop) < give_up_ms &&
           !server->storage.stop_wanted) {
        uv_run(&server->loop, UV_RUN_ONCE);
    }
    if (behind) {
        log_write(LOG_WARNING, "Stopping before the replica at %s has confirmed every write",
                  behind->connection->peer_address);
    }
}

void replication_stop(Server *server) {
    Replication *replication = &server->replication;
    replication_break(server);
    sync_turn(server);
    workers_stop(&replication->primary.thread);
    uv_close((uv_handle_t *)&replication->tick, NULL);
    buffer_release(&replication->primary.error);
}
