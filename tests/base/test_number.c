#include "base/slices.h"
#include "venn/base/number.h"
#include "venn/base/random.h"

#include <inttypes.h>
#include <stdio.h>

static void assert_round_trip(int64_t value) {
    char expected[NUMBER_INTEGER_MAX];
    (void)snprintf(expected, sizeof expected, "%" PRId64, value);
    char room[NUMBER_INTEGER_MAX];
    Slice text = {room, number_format_integer(value, room)};
    assert_slice_equal(text, slice_of(expected));
    int64_t parsed = 0;
    assert_true(number_parse_integer(text, &parsed));
    assert_int_equal(parsed, value);
}

static void small_integers_round_trip(void **state) {
    (void)state;
    for (int64_t value = -20000; value <= 20000; value++) {
        assert_round_trip(value);
    }
}

static void integers_round_trip_where_their_length_changes(void **state) {
    (void)state;
    for (int64_t power = 1; power <= INT64_MAX / 10;) {
        power *= 10;
        for (int64_t value = power - 1; value <= power + 1; value++) {
            assert_round_trip(value);
            assert_round_trip(-value);
        }
    }
    assert_round_trip(INT64_MAX);
    assert_round_trip(INT64_MIN);
}

static void random_integers_of_every_size_round_trip(void **state) {
    (void)state;
    Random random = {1};
    for (int i = 0; i < 100000; i++) {
        assert_round_trip((int64_t)random_next(&random) >> (i % 64));
    }
}

static void only_the_printed_spelling_is_an_integer(void **state) {
    (void)state;
    static const Slice refused[] = {
        BYTES(""),
        BYTES("-"),
        BYTES("+1"),
        BYTES("-0"),
        BYTES("00"),
        BYTES("007"),
        BYTES("-01"),
        BYTES(" 1"),
        BYTES("1 "),
        BYTES("1\0"),
        BYTES("1.0"),
        BYTES("1e3"),
        BYTES("--1"),
        BYTES("1/"),
        BYTES("1:"),
        BYTES("9223372036854775808"),
        BYTES("-9223372036854775809"),
        BYTES("18446744073709551617"),
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        int64_t value = 0;
        assert_false(number_parse_integer(refused[i], &value));
    }
}

static void any_other_byte_in_any_place_spoils_an_integer(void **state) {
    (void)state;
    for (size_t length = 2; length <= 12; length++) {
        for (size_t place = 1; place < length; place++) {
            for (int byte = 0; byte <= UINT8_MAX; byte++) {
                char text[] = "190919091909";
                text[place] = (char)byte;
                int64_t value;
                assert_int_equal(number_parse_integer((Slice){text, length}, &value),
                                 byte >= '0' && byte <= '9');
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_integers_round_trip),
        cmocka_unit_test(integers_round_trip_where_their_length_changes),
        cmocka_unit_test(random_integers_of_every_size_round_trip),
        cmocka_unit_test(only_the_printed_spelling_is_an_integer),
        cmocka_unit_test(any_other_byte_in_any_place_spoils_an_integer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
