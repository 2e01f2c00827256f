/* Passes over every layout, with an allocator that moves whatever it is offered. */
#include "venn/containers/hashtable.h"
#include "venn/keyspace/defrag.h"
#include "venn/values/chain.h"
#include "venn/values/hash.h"
#include "venn/values/snapshot.h"
#include "world.h"

#include <malloc.h>
#include <stdlib.h>

/* This program has no jemalloc, so these stand in for it. Every slab is half empty. */
int mallctl(const char *name, void *out, const size_t *size, void *in, size_t in_size);
int mallctlnametomib(const char *name, size_t *query, size_t *length);
int mallctlbymib(const size_t *query, size_t length, void *out, const size_t *size, void *in,
                 size_t in_size);
void *mallocx(size_t size, int flags);
void dallocx(void *block, int flags);

enum { MIB = 1 << 20, SECOND = 1000 * 1000, MEMBERS = 20000, SMALL_MAX = 15 * 1024 };

static size_t waste;

int mallctl(const char *name, void *out, const size_t *size, void *in, size_t in_size) {
    (void)size, (void)in, (void)in_size;
    if (out) {
        *(size_t *)out = 100 * MIB + (strcmp(name, "stats.active") == 0 ? waste : 0);
    }
    return 0;
}

int mallctlnametomib(const char *name, size_t *query, size_t *length) {
    (void)name;
    query[0] = 0;
    *length = 1;
    return 0;
}

int mallctlbymib(const size_t *query, size_t length, void *out, const size_t *size, void *in,
                 size_t in_size) {
    (void)query, (void)length, (void)in_size;
    size_t bytes = malloc_usable_size(*(void **)in);
    size_t use[] = {0, bytes <= SMALL_MAX, 2, 2 * bytes, 50, 100};
    memcpy(out, use, *size);
    return 0;
}

/* The new block must be just as big as the old. */
void *mallocx(size_t size, int flags) {
    (void)flags;
    void *block = malloc(size);
    if (malloc_usable_size(block) == size) {
        return block;
    }
    void *other = mallocx(size, flags);
    free(block);
    return other;
}

void dallocx(void *block, int flags) {
    (void)flags;
    explicit_bzero(block, malloc_usable_size(block));
    free(block);
}

static const ValueLimits limits = {512,
                                   128,
                                   64,
                                   128,
                                   64,
                                   true,
                                   .hash_listpack_entries = 128,
                                   .hash_listpack_value = 64,
                                   .list_listpack_size = 128};

typedef enum { TEXTS, IDS, SCORES, FIELDS, ITEMS, KINDS } Kind;

static Value value_of(Kind kind, size_t count) {
    Value value = kind <= IDS      ? set_new(SLICE("0"), 1, &limits)
                  : kind == SCORES ? zset_new(SLICE("0"), 1, &limits)
                  : kind == FIELDS ? hash_new()
                                   : chain_new();
    for (size_t number = 0; number < count; number++) {
        char digits[NUMBER_INTEGER_MAX];
        Slice member = kind == IDS
                           ? (Slice){digits, number_format_integer((int64_t)number << 20, digits)}
                           : key_of(number);
        if (kind <= IDS) {
            set_add_one(&value, member, &limits);
        } else if (kind == SCORES) {
            zset_update(&value, member, &(double){(double)(number * 7919 % 1000)}, (ZsetRule){0},
                        &limits);
        } else if (kind == FIELDS) {
            hash_set(&value, member, member, &limits);
        } else {
            chain_expect(&value, &member, 1, &limits);
            chain_insert(&value, number, member);
        }
    }
    return value;
}

typedef struct {
    MemberSink sink;
    ValueType type;
    uint64_t sum;
} Digest;

static void digest_batch(MemberSink *sink, const MemberBatch *batch) {
    Digest *digest = (Digest *)sink;
    for (size_t i = 0; i < batch->count; i++) {
        digest->sum += hash_of(batch->members[i]) +
                       (digest->type == TYPE_HASH ? hash_of(batch->values[i]) : 0);
    }
}

static uint64_t digest_of(const Value *value) {
    assert_true(value_is_sound(value));
    Digest digest = {{digest_batch}, value->type, 0};
    if (value->type == TYPE_LIST) {
        span_emit(value, (RankSpan){0, value_count(value)}, ASCENDING, &digest.sink);
    } else {
        members_emit(value, &digest.sink);
    }
    return digest.sum;
}

/* Returns its steps. */
static size_t finish_pass(Defrag *defrag, World *world) {
    size_t steps = 1;
    for (; defrag_step(defrag, world->keyspace); steps++) {
        assert_in_range(steps, 0, 10000);
    }
    return steps;
}

static void every_layout_moves_whole_and_big_ones_in_many_steps(void **state) {
    (void)state;
    for (Kind kind = 0; kind < KINDS; kind++) {
        for (size_t count = 2; count <= MEMBERS; count *= 100) {
            World world;
            world_init(&world);
            Value before = put_value(world.other_db, SLICE("k"), value_of(kind, count), NOW)->value;
            uint64_t digest = digest_of(&before);
            Defrag defrag = {0};
            defrag_start(&defrag, 0);
            size_t steps = finish_pass(&defrag, &world);
            const Value *after = &db_peek(world.other_db, SLICE("k"))->value;
            assert_ptr_not_equal(after->pointer, before.pointer);
            assert_int_equal(digest_of(after), digest);
            assert_int_equal(defrag.stats.key_hits, 1);
            assert_true(count < MEMBERS || steps >= 10);
            world_release(&world);
        }
    }
}

static void values_in_use_stay_where_they_are(void **state) {
    (void)state;
    World world;
    world_init(&world);
    Value held[] = {value_of(TEXTS, 2), value_of(SCORES, 1000), value_of(IDS, 1000),
                    string_make_text((Slice){(char[1000]){0}, 1000}, 0)};
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        put_value(world.db, key_of(i), held[i], NO_DEADLINE);
    }
    db_lock(world.db, key_of(0), (KeyLock){.sources = 1});
    Snapshot *snapshots[] = {snapshot_take(&held[1], SNAPSHOT_ORDER),
                             snapshot_take(&held[2], SNAPSHOT_MEMBERS)};
    assert_true(shared_borrow(string_lender(&held[3])));
    Defrag defrag = {0};
    defrag_start(&defrag, 0);
    finish_pass(&defrag, &world);
    assert_int_equal(defrag.stats.key_hits, 0);
    for (size_t i = 0; i < COUNT_OF(held); i++) {
        assert_ptr_equal(db_peek(world.db, key_of(i))->value.pointer, held[i].pointer);
    }
    db_unlock(world.db, key_of(0), (KeyLock){.sources = 1});
    snapshot_release(snapshots[0]);
    snapshot_release(snapshots[1]);
    shared_return(string_lender(&held[3]));
    defrag_start(&defrag, 0);
    finish_pass(&defrag, &world);
    assert_int_equal(defrag.stats.key_hits, COUNT_OF(held));
    world_release(&world);
}

static void key_may_change_type_or_go_between_steps(void **state) {
    (void)state;
    for (Kind kind = 0; kind <= KINDS; kind++) {
        World world;
        world_init(&world);
        put_value(world.db, SLICE("k"), value_of(SCORES, 5000), NO_DEADLINE);
        Defrag defrag = {0};
        defrag_start(&defrag, 0);
        assert_true(defrag_step(&defrag, world.keyspace) && defrag_step(&defrag, world.keyspace));
        db_flush(world.db, NOW);
        Value value = kind < KINDS ? value_of(kind, 600) : string_make_integer(1);
        put_value(world.db, kind < KINDS ? SLICE("k") : SLICE("other"), value, NO_DEADLINE);
        finish_pass(&defrag, &world);
        assert_true(kind == KINDS || value_is_sound(&db_peek(world.db, SLICE("k"))->value));
        world_release(&world);
    }
}

static void pass_needs_waste_that_the_last_has_not_failed_on(void **state) {
    (void)state;
    static const struct {
        size_t waste;
        bool starts;
    } looks[] = {{0, false},  {9, false}, {30, true}, {30, false},
                 {35, false}, {45, true}, {5, false}, {20, true}};
    const DefragSettings settings = {true, 8 * MIB, 10};
    World world;
    world_init(&world);
    Defrag defrag = {0};
    for (size_t i = 0; i < COUNT_OF(looks); i++) {
        waste = looks[i].waste * MIB;
        defrag_tick(&defrag, &settings, defrag.look_us + SECOND);
        assert_int_equal(defrag.is_running, looks[i].starts);
        finish_pass(&defrag, &world);
    }
    defrag_start(&defrag, 0);
    defrag_tick(&defrag, &(DefragSettings){.is_on = false}, 0);
    assert_false(defrag.is_running);
    world_release(&world);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(every_layout_moves_whole_and_big_ones_in_many_steps),
        balanced_test(values_in_use_stay_where_they_are),
        balanced_test(key_may_change_type_or_go_between_steps),
        balanced_test(pass_needs_waste_that_the_last_has_not_failed_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
