#include "numbered_keys.h"
#include "venn/containers/arena.h"

enum { KEYS = 3000, PAYLOAD_MAX = 64 };

/* An arena, and where each key should be in it. */
typedef struct {
    Arena arena;
    Handle handles[KEYS];
    size_t moves;
} Tracked;

static Tracked tracked_make(size_t payload_size) {
    Tracked tracked = {.arena = arena_make(payload_size)};
    for (size_t number = 0; number < KEYS; number++) {
        tracked.handles[number] = NO_HANDLE;
    }
    return tracked;
}

static void add(Tracked *tracked, size_t number) {
    Handle handle = arena_add(&tracked->arena, key_of(number));
    memset(arena_payload(&tracked->arena, handle), (char)~number, tracked->arena.payload_size);
    tracked->handles[number] = handle;
}

static void drop(Tracked *tracked, size_t number) {
    arena_remove(&tracked->arena, tracked->handles[number]);
    tracked->handles[number] = NO_HANDLE;
}

/* Adds every key, and removes all but each `stride`th. */
static Tracked tracked_thinned(size_t stride) {
    Tracked tracked = tracked_make(8);
    for (size_t number = 0; number < KEYS; number++) {
        add(&tracked, number);
    }
    for (size_t number = 0; number < KEYS; number++) {
        if (number % stride != 0) {
            drop(&tracked, number);
        }
    }
    return tracked;
}

static void follow(void *context, Handle from, Handle to) {
    Tracked *tracked = context;
    size_t number = number_of(arena_key(&tracked->arena, from));
    assert_int_equal(number_of(arena_key(&tracked->arena, to)), number);
    assert_int_equal(tracked->handles[number], from);
    tracked->handles[number] = to;
    tracked->moves++;
}

static void assert_record(const Tracked *tracked, Handle handle) {
    size_t number = number_of(arena_key(&tracked->arena, handle));
    size_t size = tracked->arena.payload_size;
    const void *payload = arena_payload(&tracked->arena, handle);
    char expected[PAYLOAD_MAX];
    assert_int_equal(tracked->handles[number], handle);
    assert_memory_equal(payload, memset(expected, (char)~number, size), size);
    assert_int_equal((uintptr_t)payload % (size > 8 ? 8 : 4), 0);
}

static void assert_intact(const Tracked *tracked) {
    assert_true(arena_is_sound(&tracked->arena));
    size_t unseen = 0;
    for (size_t number = 0; number < KEYS; number++) {
        unseen += tracked->handles[number] != NO_HANDLE;
    }
    Handle handles[7];
    Handle position = 0;
    size_t count;
    while ((count = arena_walk(&tracked->arena, &position, handles, COUNT_OF(handles))) > 0) {
        for (size_t i = 0; i < count; i++, unseen--) {
            assert_record(tracked, handles[i]);
        }
    }
    assert_int_equal(unseen, 0);
}

static void step_randomly(Tracked *tracked, bool growing, Random *random) {
    size_t number = random_below(random, KEYS);
    bool adds = (random_below(random, 16) > 0) == growing;
    if (adds && tracked->handles[number] == NO_HANDLE) {
        add(tracked, number);
    } else if (!adds && tracked->handles[number] != NO_HANDLE) {
        drop(tracked, number);
    }
    arena_tidy(&tracked->arena, random_below(random, 4), follow, tracked);
}

static void random_operations_match_the_model(void **state) {
    (void)state;
    static const size_t payload_sizes[] = {0, 4, 8, 24, PAYLOAD_MAX};
    Random random = {1};
    for (size_t i = 0; i < COUNT_OF(payload_sizes); i++) {
        Tracked tracked = tracked_make(payload_sizes[i]);
        for (size_t step = 0; step < 40000; step++) {
            step_randomly(&tracked, step / 10000 % 2 == 0, &random);
            if (step % 256 == 0) {
                assert_intact(&tracked);
            }
        }
        assert_true(tracked.moves > 0);
        arena_release(&tracked.arena);
    }
}

static void keys_of_every_length_come_back_whole(void **state) {
    (void)state;
    static char bytes[70000];
    Random random = {2};
    for (size_t i = 0; i < sizeof bytes; i++) {
        bytes[i] = (char)random_next(&random);
    }
    Arena arena = arena_make(0);
    Handle handles[300];
    Handle huge = arena_add(&arena, (Slice){bytes, sizeof bytes});
    for (size_t length = 0; length < COUNT_OF(handles); length++) {
        handles[length] = arena_add(&arena, (Slice){bytes + length, length});
    }
    for (size_t length = 0; length < COUNT_OF(handles); length++) {
        Slice key = {bytes + length, length};
        assert_true(slice_equals(arena_key(&arena, handles[length]), key));
    }
    assert_true(slice_equals(arena_key(&arena, huge), (Slice){bytes, sizeof bytes}));
    size_t memory = arena_memory(&arena);
    arena_remove(&arena, huge);
    assert_true(arena_memory(&arena) < memory - sizeof bytes * 9 / 10);
    arena_release(&arena);
}

static void steady_churn_reuses_holes_and_moves_nothing(void **state) {
    (void)state;
    Tracked tracked = tracked_thinned(1);
    size_t page_bytes = tracked.arena.page_bytes;
    Random random = {3};
    for (size_t step = 0; step < 20000; step++) {
        size_t number = random_below(&random, KEYS);
        drop(&tracked, number);
        assert_false(arena_tidy(&tracked.arena, 8, follow, &tracked));
        add(&tracked, number);
    }
    assert_int_equal(tracked.arena.page_bytes, page_bytes);
    assert_int_equal(tracked.moves, 0);
    assert_intact(&tracked);
    arena_release(&tracked.arena);
}

static void compaction_frees_pages_in_bounded_steps(void **state) {
    (void)state;
    Tracked tracked = tracked_thinned(20);
    size_t memory = arena_memory(&tracked.arena);
    for (bool more = true; more;) {
        tracked.moves = 0;
        more = arena_tidy(&tracked.arena, 30, follow, &tracked);
        assert_in_range(tracked.moves, 0, 30);
        assert_intact(&tracked);
    }
    assert_in_range(arena_memory(&tracked.arena), 1, memory / 8);
    assert_false(arena_tidy(&tracked.arena, 1, follow, &tracked));
    arena_release(&tracked.arena);
}

static void copy_keeps_handles_and_outlives_its_original(void **state) {
    (void)state;
    /* With no steps the copy has lists of holes; with some it is in the middle of compaction. */
    for (size_t steps = 0; steps <= 1000; steps += 1000) {
        Tracked original = tracked_thinned(5);
        assert_true(steps == 0 || arena_tidy(&original.arena, steps, follow, &original));
        Tracked copy = original;
        copy.arena = arena_copy(&original.arena);
        arena_release(&original.arena);
        assert_intact(&copy);
        Random random = {4};
        for (size_t step = 0; step < 5000; step++) {
            step_randomly(&copy, true, &random);
        }
        assert_intact(&copy);
        arena_release(&copy.arena);
    }
}

static size_t most_records_with_room(const Arena *arena) {
    size_t most = 0;
    for (size_t bit = (size_t)1 << 62; bit > 0; bit /= 2) {
        most += arena_has_room(arena, most + bit) ? bit : 0;
    }
    return most;
}

static void room_ends_before_handles_do(void **state) {
    (void)state;
    const size_t largest_record = 128 + PAYLOAD_MAX;
    Arena empty = arena_make(PAYLOAD_MAX);
    size_t most = most_records_with_room(&empty);
    assert_in_range(most * largest_record, (size_t)13 << 30, (size_t)14 << 30);
    assert_false(arena_has_room(&empty, SIZE_MAX));

    Tracked tracked = tracked_thinned(1);
    assert_true(most_records_with_room(&tracked.arena) < most);
    arena_release(&tracked.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(random_operations_match_the_model),
        balanced_test(keys_of_every_length_come_back_whole),
        balanced_test(steady_churn_reuses_holes_and_moves_nothing),
        balanced_test(compaction_frees_pages_in_bounded_steps),
        balanced_test(copy_keeps_handles_and_outlives_its_original),
        balanced_test(room_ends_before_handles_do),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
