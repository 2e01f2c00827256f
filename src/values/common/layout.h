/* The layouts of sets, sorted sets and hashes. Each supplies one table of operations, so the code
 * above them rarely asks which it has. */
#pragma once

#include "venn/containers/dict.h"
#include "venn/containers/intruns.h"
#include "venn/containers/intset.h"
#include "venn/containers/listpack.h"
#include "venn/containers/skiplist.h"
#include "venn/values/members.h"

#include <assert.h>

_Static_assert((int)MEMBER_BATCH <= (int)DICT_BATCH, "a batch of members is looked up in one call");

typedef enum {
    LAYOUT_INTSET,
    LAYOUT_INTRUNS,
    LAYOUT_LISTPACK, /* with scores in a sorted set */
    LAYOUT_DICT,
    LAYOUT_SKIPLIST,
    LAYOUT_PAIRS,       /* a listpack of fields and values by turns */
    LAYOUT_TIMED_PAIRS, /* the same, once a field has had a deadline */
    LAYOUT_FIELDS,
    LAYOUT_COUNT,
} LayoutId;

/* What LAYOUT_DICT points at. All but the dict serves the way back to integer runs. */
typedef struct {
    Dict dict;
    IntRuns *runs;   /* NULL unless they are being built */
    uint32_t cursor; /* of the scan that builds them */
    uint32_t strays; /* unless they are STRAYS_MANY */
    uint8_t returns; /* as a Value's */
    bool has_waited; /* and no stray has come since the wait began */
} SetTable;

/* What LAYOUT_SKIPLIST points at. The dict comes first, so the value can be read as a Dict
 * whose payload is the score. */
typedef struct {
    Dict dict;
    Skiplist order;
} RankedDict;

/* What LAYOUT_FIELDS points at. It too can be read as a Dict, whose payload is a FieldValue.
 */
typedef struct {
    Dict dict;
    size_t outside_bytes;
} FieldDict;

enum { FIELD_INLINE_MAX = 15 };

typedef struct {
    size_t length;
    char bytes[];
} LongValue;

typedef struct __attribute__((packed)) {
    union __attribute__((packed)) {
        char bytes[FIELD_INLINE_MAX];
        struct __attribute__((packed)) {
            LongValue *outside;
            Birth birth;
        };
    };
    uint8_t length; /* above FIELD_INLINE_MAX if the value is outside */
} FieldValue;

_Static_assert(sizeof(FieldValue) == 16, "a long value takes no more of its record");

static inline Slice field_bytes(const FieldValue *value) {
    return value->length <= FIELD_INLINE_MAX
               ? (Slice){value->bytes, value->length}
               : (Slice){value->outside->bytes, value->outside->length};
}

/* Overwrites `value`, which owns nothing. */
static inline void field_store(FieldDict *fields, FieldValue *value, Slice bytes) {
    if (bytes.length <= FIELD_INLINE_MAX) {
        slice_copy_to(value->bytes, bytes);
        value->length = (uint8_t)bytes.length;
        return;
    }
    LongValue *outside = mem_alloc(sizeof *outside + bytes.length);
    outside->length = bytes.length;
    slice_copy_to(outside->bytes, bytes);
    *value =
        (FieldValue){.outside = outside, .birth = sharing_now(), .length = FIELD_INLINE_MAX + 1};
    fields->outside_bytes += mem_size(outside);
}

/* Snapshots reach a long value through the arena's pages, so it retires as one of the arena's. */
static inline void field_drop(FieldDict *fields, const FieldValue *value) {
    if (value->length > FIELD_INLINE_MAX) {
        fields->outside_bytes -= mem_size(value->outside);
        sharing_drop_born(&fields->dict.arena, value->outside, value->birth);
    }
}

/* Whether a set, sorted set or hash can be read as a Dict. */
static inline bool has_dict(const Value *value) {
    return value->layout == LAYOUT_DICT || value->layout == LAYOUT_SKIPLIST ||
           value->layout == LAYOUT_FIELDS;
}

static inline bool ranked_has_order(const RankedDict *ranked) {
    return ranked->order.head || ranked->order.count == 0;
}

/* For reading. A snapshot has none unless it asked for it, and has been prepared. */
static inline const Skiplist *ranked_order(const RankedDict *ranked) {
    assert(ranked_has_order(ranked));
    return &ranked->order;
}

/* How far a walk has come. It starts as all zeros. */
typedef struct {
    uint64_t position;
    bool ended;
} Walk;

typedef struct {
    const char *name;
    const char *encoding;
    void *(*copy)(const void *container);
    void (*free)(void *container);
    size_t (*count)(const void *container);
    size_t (*memory)(const void *container);
    bool (*is_sound)(const void *container);
    void (*prefetch)(ValueLookup *lookups, size_t count, int stage);
    /* Fills the batch with the next members; with none at the end. */
    void (*walk)(const Value *value, Walk *walk, MemberBatch *batch);
    /* The same walk, but it gives only the members' places, and returns how many. A place is
     * whatever number lets `fetch` fill an empty batch, until the value changes. */
    size_t (*locate)(const Value *value, Walk *walk, uint64_t places[MEMBER_BATCH]);
    void (*fetch)(const Value *value, const uint64_t *places, size_t count, MemberBatch *batch);
    /* Fills the batch with `batch->count` independent draws. */
    void (*draw)(const Value *value, Random *random, MemberBatch *batch);
    void (*look_up)(const Value *value, const Slice *members, size_t count, double *scores);
    /* As value_defrag. NULL in a compact layout, which is one block. */
    bool (*defrag)(Value *value, size_t step);
    /* With the cursors of its container. NULL in a compact layout. */
    uint64_t (*scan)(const Value *value, uint64_t cursor, size_t count, MemberSink *sink);
} Layout;

extern const Layout intset_layout;
extern const Layout intruns_layout;
extern const Layout listpack_layout;
extern const Layout dict_layout;
extern const Layout skiplist_layout;
extern const Layout pairs_layout;
extern const Layout timed_pairs_layout;
extern const Layout fields_layout;

const Layout *layout_of(const Value *value);

/* Returns whether it found any member. */
bool members_walk(const Value *value, Walk *walk, MemberBatch *batch);

/* Gives `chosen` a uniform subset of `count` members in random order, and `others`, which may be
 * NULL, the rest in the order of a walk. */
void members_partition(const Value *value, size_t count, Random *random, MemberSink *chosen,
                       MemberSink *others);

static inline void batch_add(MemberBatch *batch, Slice member, double score) {
    batch->members[batch->count] = member;
    batch->scores[batch->count++] = score;
}

static inline void batch_add_from(MemberBatch *batch, const MemberBatch *other, size_t index) {
    memcpy(&batch->values[batch->count], &other->values[index], sizeof(Slice));
    batch_add(batch, other->members[index], other->scores[index]);
}

static inline void batch_add_integer(MemberBatch *batch, int64_t member) {
    char *digits = batch->digits[batch->count];
    batch_add(batch, (Slice){digits, number_format_integer(member, digits)}, 1);
}

/* The `fetch` of a layout whose places are the integers themselves. */
void fetch_integers(const Value *value, const uint64_t *places, size_t count, MemberBatch *batch);

static inline double dict_score(const Dict *dict, Handle handle) {
    return dict->arena.payload_size == sizeof(double) ? arena_score(&dict->arena, handle) : 1;
}

/* For a record that is known to have room for it. */
static inline void dict_set_score(Dict *dict, Handle handle, double score) {
    bool fits = arena_set_score(&dict->arena, handle, score);
    assert(fits);
    (void)fits;
}
