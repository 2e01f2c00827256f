/* The expected text is what Redis 8.8 prints. */
#include "base/slices.h"
#include "venn/base/number.h"
#include "venn/base/random.h"

#include <float.h>
#include <math.h>

static void assert_prints(double value, const char *expected) {
    char room[NUMBER_DOUBLE_MAX];
    Slice text = {room, number_format_double(value, room)};
    assert_slice_equal(text, slice_of(expected));
}

static void assert_prints_long(long double value, const char *expected) {
    char room[NUMBER_LONG_DOUBLE_MAX];
    Slice text = {room, number_format_long_double(value, room)};
    assert_slice_equal(text, slice_of(expected));
}

static void special_values_keep_their_sign(void **state) {
    (void)state;
    assert_prints(0.0, "0");
    assert_prints(-0.0, "-0");
    assert_prints(INFINITY, "inf");
    assert_prints(-INFINITY, "-inf");
    assert_prints(NAN, "nan");
}

static void integers_print_in_full_up_to_two_to_the_62(void **state) {
    (void)state;
    assert_prints(-7, "-7");
    assert_prints(4e18, "4000000000000000000");
    assert_prints(4611686018427387904.0, "4611686018427387904");
    assert_prints(-4611686018427387904.0, "-4611686018427387904");
    assert_prints(4611686018427388928.0, "4611686018427389000");
    assert_prints(5e18, "5e+18");
}

static void larger_integers_take_at_most_seven_zeros(void **state) {
    (void)state;
    assert_prints(1234567890123e7, "12345678901230000000");
    assert_prints(1234567890123e8, "1.234567890123e+20");
    assert_prints(-1.2345678901234567e23, "-123456789012345670000000");
    assert_prints(1.7976931348623157e308, "1.7976931348623157e+308");
}

static void fractions_are_plain_if_short_or_near_one(void **state) {
    (void)state;
    assert_prints(0.1, "0.1");
    assert_prints(-1.5, "-1.5");
    assert_prints(1e-6, "0.000001");
    assert_prints(1e-7, "1e-7");
    assert_prints(1.5e-6, "1.5e-6");
    assert_prints(0.0012345678, "0.0012345678");
    assert_prints(0.00012345678, "1.2345678e-4");
    assert_prints(1234.5678901, "1234.5678901");
    assert_prints(12345.678901, "12345.678901");
    assert_prints(12345.6789012, "1.23456789012e+4");
    assert_prints(5e-324, "5e-324");
}

static void text_is_not_the_shortest_where_redis_misses_it(void **state) {
    (void)state;
    assert_prints(1e23, "99999999999999990000000");
    assert_prints(1.308584521950317e-286, "1.3085845219503171e-286");
    assert_prints(2.5949062453481725e+17, "259490624534817248");
    assert_prints(1.99606496470843e+18, "1996064964708430080");
}

enum { FRACTION_BITS = 52, FINITE_EXPONENTS = 2047, SAMPLES_PER_EXPONENT = 50 };

/* The ends of an exponent's range come first, then random values inside it. */
static double sample(uint64_t exponent, size_t index, Random *random) {
    static const uint64_t ends[] = {0, 1, ((uint64_t)1 << FRACTION_BITS) - 1};
    uint64_t fraction =
        index < COUNT_OF(ends) ? ends[index] : random_next(random) >> (64 - FRACTION_BITS);
    uint64_t bits = exponent << FRACTION_BITS | fraction;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* FNV-1a, over the text and a newline. */
static uint64_t digest_line(uint64_t digest, Slice text) {
    for (size_t i = 0; i <= text.length; i++) {
        digest = (digest ^ (unsigned char)(i < text.length ? text.data[i] : '\n')) * 0x100000001b3U;
    }
    return digest;
}

/* The digest is of Redis's replies to ZINCRBY with each sample on a new key. */
static void samples_of_every_exponent_read_back_and_equal_redis(void **state) {
    (void)state;
    Random random = {1};
    uint64_t digest = 0xcbf29ce484222325U;
    for (uint64_t exponent = 0; exponent < FINITE_EXPONENTS; exponent++) {
        for (size_t i = 0; i < SAMPLES_PER_EXPONENT; i++) {
            double value = sample(exponent, i, &random);
            char room[NUMBER_DOUBLE_MAX];
            Slice text = {room, number_format_double(value, room)};
            double parsed = 0;
            assert_true(number_parse_double(text, &parsed) && parsed == value);
            digest = digest_line(digest, text);
        }
    }
    assert_int_equal(digest, 0x4e33372566893119U);
}

static void long_doubles_have_17_places_less_trailing_zeros(void **state) {
    (void)state;
    assert_prints_long(100, "100");
    assert_prints_long(-10.6L, "-10.6");
    assert_prints_long(1e-17L, "0.00000000000000001");
    assert_prints_long(-1e-30L, "0");
    assert_prints_long(-HUGE_VALL, "-inf");
}

static void largest_long_double_fits(void **state) {
    (void)state;
    char room[NUMBER_LONG_DOUBLE_MAX];
    assert_int_equal(number_format_long_double(-LDBL_MAX, room), LDBL_MAX_10_EXP + 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(special_values_keep_their_sign),
        cmocka_unit_test(integers_print_in_full_up_to_two_to_the_62),
        cmocka_unit_test(larger_integers_take_at_most_seven_zeros),
        cmocka_unit_test(fractions_are_plain_if_short_or_near_one),
        cmocka_unit_test(text_is_not_the_shortest_where_redis_misses_it),
        cmocka_unit_test(samples_of_every_exponent_read_back_and_equal_redis),
        cmocka_unit_test(long_doubles_have_17_places_less_trailing_zeros),
        cmocka_unit_test(largest_long_double_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
