/* The history that the data follows from, and the backlog of its latest part. */
#include "server.h"
#include "venn/keyspace/replica.h"

static void clear_former(History *history) {
    memset(history->former_id.text, '0', RANDOM_ID_LENGTH);
    history->former_end = -1;
}

void history_init(History *history) {
    *history = (History){.id = random_id(), .backlog = backlog_make(0)};
    clear_former(history);
}

static bool is_replica(const Server *server) {
    return keyspace_is_replica(server->engine.keyspace);
}

uint64_t history_offset(const Server *server) {
    return is_replica(server)
               ? server->engine.upstream.applied
               : server->replication.history.backlog.end +
                     reply_pending(effects_stream(server->engine.keyspace, FOR_REPLICAS));
}

static void restart(Server *server, RandomId id, uint64_t offset, bool is_kept) {
    History *history = &server->replication.history;
    effects_stop(server->engine.keyspace, FOR_REPLICAS);
    reply_release(&history->received);
    backlog_release(&history->backlog);
    *history = (History){id, .is_kept = is_kept, .backlog = backlog_make(offset),
                         .needed_ms = uv_now(&server->loop)};
    clear_former(history);
    server->engine.upstream.applied = offset;
}

void history_begin(Server *server) {
    restart(server, random_id(), history_offset(server), true);
    effects_start(server->engine.keyspace, FOR_REPLICAS);
}

void history_adopt(Server *server, RandomId id, uint64_t offset) {
    replicas_drop_all(server, "this server has new data");
    restart(server, id, offset, true);
}

void history_forget(Server *server) {
    replicas_drop_all(server, "its history has ended");
    restart(server, random_id(), history_offset(server), false);
}

/* A replica learns an id only when it connects. */
void history_rename(Server *server, RandomId id) {
    History *history = &server->replication.history;
    replicas_drop_all(server, "its history has a new id");
    history->former_id = history->id;
    history->former_end = (int64_t)history_offset(server) + 1;
    history->id = id;
}

bool history_continues(const Server *server, Slice id, int64_t next) {
    const History *history = &server->replication.history;
    bool is_known = slice_is_word(id, history->id.text) ||
                    (slice_is_word(id, history->former_id.text) && next <= history->former_end);
    return history->is_kept && is_known && next > (int64_t)history->backlog.start &&
           next - 1 <= (int64_t)history_offset(server);
}

static size_t new_bytes(const Server *server) {
    return history_offset(server) - server->replication.history.backlog.end;
}

static void take(Server *server, size_t bytes) {
    History *history = &server->replication.history;
    backlog_take(&history->backlog,
                 is_replica(server) ? &history->received
                                    : effects_stream(server->engine.keyspace, FOR_REPLICAS),
                 bytes);
}

static void trim(Server *server) {
    Backlog *backlog = &server->replication.history.backlog;
    size_t size = server->config.replication.backlog_size;
    uint64_t start = backlog->end > size ? backlog->end - size : 0;
    FOR_EACH_REPLICA(replica, server) {
        if (replica_needs_history(replica) && replica->sent < start) {
            start = replica->sent;
        }
    }
    backlog_trim(backlog, start);
}

/* One huge effect is spread over several turns, and yet no flood of them outruns the copying. */
bool history_advance(Server *server) {
    enum { SHARE_MIN = 1 << 20, SHARES = 8 };
    size_t fresh = new_bytes(server);
    size_t share = fresh / SHARES > SHARE_MIN ? fresh / SHARES : SHARE_MIN;
    take(server, fresh < share ? fresh : share);
    trim(server);
    return fresh > share;
}

void history_settle(Server *server) {
    History *history = &server->replication.history;
    if (history->is_kept) {
        take(server, new_bytes(server));
    } else {
        history->backlog = backlog_make(history_offset(server));
    }
    reply_release(&history->received);
}
