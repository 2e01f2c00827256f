/* A short list is one bare listpack, and any other is chunks of them. The encoding's name follows
 * the size that Redis's listpack would have, which only chunks keep count of. So a list takes that
 * layout before it can come near Redis's limit. */
#include "venn/values/chain.h"

#include "chunks.h"
#include "values/common/redis_size.h"
#include "values/common/value_ops.h"
#include "venn/base/allocator.h"
#include "venn/base/mem.h"

enum { BARE, CHUNKED };

static bool is_bare(const Chain *chain) {
    return chain->layout == BARE;
}

static Chunks *chunks_in(const Chain *chain) {
    return chain->pointer;
}

static size_t count_elements(const Chain *chain) {
    return is_bare(chain) ? listpack_count(chain->pointer) : chunks_in(chain)->count;
}

static const Listpack *items_at(const Chain *chain, size_t chunk) {
    return is_bare(chain) ? chain->pointer : chunk_at(chunks_in(chain), chunk)->items;
}

static Place locate(const Chain *chain, size_t index) {
    return is_bare(chain) ? (Place){0, index} : chunks_locate(chunks_in(chain), index);
}

static Chunks *make_chunked(Chain *chain) {
    if (is_bare(chain)) {
        chain->pointer = chunks_of(chain->pointer);
        chain->layout = CHUNKED;
    }
    return chunks_in(chain);
}

/* Whether elements of `redis_size` in all pass that part of what list-max-listpack-size allows. */
static bool passes_fill(int64_t fill, size_t redis_size, size_t count, size_t divisor) {
    enum { SMALLEST_CLASS = 4096, CLASSES = 5, SAFE_BYTES = 8192 };
    size_t bytes = REDIS_SIZE_EMPTY + redis_size;
    if (fill < 0) {
        return bytes >
               ((size_t)SMALLEST_CLASS << (fill < -CLASSES ? CLASSES - 1 : -fill - 1)) / divisor;
    }
    return bytes > SAFE_BYTES || count > (size_t)(fill > 0 ? fill : 1) / divisor;
}

static size_t redis_size_at_most(const Listpack *items) {
    enum { MORE_FOR_EACH = 3 };
    return listpack_end(items) + MORE_FOR_EACH * listpack_count(items);
}

void chain_expect(Chain *chain, const Slice *elements, size_t count, const ValueLimits *limits) {
    int64_t fill = (int64_t)limits->list_listpack_size;
    size_t bytes = 0;
    for (size_t i = 0; !chain->outgrown && i < count; i++) {
        bytes += elements[i].length;
    }
    count += count_elements(chain);
    if (is_bare(chain) &&
        !passes_fill(fill, redis_size_at_most(chain->pointer) + bytes, count, 1)) {
        return;
    }
    Chunks *body = make_chunked(chain);
    body->fill = fill;
    chain->outgrown = chain->outgrown || passes_fill(fill, body->redis_size + bytes, count, 1);
}

/* A list turns bare well below the size at which it stops being so, or one that hovers there would
 * change at every push and pop. */
static void note_shrinking(Chain *chain) {
    if (is_bare(chain)) {
        return;
    }
    Chunks *body = chunks_in(chain);
    chain->outgrown = chain->outgrown && passes_fill(body->fill, body->redis_size, body->count, 2);
    if (!chain->outgrown && body->chunks.count == 1 && body->count <= CHUNK_ELEMENTS / 2 &&
        body->bytes <= CHUNK_BYTES / 2) {
        chain->pointer = chunks_unwrap(body);
        chain->layout = BARE;
    }
}

Chain chain_new(void) {
    return (Chain){.pointer = listpack_new(false), .type = TYPE_LIST, .layout = BARE};
}

void chain_insert(Chain *chain, size_t index, Slice element) {
    Listpack *items = is_bare(chain) ? chain->pointer : NULL;
    if (items && listpack_count(items) < CHUNK_ELEMENTS &&
        listpack_end(items) + element.length <= CHUNK_BYTES) {
        listpack_insert(&items, position_of(items, index), element, 0);
        chain->pointer = items;
    } else {
        chunks_insert(make_chunked(chain), index, element);
    }
}

static void cut(Chain *chain, RankSpan span) {
    if (is_bare(chain)) {
        Listpack *items = chain->pointer;
        listpack_remove(&items, position_of(items, span.start), rank_span_length(span));
        chain->pointer = items;
    } else {
        chunks_remove(chunks_in(chain), span);
    }
}

static void remove_span(Chain *chain, RankSpan span) {
    cut(chain, span);
    note_shrinking(chain);
}

void chain_replace(Chain *chain, size_t index, Slice element) {
    if (is_bare(chain)) {
        cut(chain, (RankSpan){index, index + 1});
        chain_insert(chain, index, element);
    } else {
        chunks_replace(chunks_in(chain), index, element);
    }
    note_shrinking(chain);
}

Slice chain_at(const Chain *chain, size_t index) {
    Place place = locate(chain, index);
    const Listpack *items = items_at(chain, place.chunk);
    return listpack_at(items, position_of(items, place.offset)).member;
}

/* Goes through a span in batches, none of which leaves its chunk. */
typedef struct {
    const Chain *chain;
    Direction direction;
    Place next; /* of the next element in that direction */
    size_t left;
    size_t position; /* of that element, if the last batch has come up to it; otherwise 0 */
} Reader;

static Reader reader_of(const Chain *chain, RankSpan span, Direction direction) {
    size_t first = direction == ASCENDING ? span.start : span.end - 1;
    size_t length = rank_span_length(span);
    return (Reader){chain, direction, length > 0 ? locate(chain, first) : (Place){0, 0}, length, 0};
}

static bool read_batch(Reader *reader, MemberBatch *batch, size_t max) {
    if (reader->left == 0) {
        return false;
    }
    bool ascends = reader->direction == ASCENDING;
    Place place = reader->next;
    const Listpack *items = items_at(reader->chain, place.chunk);
    size_t here = ascends ? listpack_count(items) - place.offset : place.offset + 1;
    size_t count = here < reader->left ? here : reader->left;
    count = count < max ? count : max;
    size_t position = reader->position > 0
                          ? reader->position
                          : position_of(items, ascends ? place.offset : here - count);
    for (size_t i = 0; i < count; i++) {
        ListpackEntry entry = listpack_at(items, position);
        batch->members[ascends ? i : count - 1 - i] = entry.member;
        position = entry.next;
    }
    batch->count = count;
    reader->left -= count;
    reader->position = ascends && count < here ? position : 0;
    if (count < here) {
        reader->next.offset = ascends ? place.offset + count : place.offset - count;
    } else if (reader->left > 0) {
        size_t chunk = ascends ? place.chunk + 1 : place.chunk - 1;
        reader->next =
            (Place){chunk, ascends ? 0 : listpack_count(items_at(reader->chain, chunk)) - 1};
    }
    return true;
}

static void emit_span(const Chain *chain, RankSpan span, Direction direction, MemberSink *sink) {
    MemberBatch batch;
    for (Reader reader = reader_of(chain, span, direction);
         read_batch(&reader, &batch, MEMBER_BATCH);) {
        sink->take(sink, &batch);
    }
}

bool chain_find(const Chain *chain, Slice element, Direction direction, size_t looked_max,
                MatchVisitor *visit, void *context) {
    enum { FIRST_BATCH = 8 }; /* what is sought is often at the very end */
    size_t count = count_elements(chain);
    Window window = {direction, 0, (int64_t)(looked_max < count ? looked_max : count)};
    size_t looked = 0;
    MemberBatch batch;
    for (Reader reader = reader_of(chain, span_window((RankSpan){0, count}, window), direction);
         read_batch(&reader, &batch, looked == 0 ? FIRST_BATCH : MEMBER_BATCH);) {
        for (size_t i = 0; i < batch.count; i++, looked++) {
            if (slice_equals(batch.members[i], element) &&
                !visit(context, direction == ASCENDING ? looked : count - 1 - looked)) {
                return true;
            }
        }
    }
    return false;
}

typedef struct {
    size_t left;
    size_t last;
} Countdown;

static bool count_down(void *context, size_t index) {
    Countdown *countdown = context;
    countdown->last = index;
    return --countdown->left > 0;
}

bool chain_finds_enough(const Chain *chain, Slice element, Direction direction, size_t looked_max,
                        size_t wanted) {
    return chain_find(chain, element, direction, looked_max, count_down, &(Countdown){wanted, 0});
}

static size_t remove_equal_from(Chain *chain, size_t index, Slice element, size_t max) {
    if (!is_bare(chain)) {
        return chunks_remove_equal(chunks_in(chain), index, element, max);
    }
    Listpack *items = chain->pointer;
    size_t removed = items_remove_equal(&items, index, element, max);
    chain->pointer = items;
    return removed;
}

size_t chain_remove_equal(Chain *chain, Slice element, Direction direction, size_t max) {
    Countdown countdown = {max, 0};
    if (direction == DESCENDING) {
        chain_find(chain, element, DESCENDING, SIZE_MAX, count_down, &countdown);
        max -= countdown.left;
    }
    size_t removed = remove_equal_from(chain, countdown.last, element, max);
    if (removed > 0) {
        note_shrinking(chain);
    }
    return removed;
}

static const char *encoding_name(const Value *chain) {
    return chain->outgrown ? "quicklist" : "listpack";
}

static const char *layout_name(const Value *chain) {
    return is_bare(chain) ? "listpack" : "chain";
}

static Value copy(const Value *chain) {
    Chain twin = *chain;
    twin.pointer =
        is_bare(chain) ? (void *)listpack_copy(chain->pointer) : chunks_copy(chunks_in(chain));
    return twin;
}

static void release(Value *chain) {
    if (is_bare(chain)) {
        listpack_free(chain->pointer);
    } else {
        chunks_free(chunks_in(chain));
    }
}

static size_t memory(const Value *chain) {
    return is_bare(chain) ? mem_size(chain->pointer) : chunks_memory(chunks_in(chain));
}

/* Most commands work at an end. */
static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (const ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (stage == 0) {
            mem_prefetch_range(lookup->value.pointer, sizeof(Chunks) - 1);
        } else if (!is_bare(&lookup->value)) {
            const Chunks *body = chunks_in(&lookup->value);
            const Chunk *ends[] = {chunk_at(body, 0), chunk_at(body, body->chunks.count - 1)};
            for (size_t i = 0; i < COUNT_OF(ends); i++) {
                mem_prefetch(stage == 1 ? (const void *)ends[i] : ends[i]->items);
            }
        }
    }
}

static bool is_sound(const Value *chain) {
    if (!is_bare(chain)) {
        return chunks_are_sound(chunks_in(chain));
    }
    return !chain->outgrown && count_elements(chain) <= CHUNK_ELEMENTS &&
           listpack_is_sound(chain->pointer);
}

static bool defrag(Value *chain, size_t step) {
    if (step == 0) {
        chain->pointer = allocator_move(chain->pointer);
    }
    if (is_bare(chain)) {
        return false;
    }
    Chunks *body = chunks_in(chain);
    if (step == 0) {
        body->chunks.room = allocator_move(body->chunks.room);
    }
    if (step < body->chunks.count) {
        chunk_at(body, step)->items = allocator_move(chunk_at(body, step)->items);
    }
    return step + 1 < body->chunks.count;
}

const ValueOps chain_ops = {
    .name = "list",
    .encoding_name = encoding_name,
    .layout_name = layout_name,
    .copy = copy,
    .free = release,
    .count = count_elements,
    .memory = memory,
    .prefetch = prefetch,
    .is_sound = is_sound,
    .defrag = defrag,
    .emit_span = emit_span,
    .remove_span = remove_span,
};
