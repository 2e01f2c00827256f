#include "rdb_deadlines.h"
#include "rdb_format.h"
#include "rdb_types.h"
#include "venn/keyspace/eviction.h"
#include "venn/keyspace/member_deadlines.h"
#include "venn/persistence/rdb.h"

static void write_header(RdbSink *sink, RdbOptions options) {
    _Static_assert(RDB_VERSION_WRITTEN == 10, "the magic spells the version");
    char digits[NUMBER_INTEGER_MAX];
    sink_write(sink, SLICE("REDIS0010"));
    rdb_write_aux(sink, "venn-ver", SLICE(VENN_VERSION));
    rdb_write_aux(sink, "ctime",
                  (Slice){digits, number_format_integer(options.now / 1000, digits)});
    rdb_write_aux(sink, "aof-base", options.is_log_base ? SLICE("1") : SLICE("0"));
}

static void write_usage(RdbSink *sink, Usage usage) {
    if (usage.has_frequency) {
        sink_byte(sink, OPCODE_FREQUENCY);
        sink_byte(sink, usage.frequency);
    } else if (usage.idle_seconds > 0) {
        sink_byte(sink, OPCODE_IDLE);
        rdb_write_length(sink, usage.idle_seconds);
    }
}

typedef struct {
    RdbSink *sink;
    const Db *db;
    int64_t now;
} KeyWriter;

static void write_key(void *context, Slice key, const Entry *entry) {
    const KeyWriter *writer = context;
    RdbSink *sink = writer->sink;
    if (sink->error) {
        return;
    }
    Deadlines member_deadlines = db_member_deadlines(writer->db, key, entry);
    rdb_write_deadlines(sink, &member_deadlines);
    if (entry->deadline != NO_DEADLINE) {
        sink_byte(sink, OPCODE_DEADLINE);
        sink_number(sink, (uint64_t)entry->deadline, sizeof entry->deadline);
    }
    write_usage(sink, db_usage(writer->db, entry, writer->now));
    const RdbCodec *codec = rdb_codec_of(&entry->value);
    sink_byte(sink, codec->written_code);
    rdb_write_string(sink, key);
    codec->write(sink, &entry->value);
}

static void write_db(RdbSink *sink, const Db *db, int64_t now) {
    sink_byte(sink, OPCODE_SELECT);
    rdb_write_length(sink, db_index(db));
    sink_byte(sink, OPCODE_DB_SIZES);
    rdb_write_length(sink, db_count(db));
    rdb_write_length(sink, db_deadline_count(db));
    KeyWriter writer = {sink, db, now};
    db_each(db, INT64_MIN, write_key, &writer); /* a time at which no key has expired */
}

int rdb_write(const Keyspace *keyspace, RdbOptions options, int fd) {
    RdbSink sink = {.compress = options.compress, .fd = fd};
    write_header(&sink, options);
    rdb_write_libraries(&sink, options.libraries, options.library_count);
    for (size_t i = 0; i < keyspace_db_count(keyspace); i++) {
        if (db_count(keyspace_db(keyspace, i)) > 0) {
            write_db(&sink, keyspace_db(keyspace, i), options.now);
        }
    }
    sink_byte(&sink, OPCODE_END);
    sink_flush(&sink);
    sink_number(&sink, sink.crc, RDB_CHECKSUM_SIZE);
    sink_flush(&sink);
    buffer_release(&sink.bytes);
    buffer_release(&sink.packed);
    return sink.error;
}
