/* The layouts that are built on a dict: a set's, a sorted set's with its skiplist, and a hash's. */
#include "layout.h"
#include "venn/base/allocator.h"
#include "venn/base/mem.h"

#include <math.h>

static void release(void *dict) {
    dict_release(dict);
    mem_free(dict);
}

static size_t count_members(const void *dict) {
    return dict_count(dict);
}

static size_t memory(const void *dict) {
    return sizeof(Dict) + dict_memory(dict);
}

static void prefetch(ValueLookup *lookups, size_t count, int stage) {
    const Dict *last = NULL;
    for (ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        const Dict *dict = lookup->value.pointer;
        if (stage == 0 && dict != last) {
            mem_prefetch_range(last = dict, sizeof(RankedDict) - 1);
        } else if (stage == 1 && lookup->member.data) {
            lookup->hash = hash_of(lookup->member);
            hashtable_prefetch_bucket(&dict->table, lookup->hash);
        } else if (stage == 2 && lookup->member.data) {
            lookup->record = hashtable_prefetch_record(&dict->table, &dict->arena, lookup->hash);
        }
    }
}

static void fill_payloads(const Dict *dict, const Handle *handles, size_t count,
                          MemberBatch *batch) {
    const Dict shape = *dict; /* no store to the batch can change it */
    for (size_t i = 0; i < count; i++) {
        batch->scores[i] = dict_score(&shape, handles[i]);
    }
    for (size_t i = 0; shape.arena.payload_size == sizeof(FieldValue) && i < count; i++) {
        batch->values[i] = field_bytes(dict_payload(&shape, handles[i]));
    }
    batch->count = count;
}

static void fill(const Dict *dict, const Handle *handles, size_t count, MemberBatch *batch) {
    for (size_t i = 0; i < count; i++) {
        batch->members[i] = dict_key(dict, handles[i]);
    }
    fill_payloads(dict, handles, count, batch);
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    Handle position = (Handle)walk->position;
    size_t count = arena_walk_keys(&dict->arena, &position, handles, batch->members, MEMBER_BATCH);
    fill_payloads(dict, handles, count, batch);
    walk->position = position;
}

static size_t locate(const Value *value, Walk *walk, uint64_t places[MEMBER_BATCH]) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    Handle position = (Handle)walk->position;
    size_t count = arena_walk(&dict->arena, &position, handles, MEMBER_BATCH);
    walk->position = position;
    for (size_t i = 0; i < count; i++) {
        places[i] = handles[i];
    }
    return count;
}

static void fetch(const Value *value, const uint64_t *places, size_t count, MemberBatch *batch) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    for (size_t i = 0; i < count; i++) {
        handles[i] = (Handle)places[i];
        arena_prefetch(&dict->arena, handles[i]);
    }
    fill(dict, handles, count, batch);
}

static void draw(const Value *value, Random *random, MemberBatch *batch) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    size_t count = batch->count;
    for (size_t i = 0; i < count; i++) {
        handles[i] = hashtable_random(&dict->table, random);
        arena_prefetch(&dict->arena, handles[i]);
    }
    fill(dict, handles, count, batch);
}

static void look_up(const Value *value, const Slice *members, size_t count, double *scores) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    dict_find_batch(dict, members, count, handles);
    if (value->type != TYPE_ZSET) {
        static const double by_absence[] = {1, NAN};
        for (size_t i = 0; i < count; i++) {
            scores[i] = by_absence[handles[i] == NO_HANDLE];
        }
        return;
    }
    /* Two loops, so that no branch depends on whether a member was found. */
    uint8_t found[MEMBER_BATCH];
    size_t found_count = 0;
    for (size_t i = 0; i < count; i++) {
        scores[i] = NAN;
        found[found_count] = (uint8_t)i;
        found_count += handles[i] != NO_HANDLE;
    }
    for (size_t k = 0; k < found_count; k++) {
        scores[found[k]] = dict_score(dict, handles[found[k]]);
    }
}

typedef struct {
    const Dict *dict;
    MemberSink *sink;
    size_t count;
    Handle handles[MEMBER_BATCH];
} Scanned;

static void hand_over(Scanned *scanned) {
    MemberBatch batch;
    fill(scanned->dict, scanned->handles, scanned->count, &batch);
    scanned->sink->take(scanned->sink, &batch);
    scanned->count = 0;
}

static void gather(void *context, Handle handle) {
    Scanned *scanned = context;
    scanned->handles[scanned->count++] = handle;
    if (scanned->count == MEMBER_BATCH) {
        hand_over(scanned);
    }
}

static uint64_t scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    Scanned scanned = {.dict = value->pointer, .sink = sink};
    cursor =
        hashtable_scan(&scanned.dict->table, &scanned.dict->arena, cursor, count, gather, &scanned);
    hand_over(&scanned);
    return cursor;
}

static void defrag_field(void *payload) {
    FieldValue *value = payload;
    if (value->length > FIELD_INLINE_MAX) {
        value->outside = allocator_move(value->outside);
    }
}

static bool defrag(Value *value, size_t step) {
    if (step == 0) {
        value->pointer = allocator_move(value->pointer);
    }
    bool has_more = value->layout == LAYOUT_SKIPLIST &&
                    skiplist_defrag(&((RankedDict *)value->pointer)->order, step);
    return dict_defrag(value->pointer, step,
                       value->layout == LAYOUT_FIELDS ? defrag_field : NULL) ||
           has_more;
}

#define DICT_OPERATIONS                                                                            \
    .count = count_members, .prefetch = prefetch, .walk = walk_members, .locate = locate,          \
    .fetch = fetch, .draw = draw, .look_up = look_up, .defrag = defrag, .scan = scan

static void *copy_set(const void *container) {
    const SetTable *table = container;
    SetTable *result = mem_alloc(sizeof *result);
    *result = (SetTable){.dict = dict_copy(&table->dict), .strays = table->strays};
    return result;
}

static void release_set(void *container) {
    intruns_free(((SetTable *)container)->runs);
    release(container);
}

static size_t memory_of_set(const void *container) {
    const SetTable *table = container;
    return sizeof *table + dict_memory(&table->dict) +
           (table->runs ? intruns_memory(table->runs) : 0);
}

static bool set_is_sound(const void *container) {
    const SetTable *table = container;
    return dict_is_sound(&table->dict) && (!table->runs || intruns_is_sound(table->runs));
}

const Layout dict_layout = {"hashtable",
                            "hashtable",
                            copy_set,
                            release_set,
                            .memory = memory_of_set,
                            .is_sound = set_is_sound,
                            DICT_OPERATIONS};

static void *copy_ranked(const void *container) {
    const RankedDict *ranked = container;
    RankedDict *result = mem_alloc(sizeof *result);
    *result = (RankedDict){dict_copy(&ranked->dict), skiplist_copy(ranked_order(ranked))};
    return result;
}

static void release_ranked(void *container) {
    skiplist_release(&((RankedDict *)container)->order);
    release(container);
}

static size_t memory_of_ranked(const void *container) {
    return memory(container) + sizeof(Skiplist) + ((const RankedDict *)container)->order.bytes;
}

static bool ranked_is_sound(const void *container) {
    const RankedDict *ranked = container;
    bool sound = dict_is_sound(&ranked->dict) && ranked->order.count == dict_count(&ranked->dict);
    if (!ranked_has_order(ranked)) {
        return sound;
    }
    sound = sound && skiplist_is_sound(&ranked->order, &ranked->dict.arena);
    for (size_t rank = 0; sound && rank < ranked->order.count; rank++) {
        SkipEntry entry;
        skiplist_read(&ranked->order, rank, 1, &entry);
        sound = dict_find(&ranked->dict, dict_key(&ranked->dict, entry.handle)) == entry.handle &&
                dict_score(&ranked->dict, entry.handle) == entry.score;
    }
    return sound;
}

const Layout skiplist_layout = {"skiplist",
                                "skiplist",
                                copy_ranked,
                                release_ranked,
                                .memory = memory_of_ranked,
                                .is_sound = ranked_is_sound,
                                DICT_OPERATIONS};

/* Steps to the next field whose value is outside its record. NULL at the end. */
static FieldValue *next_long_value(const FieldDict *fields, Handle *position) {
    Handle handle;
    while (fields->outside_bytes > 0 && arena_walk(&fields->dict.arena, position, &handle, 1) > 0) {
        FieldValue *value = dict_payload(&fields->dict, handle);
        if (value->length > FIELD_INLINE_MAX) {
            return value;
        }
    }
    return NULL;
}

static void *copy_fields(const void *container) {
    const FieldDict *fields = container;
    FieldDict *result = mem_alloc(sizeof *result);
    *result = (FieldDict){dict_copy(&fields->dict), fields->outside_bytes};
    Handle position = 0;
    for (FieldValue *value; (value = next_long_value(result, &position));) {
        field_store(result, value, field_bytes(value));
    }
    result->outside_bytes -= fields->outside_bytes;
    return result;
}

static void release_fields(void *container) {
    Handle position = 0;
    for (const FieldValue *value; (value = next_long_value(container, &position));) {
        field_drop(container, value);
    }
    release(container);
}

static size_t memory_of_fields(const void *container) {
    return memory(container) + sizeof(size_t) + ((const FieldDict *)container)->outside_bytes;
}

static bool fields_are_sound(const void *container) {
    size_t bytes = 0;
    Handle position = 0;
    for (const FieldValue *value; (value = next_long_value(container, &position));) {
        bytes += mem_size(value->outside);
    }
    return dict_is_sound(container) && bytes == ((const FieldDict *)container)->outside_bytes;
}

const Layout fields_layout = {"hashtable",
                              "hashtable",
                              copy_fields,
                              release_fields,
                              .memory = memory_of_fields,
                              .is_sound = fields_are_sound,
                              DICT_OPERATIONS};
