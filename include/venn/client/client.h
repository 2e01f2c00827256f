/* One client's state, apart from its socket. */
#pragma once

#include "venn/base/list.h"
#include "venn/keyspace/keyspace.h"
#include "venn/resp/reply.h"

/* Only a ready client is given its next command. */
typedef enum {
    CLIENT_READY,
    CLIENT_BLOCKED, /* its command waits for a key to get members */
    CLIENT_PARKED,  /* its command waits for other clients' jobs */
    CLIENT_WORKING, /* its command is a running job */
    CLIENT_CLOSING, /* it gets the replies written so far and is then disconnected */
} ClientState;

/* What the other end of the connection is to this server. */
typedef enum { PEER_USER, PEER_PRIMARY, PEER_REPLICA } Peer;

typedef enum { REPLIES_ON, REPLIES_OFF, REPLIES_SKIP_NEXT } ReplyMode;

/* A request and its command. One from held_command_make has its own copy of the arguments. */
typedef struct {
    struct CommandEntry *command;
    const Slice *argv;
    size_t argc;
} HeldCommand;

typedef struct {
    bool open;
    bool refused; /* a command could not be queued */
    HeldCommand *commands;
    size_t count;
    size_t capacity;
    size_t bytes; /* that the commands take */
} Transaction;

struct Call;

/* What a blocked client waits for: by default, that one of its keys holds `type`. */
typedef struct {
    ValueType type;
    int64_t timeout; /* milliseconds; 0 is for ever */
    /* May be NULL. Decides in place of the type. `entry` is NULL for a key that is absent. */
    bool (*is_over)(const HeldCommand *held, Slice key, const Entry *entry, int64_t now);
    /* When it is served, the command uses keys other than one that has just been written. */
    bool uses_other_keys;
    bool is_polled; /* time alone may end it, so `is_over` is also asked at each blocking_poll */
    /* May be NULL. Writes the reply of a wait that ends unserved, in place of a null array. */
    void (*give_up)(struct Call *call);
} Wait;

/* The keys that one client has signed up for on one Waitlists. */
typedef struct {
    Link waiters;
    size_t count;
    size_t bytes; /* that they would take if no other client shared a key */
} Signups;

typedef enum { TOPIC_CHANNEL, TOPIC_PATTERN, TOPIC_SHARD_CHANNEL, TOPIC_KINDS } TopicKind;

typedef struct Client {
    uint64_t id;
    ClientState state;
    Peer peer;
    Db *db;
    Reply reply;
    Reply pushes; /* messages, which join the replies between two commands */
    ReplyMode reply_mode;
    bool muted;      /* the current command's reply is dropped */
    bool overflowed; /* a reply has passed the limit on its output */
    bool wrote;      /* has changed data, or sent to replicas, since the server cleared this */
    bool authenticated;
    bool is_script;       /* stands for a script, and has no connection */
    bool leaves_no_trace; /* CLIENT NO-TOUCH */
    bool is_spared;       /* CLIENT NO-EVICT */
    bool local;           /* connected over loopback */

    Signups topics[TOPIC_KINDS];
    Link monitor_link;

    Transaction transaction;
    Signups watched;
    bool watch_broken;

    HeldCommand held; /* while blocked or parked */
    Signups awaited;  /* while blocked */
    Wait wait;
    Link parked_link;
    bool is_paused; /* is parked by CLIENT PAUSE */
    bool has_claims;
    bool joins;      /* no new job may start while it has them */
    struct Job *job; /* while working */

    /* NULL or owned text. */
    char *name;
    char *library_name;
    char *library_version;
    const struct CommandEntry *last_command;
    uint64_t commands_run;
} Client;

void client_init(Client *client, uint64_t id, Db *db);
/* The client waits for nothing and watches nothing. */
void client_release(Client *client);

/* Replaces one of the client's texts. An empty `text` clears it. */
void client_set_text(char **field, Slice text);

static inline bool client_is_subscriber(const Client *client) {
    return (client->topics[TOPIC_CHANNEL].count | client->topics[TOPIC_PATTERN].count |
            client->topics[TOPIC_SHARD_CHANNEL].count) != 0;
}

/* For when the client's next reply has not been begun. */
static inline void client_admit_pushes(Client *client) {
    if (client->pushes.first) {
        reply_splice(&client->reply, &client->pushes);
    }
}

static inline bool client_is_monitor(const Client *client) {
    return !list_is_empty(&client->monitor_link);
}

HeldCommand held_command_make(struct CommandEntry *command, const Slice *argv, size_t argc);
void held_command_release(HeldCommand *held);

void transaction_queue(Transaction *transaction, HeldCommand command);
/* Drops the queue and closes the transaction. */
void transaction_discard(Transaction *transaction);
