/* A stream's entries, as a deque of blocks that is searched by their bounds. */
#include "block.h"
#include "parts.h"
#include "values/common/value_ops.h"
#include "venn/base/allocator.h"

static Value make_empty(IdmpLimits idmp) {
    Stream *stream = mem_alloc(sizeof *stream);
    *stream = (Stream){.idmp = idmp, .blocks = deque_make(sizeof(Block)), .groups = roster_make()};
    return (Value){.pointer = stream, .type = TYPE_STREAM};
}

Value stream_new(const ValueLimits *limits) {
    return make_empty((IdmpLimits){(uint32_t)limits->stream_idmp_seconds,
                                   (uint32_t)limits->stream_idmp_messages});
}

static Block *last_block(const Stream *stream) {
    return stream->blocks.count > 0 ? block_at(stream, stream->blocks.count - 1) : NULL;
}

void stream_append(Stream *stream, StreamId id, const Slice *words, size_t count,
                   const ValueLimits *limits) {
    const Block *block = last_block(stream);
    bool opens = !block || block_is_full(block, words, count, limits);
    if (opens) {
        block_open(stream, id, words, count / 2, 2);
    }
    if (opens || block_has_fields(block, words, count)) {
        block_append(stream, (StoredEntry){id, words + 1, count / 2, true}, 2);
    } else {
        block_append(stream, (StoredEntry){id, words, count, false}, 1);
    }
    stream->history.last_id = id;
    stream->history.added++;
}

bool stream_load_block(Stream *stream, StreamId base, const Slice *fields, size_t count) {
    bool fits = listpack_has_room(NULL, 1, stream_entry_size(fields, count));
    if (fits) {
        block_open(stream, base, fields, count, 1);
    }
    return fits;
}

bool stream_load_entry(Stream *stream, StoredEntry entry, bool is_deleted) {
    const Block *block = block_at(stream, stream->blocks.count - 1);
    bool fits = listpack_has_room(block->items, 1, stream_entry_size(entry.words, entry.count));
    if (is_deleted) {
        block_append_deleted(stream, entry);
    } else if (fits) {
        block_append(stream, entry, 1);
    }
    return is_deleted || fits;
}

static bool ends_before(const void *block, const void *id) {
    return stream_id_less(((const Block *)block)->bound, *(const StreamId *)id);
}

/* The only block that could hold the id, or else the number of blocks. */
static size_t locate(const Stream *stream, StreamId id) {
    return deque_count_before(&stream->blocks, ends_before, &id);
}

/* The position of the first entry that is not below the id, or the end. */
static size_t seek(const Block *block, StreamId id) {
    size_t position = block_start(block);
    for (size_t next = position; position < listpack_end(block->items) &&
                                 stream_id_less(block_read(block, &next).id, id);) {
        position = next;
    }
    return position;
}

bool stream_find(const Stream *stream, StreamId id, StreamEntry *entry) {
    size_t index = locate(stream, id);
    if (index == stream->blocks.count) {
        return false;
    }
    const Block *block = block_at(stream, index);
    size_t position = seek(block, id);
    if (position == listpack_end(block->items)) {
        return false;
    }
    StreamEntry found = block_read(block, &position);
    if (entry) {
        *entry = found;
    }
    return stream_id_equals(found.id, id);
}

bool stream_delete(Stream *stream, StreamId id) {
    if (!stream_find(stream, id, NULL)) {
        return false;
    }
    size_t index = locate(stream, id);
    Block *block = block_at(stream, index);
    if (block_length(block) > 1) {
        block_cut(stream, block, seek(block, id), 1);
    } else {
        block_close(stream, block);
        deque_remove(&stream->blocks, index, 1);
    }
    if (stream_id_less(stream->history.max_deleted, id)) {
        stream->history.max_deleted = id;
    }
    return true;
}

typedef struct {
    StreamRange range;
    size_t left;
    EntryVisitor *visit; /* NULL to count */
    void *context;
} Walk;

static void walk_up(const Block *block, Walk *walk) {
    size_t end = listpack_end(block->items);
    for (size_t position = seek(block, walk->range.first); position < end && walk->left > 0;) {
        StreamEntry entry = block_read(block, &position);
        if (stream_id_less(walk->range.last, entry.id)) {
            return;
        }
        walk->left--;
        if (walk->visit) {
            walk->visit(walk->context, entry);
        }
    }
}

/* Items can only be read forwards, so their positions are gathered first. */
static void walk_down(const Block *block, Walk *walk) {
    uint32_t few[256];
    size_t length = block_length(block);
    uint32_t *positions = length <= COUNT_OF(few) ? few : mem_alloc(length * sizeof *positions);
    size_t count = 0;
    for (size_t position = seek(block, walk->range.first); position < listpack_end(block->items);) {
        positions[count] = (uint32_t)position;
        if (stream_id_less(walk->range.last, block_read(block, &position).id)) {
            break;
        }
        count++;
    }
    for (; count > 0 && walk->left > 0; walk->left--) {
        walk->visit(walk->context, block_read(block, &(size_t){positions[--count]}));
    }
    if (positions != few) {
        mem_free(positions);
    }
}

size_t stream_visit(const Stream *stream, StreamRange range, Direction direction, size_t max,
                    EntryVisitor *visit, void *context) {
    Walk walk = {range, max, visit, context};
    size_t first = locate(stream, range.first);
    size_t end = locate(stream, range.last);
    end += end < stream->blocks.count;
    for (size_t i = first; i < end && walk.left > 0; i++) {
        if (direction == DESCENDING) {
            walk_down(block_at(stream, end - 1 - (i - first)), &walk);
        } else if (visit || i == first || i == end - 1) {
            walk_up(block_at(stream, i), &walk);
        } else {
            size_t length = block_length(block_at(stream, i));
            walk.left -= length < walk.left ? length : walk.left;
        }
    }
    return max - walk.left;
}

size_t stream_count(const Stream *stream, StreamRange range, size_t max) {
    return stream_visit(stream, range, ASCENDING, max, NULL, NULL);
}

size_t stream_cost(const Stream *stream, size_t entries) {
    enum { WORDS_MIN = 3 }; /* an id, a field and a value */
    Value value = {.pointer = (void *)stream, .type = TYPE_STREAM};
    return entries > 0 ? value_cost(&value, WORDS_MIN * entries) : 0;
}

static void note_id(void *id, StreamEntry entry) {
    *(StreamId *)id = entry.id;
}

StreamId stream_edge(const Stream *stream, Direction direction) {
    StreamId id = STREAM_ID_MIN;
    stream_visit(stream, STREAM_RANGE_ALL, direction, 1, note_id, &id);
    return id;
}

uint64_t stream_added_until(const Stream *stream, StreamId id) {
    const StreamHistory *history = &stream->history;
    if (history->added == 0 || (stream->length == 0 && !stream_id_less(history->last_id, id))) {
        return history->added;
    }
    if (!stream_id_is_zero(id) && stream_id_less(id, history->max_deleted)) {
        return STREAM_COUNT_UNKNOWN;
    }
    if (!stream_id_less(id, history->last_id)) {
        return stream_id_equals(id, history->last_id) ? history->added : STREAM_COUNT_UNKNOWN;
    }
    StreamId first = stream_edge(stream, ASCENDING);
    if (stream_id_less(first, id) || !stream_id_less(history->max_deleted, first)) {
        return STREAM_COUNT_UNKNOWN;
    }
    return history->added - stream->length + stream_id_equals(id, first);
}

size_t stream_block_count(const Stream *stream) {
    return stream->blocks.count;
}

StreamRange stream_block_range(const Stream *stream, size_t index) {
    StreamRange range =
        stream_range_after(index > 0 ? block_at(stream, index - 1)->bound : STREAM_ID_MIN);
    if (!stream_id_is_zero(range.last)) {
        range.last = block_at(stream, index)->bound;
    }
    return range;
}

StreamEntry stream_block_head(const Stream *stream, size_t index) {
    return block_head(block_at(stream, index));
}

BlockWear stream_block_wear(const Stream *stream, size_t index) {
    const Block *block = block_at(stream, index);
    return (BlockWear){block->deleted, block->redis_size, block->bound};
}

bool stream_load_wear(Stream *stream, StreamId entry, BlockWear wear) {
    if (!stream_find(stream, entry, NULL)) {
        return false;
    }
    size_t index = locate(stream, entry);
    Block *block = block_at(stream, index);
    bool passes_next = locate(stream, wear.bound) > index + 1;
    StreamRange gained = {stream_id_next(block->bound), wear.bound};
    if (stream_id_less(wear.bound, block->bound) || passes_next ||
        (stream_id_less(block->bound, wear.bound) && stream_count(stream, gained, 1) > 0)) {
        return false;
    }
    block->deleted = wear.deleted;
    block->redis_size = wear.size;
    block->bound = wear.bound;
    return true;
}

static const char *encoding_name(const Value *value) {
    (void)value;
    return "stream";
}

static Value copy(const Value *value) {
    const Stream *from = stream_of(value);
    Value result = make_empty(from->idmp);
    Stream *to = stream_of(&result);
    to->history = from->history;
    to->length = from->length;
    to->blocks = deque_copy(&from->blocks);
    for (size_t i = 0; i < to->blocks.count; i++) {
        Block *block = block_at(to, i);
        block->items = listpack_copy(block->items);
        to->bytes += mem_size(block->items);
    }
    groups_copy(to, from);
    to->producers = producers_copy(from->producers);
    return result;
}

static void release(Value *value) {
    Stream *stream = stream_of(value);
    for (size_t i = 0; i < stream->blocks.count; i++) {
        block_close(stream, block_at(stream, i));
    }
    deque_release(&stream->blocks);
    groups_release(stream);
    producers_free(stream->producers);
    mem_free(stream);
}

static size_t count(const Value *value) {
    return stream_of(value)->length;
}

static size_t memory(const Value *value) {
    const Stream *stream = stream_of(value);
    return sizeof *stream + stream->bytes + deque_memory(&stream->blocks) +
           deque_memory(&stream->groups) + producers_memory(stream->producers);
}

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (const ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        const Stream *stream = stream_of(&lookup->value);
        if (stage == 0) {
            mem_prefetch_range(stream, sizeof *stream);
        } else if (stream->blocks.count > 0) {
            const Block *block = last_block(stream);
            mem_prefetch(stage == 1 ? (const void *)block : block->items);
        }
    }
}

/* `*floor` is below all of its entries, and becomes its bound. */
static bool block_is_sound(const Block *block, StreamId *floor) {
    bool sound = listpack_is_sound(block->items) && listpack_count(block->items) > 0;
    for (size_t position = block_start(block); sound && position < listpack_end(block->items);) {
        StreamEntry entry = block_read(block, &position);
        sound = stream_id_less(*floor, entry.id) && entry.pairs > 0;
        *floor = entry.id;
    }
    sound = sound && !stream_id_less(block->bound, *floor);
    *floor = block->bound;
    return sound;
}

static bool is_sound(const Value *value) {
    const Stream *stream = stream_of(value);
    StreamId floor = STREAM_ID_MIN;
    size_t length = 0;
    size_t bytes = 0;
    for (size_t i = 0; i < stream->blocks.count; i++) {
        const Block *block = block_at(stream, i);
        if (!block_is_sound(block, &floor)) {
            return false;
        }
        length += block_length(block);
        bytes += mem_size(block->items);
    }
    return groups_are_sound(stream, &bytes) && length == stream->length && bytes == stream->bytes &&
           !stream_id_less(stream->history.last_id, stream_edge(stream, DESCENDING));
}

/* Only the entries move. */
static bool defrag(Value *value, size_t step) {
    Stream *stream = value->pointer;
    if (step == 0) {
        stream->blocks.room = allocator_move(stream->blocks.room);
    }
    if (step < stream->blocks.count) {
        block_at(stream, step)->items = allocator_move(block_at(stream, step)->items);
    }
    return step + 1 < stream->blocks.count;
}

const ValueOps stream_ops = {
    .name = "stream",
    .encoding_name = encoding_name,
    .layout_name = encoding_name,
    .copy = copy,
    .free = release,
    .count = count,
    .memory = memory,
    .prefetch = prefetch,
    .is_sound = is_sound,
    .defrag = defrag,
    .may_be_empty = true,
};
