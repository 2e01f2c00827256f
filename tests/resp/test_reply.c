#include "resp/replies.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef void Writer(Reply *reply);

/* Also starts at every offset near the end of the first chunk. */
static void assert_writes_in(int protocol, Writer *write, Slice expected) {
    static const char filler[2100];
    for (size_t length = 0; length < sizeof filler; length = length ? length + 1 : 1800) {
        Reply reply = reply_make(protocol);
        reply_bulk(&reply, (Slice){filler, length});
        size_t skipped = reply_pending(&reply);
        write(&reply);
        reply_consume(&reply, skipped);
        assert_reply_drains(&reply, expected);
    }
}

static void assert_writes(Writer *write, Slice resp2, Slice resp3) {
    assert_writes_in(2, write, resp2);
    assert_writes_in(3, write, resp3);
}

static void write_common_types(Reply *reply) {
    reply_ok(reply);
    reply_status(reply, "PONG");
    reply_integer(reply, INT64_MIN);
    reply_count(reply, 42);
    reply_array(reply, 3);
    reply_bulk(reply, SLICE("a\0\r\n"));
    reply_text(reply, "");
    reply_bulk_integer(reply, INT64_MIN);
}

static void common_types_are_the_same_in_both_protocols(void **state) {
    (void)state;
    Slice expected = SLICE("+OK\r\n+PONG\r\n:-9223372036854775808\r\n:42\r\n*3\r\n$4\r\na\0\r\n\r\n"
                           "$0\r\n\r\n$20\r\n-9223372036854775808\r\n");
    assert_writes(write_common_types, expected, expected);
}

static void write_scalars(Reply *reply) {
    reply_null(reply);
    reply_null_array(reply);
    reply_bool(reply, true);
    reply_bool(reply, false);
    reply_big_number(reply, SLICE("123"));
    reply_verbatim(reply, SLICE("a\nb"));
}

static void scalars_fall_back_to_resp2_forms(void **state) {
    (void)state;
    assert_writes(write_scalars, SLICE("$-1\r\n*-1\r\n:1\r\n:0\r\n$3\r\n123\r\n$3\r\na\nb\r\n"),
                  SLICE("_\r\n_\r\n#t\r\n#f\r\n(123\r\n=7\r\ntxt:a\nb\r\n"));
}

static void write_doubles(Reply *reply) {
    reply_double(reply, 12);
    reply_double(reply, -0.0);
    reply_double(reply, 1.5);
    reply_double(reply, 5e18);
    reply_double(reply, -INFINITY);
}

static void doubles_are_bulks_in_resp2(void **state) {
    (void)state;
    assert_writes(write_doubles,
                  SLICE("$2\r\n12\r\n$2\r\n-0\r\n$3\r\n1.5\r\n$5\r\n5e+18\r\n$4\r\n-inf\r\n"),
                  SLICE(",12\r\n,-0\r\n,1.5\r\n,5e+18\r\n,-inf\r\n"));
}

static void write_headers(Reply *reply) {
    reply_set(reply, 0);
    reply_map(reply, 6);
    reply_push(reply, 1000);
}

static void aggregates_are_arrays_in_resp2(void **state) {
    (void)state;
    assert_writes(write_headers, SLICE("*0\r\n*12\r\n*1000\r\n"), SLICE("~0\r\n%6\r\n>1000\r\n"));
}

static void attribute_counts_pairs(void **state) {
    (void)state;
    Reply reply = reply_make(3);
    reply_attribute(&reply, 1);
    assert_reply_drains(&reply, SLICE("|1\r\n"));
}

static void bulks_of_every_short_length_are_framed(void **state) {
    (void)state;
    char bytes[300];
    Reply reply = reply_make(2);
    Buffer expected = {0};
    for (size_t length = 0; length < sizeof bytes; length++) {
        reply_bulk(&reply, (Slice){bytes, length});
        buffer_append_bulk(&expected, (Slice){bytes, length});
        bytes[length] = (char)length;
    }
    assert_reply_drains(&reply, buffer_slice(&expected));
    buffer_release(&expected);
}

static void assert_bulk_integer(int64_t value) {
    Buffer expected = {0};
    buffer_printf(&expected, "$%d\r\n%" PRId64 "\r\n", snprintf(NULL, 0, "%" PRId64, value), value);
    Reply reply = reply_make(2);
    reply_bulk_integer(&reply, value);
    assert_reply_drains(&reply, buffer_slice(&expected));
    buffer_release(&expected);
}

static void bulk_integers_of_every_length_are_framed(void **state) {
    (void)state;
    for (int64_t power = 1; power <= INT64_MAX / 10;) {
        power *= 10;
        assert_bulk_integer(power - 1);
        assert_bulk_integer(power);
        assert_bulk_integer(1 - power);
        assert_bulk_integer(-power);
    }
}

static void errors_stay_on_one_line(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    reply_error(&reply, "ERR a\r\nb");
    reply_error_bytes(&reply, SLICE("ERR '\0'\n"));
    reply_errorf(&reply, "ERR option %s", "x\ry\r\n");
    assert_reply_drains(&reply, SLICE("-ERR a  b\r\n-ERR '\0' \r\n-ERR option x y\r\n"));
}

static void formatted_errors_have_no_length_limit(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    Buffer expected = {0};
    reply_errorf(&reply, "ERR %10000d", 1);
    buffer_printf(&expected, "-ERR %10000d\r\n", 1);
    assert_reply_drains(&reply, buffer_slice(&expected));
    buffer_release(&expected);
}

static void record_error(void *context, Slice message) {
    buffer_append(context, message);
    buffer_append(context, SLICE("|"));
}

static void observer_hears_each_error_even_after_a_release(void **state) {
    (void)state;
    Buffer heard = {0};
    Reply reply = reply_make(2);
    reply.on_error = record_error;
    reply.on_error_context = &heard;
    reply_error(&reply, "ERR one");
    reply_ok(&reply);
    reply_release(&reply);
    reply_errorf(&reply, "WRONGTYPE %d", 2);
    assert_slice_equal(buffer_slice(&heard), SLICE("ERR one|WRONGTYPE 2|"));
    reply_release(&reply);
    buffer_release(&heard);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(common_types_are_the_same_in_both_protocols),
        cmocka_unit_test(scalars_fall_back_to_resp2_forms),
        cmocka_unit_test(doubles_are_bulks_in_resp2),
        cmocka_unit_test(aggregates_are_arrays_in_resp2),
        cmocka_unit_test(attribute_counts_pairs),
        cmocka_unit_test(bulks_of_every_short_length_are_framed),
        cmocka_unit_test(bulk_integers_of_every_length_are_framed),
        cmocka_unit_test(errors_stay_on_one_line),
        cmocka_unit_test(formatted_errors_have_no_length_limit),
        cmocka_unit_test(observer_hears_each_error_even_after_a_release),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
