#include "support/test.h"
#include "venn/base/random.h"

static void sequence_is_splitmix64(void **state) {
    (void)state;
    Random random = {0};
    assert_int_equal(random_next(&random), 0xe220a8397b1dcdafU);
    assert_int_equal(random_next(&random), 0x6e789e6aa1b965f4U);
    assert_int_equal(random_next(&random), 0x06c45d188009454fU);
}

static void draws_stay_below_their_bound(void **state) {
    (void)state;
    Random random = {1};
    for (int i = 0; i < 10000; i++) {
        uint64_t bound = (random_next(&random) >> (i % 64)) | 1;
        assert_true(random_below(&random, bound) < bound);
    }
}

enum { DRAWS = 90000, CLASSES = 3, TOLERANCE = 700 /* five standard deviations */ };

static void assert_even_remainders(uint64_t bound) {
    Random random = {2};
    size_t counts[CLASSES] = {0};
    for (int i = 0; i < DRAWS; i++) {
        counts[random_below(&random, bound) % CLASSES]++;
    }
    for (int i = 0; i < CLASSES; i++) {
        assert_in_range(counts[i], DRAWS / CLASSES - TOLERANCE, DRAWS / CLASSES + TOLERANCE);
    }
}

static void small_bounds_are_uniform(void **state) {
    (void)state;
    assert_even_remainders(CLASSES);
}

/* Without rejection, this bound would give multiples of three half of the time. */
static void huge_bounds_are_unbiased(void **state) {
    (void)state;
    assert_even_remainders((uint64_t)CLASSES << 62);
}

static void system_bytes_differ_between_calls(void **state) {
    (void)state;
    char first[32] = {0};
    char second[32] = {0};
    random_system_bytes(first, sizeof first);
    random_system_bytes(second, sizeof second);
    assert_memory_not_equal(first, second, sizeof first);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sequence_is_splitmix64),
        cmocka_unit_test(draws_stay_below_their_bound),
        cmocka_unit_test(small_bounds_are_uniform),
        cmocka_unit_test(huge_bounds_are_unbiased),
        cmocka_unit_test(system_bytes_differ_between_calls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
