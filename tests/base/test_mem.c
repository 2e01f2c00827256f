#include "support/test.h"
#include "venn/base/mem.h"

#include <pthread.h>
#include <string.h>

static void used_follows_a_block_through_its_life(void **state) {
    (void)state;
    size_t before = mem_used();
    char *block = mem_alloc(100);
    memcpy(block, "kept", sizeof "kept");
    assert_true(mem_size(block) >= 100);
    assert_int_equal(mem_used(), before + mem_size(block));
    block = mem_realloc(block, 100000);
    assert_string_equal(block, "kept");
    assert_int_equal(mem_used(), before + mem_size(block));
    mem_free(block);
    assert_int_equal(mem_used(), before);
}

static void null_and_empty_blocks_are_harmless(void **state) {
    (void)state;
    size_t before = mem_used();
    assert_int_equal(mem_size(NULL), 0);
    mem_free(NULL);
    mem_free(mem_realloc(mem_alloc(0), 0));
    mem_free(mem_realloc(NULL, 10));
    assert_int_equal(mem_used(), before);
}

static void zalloc_clears_reused_memory(void **state) {
    (void)state;
    static const char zeros[200];
    mem_free(memset(mem_alloc(sizeof zeros), 1, sizeof zeros));
    char *block = mem_zalloc(sizeof zeros);
    assert_memory_equal(block, zeros, sizeof zeros);
    mem_free(block);
}

static void lines_start_on_a_cache_line(void **state) {
    (void)state;
    for (size_t size = 1; size < 1000; size += 37) {
        void *block = mem_alloc_lines(size);
        assert_int_equal((uintptr_t)block % CACHE_LINE, 0);
        assert_true(mem_size(block) >= size);
        mem_free(block);
    }
}

static void reserve_grows_geometrically_and_keeps_the_items(void **state) {
    (void)state;
    enum { ITEMS = 1 << 12 };
    size_t *items = NULL;
    size_t capacity = 0;
    size_t growths = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        size_t before = capacity;
        items = mem_reserve(items, &capacity, i + 1, sizeof *items);
        growths += capacity != before;
        items[i] = i;
    }
    assert_in_range(growths, 1, 13);
    for (size_t i = 0; i < ITEMS; i++) {
        assert_int_equal(items[i], i);
    }
    mem_free(items);
}

static void *allocate(void *unused) {
    (void)unused;
    return mem_alloc(1000);
}

static void blocks_are_counted_across_more_threads_than_there_are_tallies(void **state) {
    (void)state;
    size_t before = mem_used();
    for (int i = 0; i < 100; i++) {
        pthread_t thread;
        void *block = NULL;
        assert_int_equal(pthread_create(&thread, NULL, allocate, NULL), 0);
        assert_int_equal(pthread_join(thread, &block), 0);
        assert_int_equal(mem_used(), before + mem_size(block));
        mem_free(block);
    }
    assert_int_equal(mem_used(), before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(used_follows_a_block_through_its_life),
        cmocka_unit_test(null_and_empty_blocks_are_harmless),
        cmocka_unit_test(zalloc_clears_reused_memory),
        cmocka_unit_test(lines_start_on_a_cache_line),
        cmocka_unit_test(reserve_grows_geometrically_and_keeps_the_items),
        cmocka_unit_test(blocks_are_counted_across_more_threads_than_there_are_tallies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
