#include "rdb_deadlines.h"
#include "rdb_format.h"
#include "rdb_types.h"

#define AUX_NAME "venn-member-deadlines"

typedef struct {
    MemberSink members;
    RdbSink *sink;
    RdbSink pairs;
    int64_t previous;
} Writer;

static void end_record(Writer *writer) {
    if (writer->pairs.bytes.length > 0) {
        rdb_write_aux(writer->sink, AUX_NAME, buffer_slice(&writer->pairs.bytes));
    }
    writer->pairs.bytes.length = 0;
    writer->previous = 0;
}

static void write_pairs(MemberSink *members, const MemberBatch *batch) {
    enum { RECORD_BYTES = 64 * 1024 };
    Writer *writer = (Writer *)members;
    for (size_t i = 0; i < batch->count; i++) {
        int64_t deadline = (int64_t)batch->scores[i];
        rdb_write_length(&writer->pairs, (uint64_t)(deadline - writer->previous));
        rdb_write_string(&writer->pairs, batch->members[i]);
        writer->previous = deadline;
        if (writer->pairs.bytes.length >= RECORD_BYTES) {
            end_record(writer);
        }
    }
}

void rdb_write_deadlines(RdbSink *sink, const Deadlines *deadlines) {
    if (deadlines->type == TYPE_NONE) {
        return;
    }
    Writer writer = {{write_pairs}, sink, {.fd = -1}, 0};
    zset_emit(deadlines, (RankSpan){0, value_count(deadlines)}, ASCENDING, &writer.members);
    end_record(&writer);
    buffer_release(&writer.pairs.bytes);
}

void rdb_add_deadline(RdbSource *source, RdbDeadlines *read, Slice member, uint64_t deadline) {
    if (deadline == NO_DEADLINE || deadline > MEMBER_DEADLINE_MAX) {
        source_fail(source, "a member's deadline is out of range");
        return;
    }
    if (!read->loader) {
        read->loader = deadlines_loader_new();
    }
    zset_loader_add(read->loader, member, (double)deadline);
}

static void read_pairs(RdbSource *source, RdbDeadlines *read) {
    char spelled[NUMBER_INTEGER_MAX];
    RdbSource pairs = source_of_bytes(rdb_spell(rdb_read_string(source), spelled));
    for (uint64_t deadline = 0; source_left(&pairs) > 0;) {
        uint64_t step = rdb_read_length(&pairs);
        deadline = step > MEMBER_DEADLINE_MAX ? step : deadline + step;
        char digits[NUMBER_INTEGER_MAX];
        rdb_add_deadline(&pairs, read, rdb_spell(rdb_read_string(&pairs), digits), deadline);
    }
    if (pairs.fault) {
        source_fail(source, "a record of member deadlines is damaged");
    }
    source_release(&pairs);
}

static bool names_deadlines(RdbString name) {
    return name.text.data && slice_equals(name.text, SLICE(AUX_NAME));
}

void rdb_read_aux(RdbSource *source, RdbDeadlines *read, uint64_t *stream_db) {
    RdbString name = rdb_read_string(source);
    if (names_deadlines(name)) {
        read_pairs(source, read);
        return;
    }
    bool names_db = name.text.data && slice_equals(name.text, SLICE(AUX_STREAM_DB));
    char digits[NUMBER_INTEGER_MAX];
    Slice value = rdb_spell(rdb_read_string(source), digits);
    int64_t number;
    if (names_db && stream_db && number_parse_integer(value, &number) && number >= 0) {
        *stream_db = (uint64_t)number;
    }
}

static bool deadlines_follow(const RdbSource *source) {
    RdbSource ahead = source_of_bytes((Slice){source->at, source_left(source)});
    bool follow = source_byte(&ahead) == OPCODE_AUX && names_deadlines(rdb_read_string(&ahead));
    source_release(&ahead);
    return follow;
}

void rdb_read_trailing_deadlines(RdbSource *source, RdbDeadlines *read) {
    while (deadlines_follow(source)) {
        source_byte(source);
        rdb_read_aux(source, read, NULL);
    }
}

Deadlines rdb_take_deadlines(RdbSource *source, RdbDeadlines *read, const Value *owner) {
    Deadlines deadlines = {0};
    if (read->loader && source->fault) {
        zset_loader_abandon(read->loader);
    } else if (read->loader) {
        rdb_judge(source, zset_loader_finish(read->loader, &deadlines));
    }
    read->loader = NULL;
    if (deadlines.type != TYPE_NONE && !deadlines_suit(&deadlines, owner)) {
        source_fail(source, "a deadline belongs to no member");
        value_free(&deadlines);
    }
    return deadlines;
}
