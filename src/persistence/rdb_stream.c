/* Numbers are lengths, and an id is two of them, unless it is packed. A time is eight bytes. Each
 * code adds to the one before it.
 *
 *     stream    nodes, length, last id, [19: first id, highest deleted id, entries added], groups,
 *               [26: producers]
 *     group     name, last id, [19: entries read], pending entries, consumers, [27: the packed ids
 *               that XNACK has left without a consumer]
 *     pending   packed id, time, deliveries
 *     consumer  name, time seen, [21: time active], the packed ids that it owns
 *
 * Code 19 is the newest that both peers read under RDB_VERSION_WRITTEN. */
#include "rdb_stream_nodes.h"
#include "rdb_types.h"
#include "venn/values/stream_group.h"

enum { CODE_HISTORY = 19, CODE_ACTIVITY = 21, CODE_PRODUCERS = 26, CODE_RELEASES = 27 };
enum { TIME_SIZE = 8 };

static void write_id(RdbSink *sink, StreamId id) {
    rdb_write_length(sink, id.ms);
    rdb_write_length(sink, id.sequence);
}

/* The group's, in full, or only the ids of a consumer's. */
static void write_pending(RdbSink *sink, const Group *group, const Consumer *consumer) {
    PendingCursor cursor = pending_in_range(group, consumer, STREAM_RANGE_ALL);
    rdb_write_length(sink, pending_left(cursor));
    for (Pending pending; pending_next(&cursor, &pending);) {
        char packed[STREAM_ID_BYTES];
        sink_write(sink, stream_id_pack(pending.id, packed));
        if (!consumer) {
            sink_number(sink, (uint64_t)pending.delivered_at, TIME_SIZE);
            rdb_write_length(sink, pending.deliveries);
        }
    }
}

static void write_group(RdbSink *sink, const Group *group) {
    rdb_write_string(sink, group->name);
    write_id(sink, group->last_delivered);
    rdb_write_length(sink, group->entries_read);
    write_pending(sink, group, NULL);
    rdb_write_length(sink, group_consumer_count(group));
    for (size_t i = 0; i < group_consumer_count(group); i++) {
        const Consumer *consumer = group_consumer_at(group, i);
        rdb_write_string(sink, consumer->name);
        sink_number(sink, (uint64_t)consumer->seen_at, TIME_SIZE);
        write_pending(sink, group, consumer);
    }
}

static void write_stream(RdbSink *sink, const Value *value) {
    const Stream *stream = stream_of(value);
    rdb_write_stream_nodes(sink, stream);
    rdb_write_length(sink, stream->length);
    write_id(sink, stream->history.last_id);
    write_id(sink, stream_edge(stream, ASCENDING));
    write_id(sink, stream->history.max_deleted);
    rdb_write_length(sink, stream->history.added);
    rdb_write_length(sink, stream_group_count(stream));
    for (size_t i = 0; i < stream_group_count(stream); i++) {
        write_group(sink, stream_group_at(stream, i));
    }
}

static StreamId read_id(RdbSource *source) {
    uint64_t ms = rdb_read_length(source);
    return (StreamId){ms, rdb_read_length(source)};
}

static StreamId read_packed_id(RdbSource *source) {
    Slice bytes = source_take(source, STREAM_ID_BYTES);
    return source->fault ? STREAM_ID_MIN : stream_id_unpack(bytes.data);
}

static void read_history(RdbSource *source, Stream *stream, uint8_t code) {
    StreamHistory *history = &stream->history;
    uint64_t length = history->added = rdb_read_length(source);
    history->last_id = read_id(source);
    if (code >= CODE_HISTORY) {
        read_id(source); /* the entries show which is the first */
        history->max_deleted = read_id(source);
        history->added = rdb_read_length(source);
    }
    if (length != stream->length || history->added < length ||
        stream_id_less(history->last_id, stream_edge(stream, DESCENDING))) {
        source_fail(source, "a stream's counts or last id contradict its entries");
    }
}

static void read_pending(RdbSource *source, Group *group) {
    size_t count = rdb_read_count(source, STREAM_ID_BYTES + TIME_SIZE + 1);
    rdb_judge(source, group_has_room(group, count) ? LOADER_DONE : LOADER_TOO_BIG);
    for (size_t i = 0; i < count && !source->fault; i++) {
        Pending pending = {.id = read_packed_id(source)};
        pending.delivered_at = source_signed(source, TIME_SIZE);
        pending.deliveries = rdb_read_length(source);
        group_put_pending(group, pending);
    }
    if (pending_count(group, NULL) != count) {
        source_fail(source, "a pending entry comes twice");
    }
}

static void read_owned(RdbSource *source, Group *group, Consumer *consumer, size_t count) {
    for (; count > 0 && !source->fault; count--) {
        Pending pending;
        if (!group_find_pending(group, read_packed_id(source), &pending) || pending.owner) {
            source_fail(source, "a consumer has an entry that is not pending, or is another's");
            return;
        }
        pending.owner = consumer;
        group_put_pending(group, pending);
    }
}

static void read_consumer(RdbSource *source, Group *group, uint8_t code) {
    char digits[NUMBER_INTEGER_MAX];
    Slice name = rdb_spell(rdb_read_string(source), digits);
    if (group_find_consumer(group, name)) {
        source_fail(source, "a consumer comes twice");
        return;
    }
    Consumer *consumer = group_add_consumer(group, name, 0);
    consumer->seen_at = source_signed(source, TIME_SIZE);
    consumer->active_at =
        code >= CODE_ACTIVITY ? source_signed(source, TIME_SIZE) : consumer->seen_at;
    read_owned(source, group, consumer, rdb_read_count(source, STREAM_ID_BYTES));
}

/* Here every pending entry has an owner, so these get one without a name. */
static void read_released(RdbSource *source, Group *group) {
    size_t count = rdb_read_count(source, STREAM_ID_BYTES);
    if (count > 0) {
        Consumer *nobody = group_find_consumer(group, SLICE(""));
        read_owned(source, group, nobody ? nobody : group_add_consumer(group, SLICE(""), 0), count);
    }
}

static bool all_are_owned(const Group *group) {
    size_t owned = 0;
    for (size_t i = 0; i < group_consumer_count(group); i++) {
        owned += pending_count(group, group_consumer_at(group, i));
    }
    return owned == pending_count(group, NULL);
}

static void read_group(RdbSource *source, Stream *stream, uint8_t code) {
    char digits[NUMBER_INTEGER_MAX];
    Slice name = rdb_spell(rdb_read_string(source), digits);
    if (stream_find_group(stream, name)) {
        source_fail(source, "a consumer group comes twice");
        return;
    }
    Group *group = stream_add_group(stream, name, STREAM_ID_MIN, 0);
    group->last_delivered = read_id(source);
    group->entries_read = code >= CODE_HISTORY ? rdb_read_length(source)
                                               : stream_added_until(stream, group->last_delivered);
    read_pending(source, group);
    for (size_t left = rdb_read_count(source, TIME_SIZE); left > 0 && !source->fault; left--) {
        read_consumer(source, group, code);
    }
    if (code >= CODE_RELEASES) {
        read_released(source, group);
    }
    if (!all_are_owned(group)) {
        source_fail(source, "a pending entry has no consumer");
    }
}

/* Two limits; each producer's name and messages; two counters. Venn's own files have no place for
 * these, so it does not keep them from another's either. */
static void skip_producers(RdbSource *source) {
    rdb_read_length(source);
    rdb_read_length(source);
    for (size_t left = rdb_read_count(source, 2); left > 0 && !source->fault; left--) {
        rdb_read_string(source);
        for (size_t count = rdb_read_count(source, 3); count > 0 && !source->fault; count--) {
            rdb_read_string(source);
            read_id(source);
        }
    }
    rdb_read_length(source);
    rdb_read_length(source);
}

static Value read_stream(RdbSource *source, RdbReading reading) {
    Value value = stream_new();
    Stream *stream = stream_of(&value);
    rdb_read_stream_nodes(source, stream);
    read_history(source, stream, reading.code);
    for (size_t left = rdb_read_count(source, 1); left > 0 && !source->fault; left--) {
        read_group(source, stream, reading.code);
    }
    if (reading.code >= CODE_PRODUCERS) {
        skip_producers(source);
    }
    if (source->fault) {
        value_free(&value);
    }
    return value;
}

const RdbCodec rdb_stream_codec = {TYPE_STREAM, CODE_HISTORY, write_stream, .read = read_stream};
