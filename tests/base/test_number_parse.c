/* The tables record what Redis 8.8 accepts. */
#include "base/slices.h"
#include "venn/base/buffer.h"
#include "venn/base/number.h"
#include "venn/base/random.h"

#include <math.h>
#include <stdlib.h>

#define REFUSED NAN

typedef bool DoubleParser(Slice text, double *out);

static void assert_parses(DoubleParser *parse, Slice text, double expected) {
    Slice isolated = slice_isolate(text);
    double value = 0;
    bool accepted = parse(isolated, &value);
    slice_free(isolated);
    bool same = accepted && value == expected && !signbit(value) == !signbit(expected);
    if (isnan(expected) ? accepted : !same) {
        fail_msg("\"%.*s\" gave %a, expected %a", (int)text.length, text.data,
                 accepted ? value : REFUSED, expected);
    }
}

static Buffer zeros_then_one(size_t length) {
    Buffer text = {0};
    buffer_printf(&text, "%0*d", (int)length, 1);
    return text;
}

static void scores_and_bounds_share_most_spellings(void **state) {
    (void)state;
    static const struct {
        Slice text;
        double value;
    } cases[] = {
        {BYTES("+1"), 1},
        {BYTES("-0"), -0.0},
        {BYTES("007"), 7},
        {BYTES("1."), 1},
        {BYTES(".5"), 0.5},
        {BYTES("1E3"), 1000},
        {BYTES("-0x1.8p1"), -3},
        {BYTES("inf"), INFINITY},
        {BYTES("+inf"), INFINITY},
        {BYTES("-inf"), -INFINITY},
        {BYTES("-InFiNiTy"), -INFINITY},
        {BYTES("5e-324"), 0x1p-1074},
        {BYTES("0e-999"), 0},
        {BYTES(" "), REFUSED},
        {BYTES("1 "), REFUSED},
        {BYTES("-"), REFUSED},
        {BYTES("."), REFUSED},
        {BYTES("+-1"), REFUSED},
        {BYTES("1e"), REFUSED},
        {BYTES("1e+"), REFUSED},
        {BYTES("e1"), REFUSED},
        {BYTES("1.2.3"), REFUSED},
        {BYTES("0x"), REFUSED},
        {BYTES("infi"), REFUSED},
        {BYTES("nan"), REFUSED},
        {BYTES("(1"), REFUSED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_parses(number_parse_double, cases[i].text, cases[i].value);
        assert_parses(number_parse_bound, cases[i].text, cases[i].value);
    }
}

static void bounds_accept_more_than_scores(void **state) {
    (void)state;
    static const struct {
        Slice text;
        double value;
    } cases[] = {
        {BYTES(""), 0},
        {BYTES(" \t1"), 1},
        {BYTES("1\0x"), 1},
        {BYTES("\0"), 0},
        {BYTES("-1e309"), -INFINITY},
        {BYTES("0.1e310"), INFINITY},
        {BYTES("0x1p9999"), INFINITY},
        {BYTES("1e4294967297"), INFINITY},
        {BYTES("1e-343"), 0},
        {BYTES("1000e-343"), 0},
        {BYTES("1.0000000000000000000001e-324"), 0},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_parses(number_parse_double, cases[i].text, REFUSED);
        assert_parses(number_parse_bound, cases[i].text, cases[i].value);
    }
}

static void scores_just_out_of_range_saturate(void **state) {
    (void)state;
    assert_parses(number_parse_double, SLICE("1.8e308"), INFINITY);
    assert_parses(number_parse_double, SLICE("-10e308"), -INFINITY);
    assert_parses(number_parse_double, SLICE("1e-342"), 0);
    assert_parses(number_parse_double, SLICE("-1e-324"), -0.0);
}

static void halfway_decimals_round_to_even(void **state) {
    (void)state;
    assert_parses(number_parse_double, SLICE("9007199254740993"), 0x1p53);
    assert_parses(number_parse_double, SLICE("9007199254740993.000"), 0x1p53);
    assert_parses(number_parse_double, SLICE("9007199254740993.001"), 0x1p53 + 2);
    assert_parses(number_parse_double, SLICE("9007199254740995.0"), 0x1p53 + 4);
}

static void random_decimals_round_as_strtod_rounds_them(void **state) {
    (void)state;
    Random random = {1};
    for (int round = 0; round < 200000; round++) {
        char text[24] = {0};
        size_t length = 2 + random_below(&random, sizeof text - 2);
        for (size_t i = 0; i < length; i++) {
            text[i] = (char)('0' + random_below(&random, 10));
        }
        if (round % 4 != 0) {
            text[random_below(&random, length)] = '.';
        }
        assert_parses(number_parse_double, slice_of(text), strtod(text, NULL));
    }
}

static void scores_have_no_length_limit(void **state) {
    (void)state;
    for (size_t length = 1; length < 10000; length += length < 300 ? 1 : 3000) {
        Buffer text = zeros_then_one(length);
        buffer_append(&text, SLICE("e30"));
        assert_parses(number_parse_double, buffer_slice(&text), 1e30);
        buffer_release(&text);
    }
}

static void cursors_are_read_loosely(void **state) {
    (void)state;
    static const struct {
        Slice text;
        uint64_t value;
    } cases[] = {
        {BYTES("0"), 0},  {BYTES(" +007"), 7},        {BYTES("1\0x"), 1},
        {BYTES("-0"), 0}, {BYTES("-01"), UINT64_MAX}, {BYTES("18446744073709551615"), UINT64_MAX},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint64_t cursor = 99;
        assert_true(number_parse_cursor(cases[i].text, &cursor));
        assert_int_equal(cursor, cases[i].value);
    }
}

static void cursors_are_whole_numbers_in_range(void **state) {
    (void)state;
    static const Slice refused[] = {
        BYTES(""),   BYTES(" "),   BYTES("\0"),   BYTES("-1"),
        BYTES("1 "), BYTES("1.0"), BYTES("0x10"), BYTES("18446744073709551616")};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        uint64_t cursor = 0;
        assert_false(number_parse_cursor(refused[i], &cursor));
    }
}

static void long_doubles_keep_their_precision_and_range(void **state) {
    (void)state;
    long double value = 0;
    assert_true(number_parse_long_double(SLICE("0.1"), &value) && value == 0.1L);
    assert_true(number_parse_long_double(SLICE("1e4000"), &value) && value == 1e4000L);
    assert_true(number_parse_long_double(SLICE("0x10"), &value) && value == 16);
    assert_true(number_parse_long_double(SLICE("-inf"), &value) && value == -HUGE_VALL);
    static const Slice refused[] = {BYTES(""),    BYTES(" 1"),     BYTES("1 "),     BYTES("1\0"),
                                    BYTES("nan"), BYTES("1e4933"), BYTES("1e-5000")};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        assert_false(number_parse_long_double(refused[i], &value));
    }
}

static void long_doubles_have_a_length_limit(void **state) {
    (void)state;
    long double value = 0;
    Buffer text = zeros_then_one(NUMBER_LONG_DOUBLE_MAX - 1);
    assert_true(number_parse_long_double(buffer_slice(&text), &value) && value == 1);
    buffer_append(&text, SLICE("0"));
    assert_false(number_parse_long_double(buffer_slice(&text), &value));
    buffer_release(&text);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_and_bounds_share_most_spellings),
        cmocka_unit_test(bounds_accept_more_than_scores),
        cmocka_unit_test(scores_just_out_of_range_saturate),
        cmocka_unit_test(halfway_decimals_round_to_even),
        cmocka_unit_test(random_decimals_round_as_strtod_rounds_them),
        cmocka_unit_test(scores_have_no_length_limit),
        cmocka_unit_test(cursors_are_read_loosely),
        cmocka_unit_test(cursors_are_whole_numbers_in_range),
        cmocka_unit_test(long_doubles_keep_their_precision_and_range),
        cmocka_unit_test(long_doubles_have_a_length_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
