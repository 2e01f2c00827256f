/* What makes adding to a stream idempotent: for each producer, its latest messages and the ids of
 * their entries. A message is forgotten once its id is older than the limits allow. */
#pragma once

#include "venn/values/stream.h"

/* 128 bits of hash, which stand for a message's name or content. */
typedef struct {
    uint64_t low;
    uint64_t high;
} MessageMark;

MessageMark message_mark_of_name(Slice name);
/* The order of the pairs does not matter. */
MessageMark message_mark_of_content(const Slice *words, size_t count);

typedef struct {
    Slice producer;
    MessageMark mark;
} Message;

/* Finds the id that the message has been given before, and counts that as a duplicate. */
bool stream_recall(Stream *stream, Message message, int64_t now, const ValueLimits *limits,
                   StreamId *id);
/* `id` is the stream's newest. */
void stream_remember(Stream *stream, Message message, StreamId id, int64_t now,
                     const ValueLimits *limits);

typedef struct {
    size_t producers;
    size_t messages;
    uint64_t added;
    uint64_t duplicates;
} ProducerStats;

ProducerStats stream_producer_stats(const Stream *stream, int64_t now, const ValueLimits *limits);
