#include "deadlines.h"

#include "facts.h"
#include "format.h"

typedef struct {
    MemberSink members;
    RdbFactWriter facts;
    int64_t previous;
} Writer;

static void write_pairs(MemberSink *members, const MemberBatch *batch) {
    Writer *writer = (Writer *)members;
    for (size_t i = 0; i < batch->count; i++) {
        int64_t deadline = (int64_t)batch->scores[i];
        rdb_write_length(&writer->facts.items, (uint64_t)(deadline - writer->previous));
        rdb_write_string(&writer->facts.items, batch->members[i]);
        writer->previous = rdb_end_fact(&writer->facts) ? 0 : deadline;
    }
}

void rdb_write_deadlines(RdbSink *sink, const Deadlines *deadlines) {
    if (deadlines->type == TYPE_NONE) {
        return;
    }
    Writer writer = {{write_pairs}, rdb_fact_writer(sink, AUX_MEMBER_DEADLINES), 0};
    zset_emit(deadlines, (RankSpan){0, value_count(deadlines)}, ASCENDING, &writer.members);
    rdb_finish_facts(&writer.facts);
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

void rdb_read_deadlines(RdbSource *source, RdbDeadlines *read) {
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

Deadlines rdb_take_deadlines(RdbSource *source, RdbDeadlines *read, const Value *owner) {
    Deadlines deadlines = {0};
    if (read->loader && source->fault) {
        zset_loader_abandon(read->loader);
    } else if (read->loader) {
        rdb_judge(source, zset_loader_finish(read->loader, &deadlines));
    }
    read->loader = NULL;
    if (owner->type == TYPE_STRING) {
        /* Version 0.2 stored those of a collection that SET with KEEPTTL had replaced. */
        value_free(&deadlines);
    } else if (deadlines.type != TYPE_NONE && !deadlines_suit(&deadlines, owner)) {
        source_fail(source, "a deadline belongs to no member");
        value_free(&deadlines);
    }
    return deadlines;
}
