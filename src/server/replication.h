/* Replication, by Redis's protocol. A server has one *history*: a stream of commands, named by an
 * id, in which an offset counts bytes. A primary makes it from its effects. A replica applies its
 * primary's and keeps the same bytes, so that replicas of its own, and its siblings once it is
 * promoted, can go on from any offset that it still holds. */
#pragma once

#include "config.h"
#include "venn/base/random.h"
#include "venn/persistence/backlog.h"
#include "venn/persistence/rdb.h"
#include "workers.h"

struct Server;
struct Connection;

typedef struct {
    RandomId id;
    RandomId former_id; /* the same stream had this name up to `former_end` */
    int64_t former_end; /* as Redis counts, from 1; or -1 */
    bool is_kept;       /* otherwise there is no backlog, and the data follows from no history */
    Backlog backlog;
    Reply received;     /* from the primary, after the backlog's end */
    uint64_t needed_ms; /* when there last was a replica, on the loop's clock like all below */
} History;

typedef enum {
    REPLICA_GREETING,  /* is still an ordinary client */
    REPLICA_WAITING,   /* for a fork */
    REPLICA_RECEIVING, /* its snapshot is being made */
    REPLICA_LOADING,   /* looks for the closing mark, so gets nothing after it until it acknowledges
                        */
    REPLICA_ONLINE,
} ReplicaStage;

/* Replicas whose wishes are the same can share a snapshot. */
typedef struct {
    bool only_snapshot;
    bool omits_keys;
    bool is_uncompressed;
    bool is_valkey;
} SyncWishes;

/* Tells how long a counter has stood still. */
typedef struct {
    uint64_t count;
    uint64_t moved_ms;
} Pulse;

/* A connection has one from its first REPLCONF, SYNC or PSYNC. */
typedef struct Replica {
    Link link; /* in Replication.replicas, once past its greeting */
    struct Connection *connection;
    ReplicaStage stage;
    SyncWishes wishes;
    bool takes_mark;   /* a snapshot may end in a mark, in place of starting with its length */
    bool takes_new_id; /* with +CONTINUE */
    bool is_old;       /* sent SYNC, so knows nothing of offsets */
    char host[HOST_SIZE];
    int64_t port;
    Reply withheld; /* of a snapshot whose length must go first */
    uint64_t sent;
    bool has_acked;
    uint64_t acked;
    uint64_t acked_ms;
    Pulse pulse;
} Replica;

typedef enum {
    LINK_NONE, /* this is a primary */
    LINK_DOWN,
    LINK_FETCHING,
    LINK_UP,
    LINK_STOPPED, /* by a command that it cannot apply, until the next REPLICAOF */
} LinkState;

/* A replica's link to its primary. */
typedef struct {
    LinkState state;
    struct Fetch *fetch;
    struct Connection *connection;
    Workers thread; /* that fetches */
    Pulse pulse;
    bool owes_ack;
    bool was_up;
    uint64_t down_ms;
    uint64_t retry_ms;
    unsigned bad_snapshots; /* in a row */
    Buffer error;           /* why it is down: NUL-ended, or empty */
} Primary;

typedef struct {
    History history;
    Primary primary;
    Link replicas;
    size_t replica_count;
    struct Transfer *transfer; /* the snapshot that is being sent, or NULL */
    Link waiters;              /* connections in WAIT */
    bool has_new_acks;
    bool wants_acks;
    uv_timer_t tick;
    uint64_t second_ms; /* when the work of each second was last done */
    uint64_t pinged_ms;
} Replication;

#define FOR_EACH_REPLICA(replica, server)                                                          \
    for (Replica * (replica) = replica_after(server, NULL), *following;                            \
         (replica) && (following = replica_after(server, replica), true); (replica) = following)

/* replication.c */

/* Before the data is loaded. */
void replication_start(struct Server *server);
/* The server is stopping. Turns the loop until the replicas have everything, for a limited time. */
void replication_see_off(struct Server *server);
void replication_stop(struct Server *server);
/* In each turn of the loop, after the log has been written. */
void replication_turn(struct Server *server);
/* Follows a change in whether clients may write or read. */
void replication_update_refusal(struct Server *server);
/* Follows a change of `replicaof`. No job is running. */
void replication_follow_role(struct Server *server);
/* The data has changed, or will, in a way that no history tells. Every link starts again. */
void replication_break(struct Server *server);
/* The connection is being closed. */
void replication_forget(struct Connection *connection);
/* The milliseconds since `count` was last another. */
uint64_t pulse_take(Pulse *pulse, uint64_t count, uint64_t now_ms);

/* history.c */

void history_init(History *history);
/* The offset that the data stands at. */
uint64_t history_offset(const struct Server *server);
/* Starts to keep one under a new id, as a primary. */
void history_begin(struct Server *server);
/* Takes a primary's, as of a full sync. */
void history_adopt(struct Server *server, RandomId id, uint64_t offset);
void history_rename(struct Server *server, RandomId id);
void history_forget(struct Server *server);
/* Whether it can be sent from there on. `next` is counted from 1, as in PSYNC. */
bool history_continues(const struct Server *server, Slice id, int64_t next);
/* Moves a share of what is new into the backlog, and trims it. False once nothing new is left. */
bool history_advance(struct Server *server);
/* Moves all of it, and drops whatever was received and is not applied. */
void history_settle(struct Server *server);

/* replicas.c */

Replica *replica_of(struct Connection *connection);
/* NULL gives the first, and the last gives NULL. */
Replica *replica_after(const struct Server *server, const Replica *replica);
/* Ends its greeting. */
void replica_enlist(Replica *replica, ReplicaStage stage);
void replica_note_ack(Replica *replica, uint64_t offset);
/* Logs why, and closes its connection. */
void replica_drop(Replica *replica, const char *why);
void replica_free(Replica *replica);
bool replica_needs_history(const Replica *replica);
/* The bytes of the history that it is still to be sent. */
size_t replica_lag(const Replica *replica);
uint64_t replica_silent_seconds(const Replica *replica);
/* Sends each about `bytes` more than its usual share. */
void replicas_feed(struct Server *server, size_t bytes);
void replicas_each_second(struct Server *server);
void replicas_drop_all(struct Server *server, const char *why);
size_t replicas_count_good(const struct Server *server);

/* replicas_sync.c */

/* Starts, paces and ends the snapshot for those that need one. */
void sync_turn(struct Server *server);

/* replicas_wait.c */

bool connection_awaits_replicas(const struct Connection *connection);
void waiters_serve(struct Server *server);

/* primary.c */

/* Ends any connection or attempt, and leaves the link in that state. */
void primary_reset(struct Server *server, LinkState state);
void primary_lost(struct Server *server);
/* Stops the link if a command of the primary could not be applied. */
void primary_heed_fault(struct Server *server);
/* The link is up. */
uint64_t primary_silent_ms(struct Server *server);
void primary_turn(struct Server *server);
void primary_each_second(struct Server *server);
