/* Who listens to which channels. Follows the change feed to publish keyspace notifications.
 *
 * A message goes to its receiver's `pushes`, so it never lands within a reply. */
#pragma once

#include "venn/client/waitlists.h"

typedef struct {
    KeyObserver observer;
    Waitlists topics[TOPIC_KINDS];
    Db *db; /* the one that all topics are filed under */
    const unsigned *event_classes;
    /* May be NULL. Told of a new message for a client, which is dropped if this returns false. */
    bool (*pushed)(Client *client);
    Reply dropped;
} Pubsub;

/* `event_classes` are read as they are needed. */
void pubsub_init(Pubsub *pubsub, Keyspace *keyspace, const unsigned *event_classes);
/* Every client has left. */
void pubsub_release(Pubsub *pubsub);

/* A pattern is short enough to compile. */
void pubsub_subscribe(Pubsub *pubsub, Client *client, TopicKind kind, Slice topic);
void pubsub_unsubscribe(Pubsub *pubsub, Client *client, TopicKind kind, Slice topic);
void pubsub_unsubscribe_all(Pubsub *pubsub, Client *client);
size_t pubsub_count_subscribers(const Pubsub *pubsub, TopicKind kind, Slice topic);

/* To a channel of either kind. Returns how many have received it. */
size_t pubsub_publish(Pubsub *pubsub, TopicKind kind, Slice channel, Slice message);
/* Where to write one message for a client. */
Reply *pubsub_begin_push(Pubsub *pubsub, Client *client);
