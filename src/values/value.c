#include "values/common/value_ops.h"

#include <assert.h>

static const ValueOps *const ops_by_type[TYPE_COUNT] = {
    [TYPE_STRING] = &string_ops, [TYPE_SET] = &set_ops,    [TYPE_ZSET] = &zset_ops,
    [TYPE_HASH] = &hash_ops,     [TYPE_LIST] = &chain_ops, [TYPE_STREAM] = &stream_ops,
};

static bool is_absent(const Value *value) {
    return !value || value->type == TYPE_NONE;
}

const char *value_type_name(ValueType type) {
    return !ops_by_type[type] ? "none" : ops_by_type[type]->name;
}

const char *value_encoding_name(const Value *value) {
    return ops_by_type[value->type]->encoding_name(value);
}

const char *value_layout_name(const Value *value) {
    return ops_by_type[value->type]->layout_name(value);
}

Value value_copy(const Value *value) {
    return is_absent(value) ? (Value){0} : ops_by_type[value->type]->copy(value);
}

void value_free(Value *value) {
    if (!is_absent(value)) {
        ops_by_type[value->type]->free(value);
        *value = (Value){0};
    }
}

size_t value_count(const Value *value) {
    return is_absent(value) ? 0 : ops_by_type[value->type]->count(value);
}

bool value_is_spent(const Value *value) {
    return is_absent(value) || (value_count(value) == 0 && !ops_by_type[value->type]->may_be_empty);
}

size_t value_memory(const Value *value) {
    return is_absent(value) ? 0 : ops_by_type[value->type]->memory(value);
}

size_t value_cost(const Value *value, size_t members) {
    enum { BYTES_PER_UNIT = 128 }; /* copying this much takes about as long as handling a member */
    size_t count = value_count(value);
    if (count == 0) {
        return 0;
    }
    size_t memory = value_memory(value);
    size_t each = memory > count * BYTES_PER_UNIT ? memory / count / BYTES_PER_UNIT : 1;
    size_t cost;
    return __builtin_mul_overflow(members, each, &cost) ? SIZE_MAX : cost;
}

bool value_has_room(const Value *value, size_t members) {
    return is_absent(value) || !ops_by_type[value->type]->has_room ||
           ops_by_type[value->type]->has_room(value, members);
}

bool value_names_members(const Value *value) {
    return !is_absent(value) && ops_by_type[value->type]->remove;
}

size_t value_remove(Value *value, const Slice *members, size_t count) {
    return ops_by_type[value->type]->remove(value, members, count);
}

void value_copy_member(Value *to, const Value *from, Slice member, const ValueLimits *limits) {
    ops_by_type[from->type]->copy_member(to, from, member, limits);
}

void value_note_deadlines(Value *value) {
    if (ops_by_type[value->type]->note_deadlines) {
        ops_by_type[value->type]->note_deadlines(value);
    }
}

bool value_defrag(Value *value, size_t step) {
    return !is_absent(value) && ops_by_type[value->type]->defrag(value, step);
}

void span_emit(const Value *value, RankSpan span, Direction direction, MemberSink *sink) {
    if (rank_span_length(span) > 0) {
        ops_by_type[value->type]->emit_span(value, span, direction, sink);
    }
}

void span_remove(Value *value, RankSpan span) {
    if (rank_span_length(span) > 0) {
        ops_by_type[value->type]->remove_span(value, span);
    }
}

/* Neighbours in one layout, as most are, go to it together. */
void values_prefetch(ValueLookup *lookups, size_t count) {
    assert(count <= VALUE_LOOKUPS_MAX);
    struct {
        ValueLookup *first;
        size_t count;
    } runs[VALUE_LOOKUPS_MAX];
    size_t run_count = 0;
    for (size_t start = 0, end = 0; start < count; start = end) {
        const Value *first = &lookups[start].value;
        while (++end < count && lookups[end].value.type == first->type &&
               lookups[end].value.layout == first->layout) {
        }
        runs[run_count].first = &lookups[start];
        runs[run_count].count = end - start;
        run_count += !is_absent(first);
    }
    for (int stage = 0; stage < PREFETCH_STAGES; stage++) {
        for (size_t i = 0; i < run_count; i++) {
            ops_by_type[runs[i].first->value.type]->prefetch(runs[i].first, runs[i].count, stage);
        }
    }
}

bool value_is_sound(const Value *value) {
    return ops_by_type[value->type]->is_sound(value);
}
