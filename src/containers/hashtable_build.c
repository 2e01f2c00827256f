/* Indexing a whole arena at once. Placing each key as it comes would wait for memory every time. So
 * the keys are first dealt out to their segments, whose empty buckets serve as lists, and then each
 * segment is filled while it is in the cache. A reserved table's segments are all of one size. */
#include "segment.h"
#include "venn/base/mem.h"

/* A key on its segment's list. Its passer mark has no room here, and is seldom needed. */
typedef struct __attribute__((packed)) {
    Handle handle;
    uint8_t tag;
    uint8_t home;
} Dealt;

enum { DEALT_PER_TWO_BUCKETS = 2 * BUCKET_SLOTS * 7 / 8 };

_Static_assert(DEALT_PER_TWO_BUCKETS * sizeof(Dealt) <= 2 * sizeof(Bucket), "a full list fits");
_Static_assert(SEGMENT_BUCKETS_MAX <= UINT8_MAX, "a byte names a bucket");

typedef struct {
    Hashtable *table;
    const Arena *arena;
    size_t room;           /* on each list */
    uint8_t *second_bytes; /* of the hashes, which give the marks: `room` for each segment */
    /* Keys that found their list full. They are inserted in the usual way. */
    Handle *late;
    size_t late_count;
    size_t late_capacity;
} Build;

static __attribute__((cold)) void put_off(Build *build, Handle handle) {
    build->late =
        mem_reserve(build->late, &build->late_capacity, build->late_count + 1, sizeof handle);
    build->late[build->late_count++] = handle;
}

static void deal(Build *build, const Handle *handles, const uint64_t *hashes, size_t count) {
    const Hashtable shape = *build->table; /* in registers, whatever the bytes might alias */
    size_t room = build->room;
    uint8_t *second_bytes = build->second_bytes;
    for (size_t i = 0; i < count; i++) {
        uint64_t hash = hashes[i];
        size_t index = directory_index(&shape, hash);
        Segment segment = shape.directory[index];
        if (segment.count == room) {
            put_off(build, handles[i]);
            continue;
        }
        Dealt *dealt = (Dealt *)segment.buckets + segment.count;
        *dealt = (Dealt){handles[i], tag_of(hash), (uint8_t)segment_home(&segment, hash)};
        mem_prefetch((char *)dealt + CACHE_LINE);
        second_bytes[index * room + segment.count] = (uint8_t)(hash >> 8);
        shape.directory[index].count++;
    }
}

static bool bucket_has_key(const Bucket *bucket, const Arena *arena, Dealt key) {
    for (unsigned slots = bucket_match(bucket, key.tag); slots; slots &= slots - 1) {
        Handle other = bucket->handles[__builtin_ctz(slots)];
        if (slice_equals(arena_key(arena, other), arena_key(arena, key.handle))) {
            return true;
        }
    }
    return false;
}

/* The slots taken are counted, since looking for a free one would wait for the last tag written. */
static inline bool fill(const Build *build, size_t index, bool may_repeat) {
    const Segment segment = build->table->directory[index];
    const uint8_t *second_bytes = build->second_bytes + index * build->room;
    Dealt list[SEGMENT_SLOTS_MAX];
    memcpy(list, segment.buckets, segment.count * sizeof(Dealt));
    memset(segment.buckets, 0, segment.count * sizeof(Dealt));
    uint8_t taken[SEGMENT_BUCKETS_MAX] = {0};
    for (size_t i = 0; i < segment.count; i++) {
        Dealt key = list[i];
        for (size_t at = key.home;; at = segment_after(&segment, at)) {
            Bucket *bucket = &segment.buckets[at];
            if (may_repeat && bucket_has_key(bucket, build->arena, key)) {
                return false;
            }
            if (taken[at] < BUCKET_SLOTS) {
                bucket_fill(bucket, taken[at]++, key.handle, key.tag);
                break;
            }
            bucket_pass(bucket, (uint64_t)second_bytes[i] << 8);
        }
    }
    build->table->count += segment.count;
    return true;
}

static bool place_late(const Build *build, bool may_repeat) {
    for (size_t i = 0; i < build->late_count; i++) {
        Slice key = arena_key(build->arena, build->late[i]);
        uint64_t hash = hash_of(key);
        if (may_repeat && hashtable_find(build->table, build->arena, key, hash) != NO_HANDLE) {
            return false;
        }
        hashtable_insert(build->table, build->arena, build->late[i], hash);
    }
    return true;
}

bool hashtable_build(Hashtable *table, const Arena *arena, size_t count, bool may_repeat) {
    hashtable_reserve(table, count);
    size_t segments = directory_size(table);
    size_t room = (size_t)table->directory->bucket_count * DEALT_PER_TWO_BUCKETS / 2;
    Build build = {table, arena, room, .second_bytes = mem_alloc(segments * room)};
    Handle handles[HASHTABLE_BATCH];
    Slice keys[HASHTABLE_BATCH];
    uint64_t hashes[HASHTABLE_BATCH];
    Handle position = 0;
    for (size_t found;
         (found = arena_walk_keys(arena, &position, handles, keys, COUNT_OF(keys)));) {
        hash_all(keys, found, hashes);
        deal(&build, handles, hashes, found);
    }
    bool distinct = true;
    for (size_t index = 0; distinct && index < segments; index++) {
        distinct = may_repeat ? fill(&build, index, true) : fill(&build, index, false);
    }
    distinct = distinct && place_late(&build, may_repeat);
    mem_free(build.second_bytes);
    mem_free(build.late);
    return distinct;
}
