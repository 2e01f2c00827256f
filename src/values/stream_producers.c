/* A producer keeps at most stream-idmp-maxsize messages, a hundred by default, so they are searched
 * one by one. Nothing runs in the background: each new message also tidies two other producers. */
#include "venn/values/stream_producers.h"

#include "stream_parts.h"

#include <xxhash.h>

typedef struct {
    MessageMark mark;
    StreamId id;
} Receipt;

typedef struct {
    Slice name;
    Deque receipts; /* the oldest first */
} Producer;

typedef struct Producers {
    Deque roster;
    size_t bytes;
    size_t tidy_at;
    uint64_t added;
    uint64_t duplicates;
} Producers;

static MessageMark mark_of(Slice text, uint64_t seed) {
    XXH128_hash_t hash = XXH3_128bits_withSeed(text.data, text.length, seed);
    return (MessageMark){hash.low64, hash.high64};
}

MessageMark message_mark_of_name(Slice name) {
    return mark_of(name, 0);
}

MessageMark message_mark_of_content(const Slice *words, size_t count) {
    MessageMark sum = {0};
    for (size_t i = 0; i < count; i += 2) {
        MessageMark pair = mark_of(words[i + 1], mark_of(words[i], 0).low);
        sum = (MessageMark){sum.low + pair.low, sum.high + pair.high};
    }
    return sum;
}

static bool is_older(const void *receipt, const void *ms) {
    return ((const Receipt *)receipt)->id.ms < *(const uint64_t *)ms;
}

static size_t count_expired(const Producer *producer, int64_t now, const ValueLimits *limits) {
    uint64_t life = limits->stream_idmp_seconds * 1000;
    uint64_t oldest = (uint64_t)now > life ? (uint64_t)now - life : 0;
    return deque_count_before(&producer->receipts, is_older, &oldest);
}

bool stream_recall(Stream *stream, Message message, int64_t now, const ValueLimits *limits,
                   StreamId *id) {
    Producers *producers = stream->producers;
    const Producer *producer = producers ? roster_find(&producers->roster, message.producer) : NULL;
    if (!producer) {
        return false;
    }
    for (size_t i = count_expired(producer, now, limits); i < producer->receipts.count; i++) {
        const Receipt *receipt = deque_at(&producer->receipts, i);
        if (receipt->mark.low == message.mark.low && receipt->mark.high == message.mark.high) {
            *id = receipt->id;
            producers->duplicates++;
            return true;
        }
    }
    return false;
}

static Producer *add_producer(Producers *producers, Slice name) {
    Producer *producer = roster_add(&producers->roster, name, sizeof *producer);
    producer->receipts = deque_make(sizeof(Receipt));
    producers->bytes += mem_size(producer);
    return producer;
}

/* Forgets its oldest messages, and the producer with the last of them. */
static void forget(Producers *producers, Producer *producer, size_t count) {
    producers->bytes -= deque_memory(&producer->receipts);
    if (count < producer->receipts.count) {
        deque_remove(&producer->receipts, 0, count);
        producers->bytes += deque_memory(&producer->receipts);
        return;
    }
    deque_release(&producer->receipts);
    producers->bytes -= mem_size(producer);
    roster_remove(&producers->roster, producer);
}

static void tidy(Producers *producers, int64_t now, const ValueLimits *limits) {
    for (int step = 0; step < 2 && producers->roster.count > 0; step++) {
        producers->tidy_at = (producers->tidy_at + 1) % producers->roster.count;
        Producer *producer = roster_at(&producers->roster, producers->tidy_at);
        forget(producers, producer, count_expired(producer, now, limits));
    }
}

static Producers *producers_new(void) {
    Producers *producers = mem_alloc(sizeof *producers);
    *producers = (Producers){.roster = roster_make()};
    return producers;
}

void stream_remember(Stream *stream, Message message, StreamId id, int64_t now,
                     const ValueLimits *limits) {
    Producers *producers = stream->producers ? stream->producers : producers_new();
    stream->producers = producers;
    tidy(producers, now, limits);
    Producer *producer = roster_find(&producers->roster, message.producer);
    producer = producer ? producer : add_producer(producers, message.producer);
    Deque *receipts = &producer->receipts;
    producers->bytes -= deque_memory(receipts);
    *(Receipt *)deque_insert(receipts, receipts->count) = (Receipt){message.mark, id};
    producers->bytes += deque_memory(receipts);
    producers->added++;
    if (receipts->count > limits->stream_idmp_messages) {
        forget(producers, producer, receipts->count - limits->stream_idmp_messages);
    }
}

ProducerStats stream_producer_stats(const Stream *stream, int64_t now, const ValueLimits *limits) {
    const Producers *producers = stream->producers;
    if (!producers) {
        return (ProducerStats){0};
    }
    ProducerStats stats = {.added = producers->added, .duplicates = producers->duplicates};
    for (size_t i = 0; i < producers->roster.count; i++) {
        const Producer *producer = roster_at(&producers->roster, i);
        size_t live = producer->receipts.count - count_expired(producer, now, limits);
        stats.producers += live > 0;
        stats.messages += live;
    }
    return stats;
}

Producers *producers_copy(const Producers *producers) {
    if (!producers) {
        return NULL;
    }
    Producers *copy = producers_new();
    copy->added = producers->added;
    copy->duplicates = producers->duplicates;
    for (size_t i = 0; i < producers->roster.count; i++) {
        const Producer *producer = roster_at(&producers->roster, i);
        Producer *twin = add_producer(copy, producer->name);
        twin->receipts = deque_copy(&producer->receipts);
        copy->bytes += deque_memory(&twin->receipts);
    }
    return copy;
}

void producers_free(Producers *producers) {
    if (!producers) {
        return;
    }
    while (producers->roster.count > 0) {
        forget(producers, roster_at(&producers->roster, 0), SIZE_MAX);
    }
    deque_release(&producers->roster);
    mem_free(producers);
}

size_t producers_memory(const Producers *producers) {
    return producers ? sizeof *producers + deque_memory(&producers->roster) + producers->bytes : 0;
}
