/* The two layouts that are built on a dict: a set's, and a sorted set's with its skiplist. */
#include "layout.h"
#include "venn/base/mem.h"

#include <math.h>

static void *copy(const void *dict) {
    Dict *result = mem_alloc(sizeof *result);
    *result = dict_copy(dict);
    return result;
}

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

static bool is_sound(const void *dict) {
    return dict_is_sound(dict);
}

static void prefetch(ValueLookup *lookup, int stage) {
    const Dict *dict = lookup->value.pointer;
    if (stage == 0) {
        mem_prefetch_range(dict, sizeof(RankedDict) - 1);
    } else if (lookup->member.data && stage == 1) {
        lookup->hash = hash_of(lookup->member);
        hashtable_prefetch_bucket(&dict->table, lookup->hash);
    } else if (lookup->member.data) {
        lookup->record = hashtable_prefetch_record(&dict->table, &dict->arena, lookup->hash);
    }
}

static void fill(const Dict *dict, const Handle *handles, size_t count, MemberBatch *batch) {
    for (size_t i = 0; i < count; i++) {
        batch->members[i] = dict_key(dict, handles[i]);
        batch->scores[i] = dict_score(dict, handles[i]);
    }
    batch->count = count;
}

static void walk_members(const Value *value, Walk *walk, MemberBatch *batch) {
    const Dict *dict = value->pointer;
    Handle handles[MEMBER_BATCH];
    Handle position = (Handle)walk->position;
    fill(dict, handles, arena_walk(&dict->arena, &position, handles, MEMBER_BATCH), batch);
    walk->position = position;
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
    MemberBatch batch;
} Scanned;

static void gather(void *context, Handle handle) {
    Scanned *scanned = context;
    batch_add(&scanned->batch, dict_key(scanned->dict, handle), dict_score(scanned->dict, handle));
    if (scanned->batch.count == MEMBER_BATCH) {
        scanned->sink->take(scanned->sink, &scanned->batch);
        scanned->batch.count = 0;
    }
}

static uint64_t scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink) {
    Scanned scanned;
    scanned.dict = value->pointer;
    scanned.sink = sink;
    scanned.batch.count = 0;
    cursor = cursor & DICT_CURSOR_MARK ? cursor ^ DICT_CURSOR_MARK : 0;
    cursor =
        hashtable_scan(&scanned.dict->table, &scanned.dict->arena, cursor, count, gather, &scanned);
    sink->take(sink, &scanned.batch);
    return cursor == 0 ? 0 : cursor | DICT_CURSOR_MARK;
}

const Layout dict_layout = {
    .name = "hashtable",
    .encoding = "hashtable",
    .copy = copy,
    .free = release,
    .count = count_members,
    .memory = memory,
    .is_sound = is_sound,
    .prefetch = prefetch,
    .walk = walk_members,
    .draw = draw,
    .look_up = look_up,
    .scan = scan,
};

static void *copy_ranked(const void *container) {
    const RankedDict *ranked = container;
    RankedDict *result = mem_alloc(sizeof *result);
    *result = (RankedDict){dict_copy(&ranked->dict), skiplist_copy(&ranked->order)};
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
    bool sound = dict_is_sound(&ranked->dict) && ranked->order.count == dict_count(&ranked->dict) &&
                 skiplist_is_sound(&ranked->order, &ranked->dict.arena);
    for (size_t rank = 0; sound && rank < ranked->order.count; rank++) {
        SkipEntry entry;
        skiplist_read(&ranked->order, rank, 1, &entry);
        sound = dict_find(&ranked->dict, dict_key(&ranked->dict, entry.handle)) == entry.handle &&
                dict_score(&ranked->dict, entry.handle) == entry.score;
    }
    return sound;
}

const Layout skiplist_layout = {
    .name = "skiplist",
    .encoding = "skiplist",
    .copy = copy_ranked,
    .free = release_ranked,
    .count = count_members,
    .memory = memory_of_ranked,
    .is_sound = ranked_is_sound,
    .prefetch = prefetch,
    .walk = walk_members,
    .draw = draw,
    .look_up = look_up,
    .scan = scan,
};
