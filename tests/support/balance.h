/* Tests that must give back all the memory that they take. */
#pragma once

#include "support/test.h"
#include "venn/base/mem.h"

static size_t memory_before_test;

static inline int balance_note(void **state) {
    (void)state;
    memory_before_test = mem_used();
    return 0;
}

static inline int balance_check(void **state) {
    (void)state;
    assert_int_equal(mem_used(), memory_before_test);
    return 0;
}

#define balanced_test(test) cmocka_unit_test_setup_teardown(test, balance_note, balance_check)
