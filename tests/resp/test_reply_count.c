#include "resp/replies.h"

static void each_scalar_is_one_reply(void **state) {
    (void)state;
    for (int protocol = 2; protocol <= 3; protocol++) {
        Reply reply = reply_make(protocol);
        assert_int_equal(reply_count_whole(&reply), 0);
        reply_ok(&reply);
        reply_error(&reply, "ERR *3");
        reply_integer(&reply, 12);
        reply_double(&reply, 1.5);
        reply_null(&reply);
        reply_null_array(&reply);
        reply_bulk(&reply, SLICE(""));
        reply_bulk(&reply, SLICE("*2\r\n\0$1\r\n"));
        reply_verbatim(&reply, SLICE("a\r\nb\r\n"));
        assert_int_equal(reply_count_whole(&reply), 9);
        reply_release(&reply);
    }
}

static void nested_aggregates_are_one_reply(void **state) {
    (void)state;
    for (int protocol = 2; protocol <= 3; protocol++) {
        Reply reply = reply_make(protocol);
        reply_array(&reply, 2);
        reply_map(&reply, 1);
        reply_text(&reply, "key");
        reply_set(&reply, 1);
        reply_text(&reply, "member");
        reply_array(&reply, 0);
        assert_int_equal(reply_count_whole(&reply), 1);
        reply_ok(&reply);
        assert_int_equal(reply_count_whole(&reply), 2);
        reply_release(&reply);
    }
}

static void attribute_belongs_to_the_reply_after_it(void **state) {
    (void)state;
    Reply reply = reply_make(3);
    reply_attribute(&reply, 1);
    reply_text(&reply, "name");
    reply_text(&reply, "value");
    reply_ok(&reply);
    reply_ok(&reply);
    assert_int_equal(reply_count_whole(&reply), 2);
    reply_release(&reply);
}

static void replies_are_counted_across_chunks_and_stay_pending(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    for (int i = 0; i < 20000; i++) {
        reply_text(&reply, "1234567");
    }
    assert_int_equal(reply_count_whole(&reply), 20000);
    assert_int_equal(reply_pending(&reply), 20000 * strlen("$7\r\n1234567\r\n"));
    reply_release(&reply);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_scalar_is_one_reply),
        cmocka_unit_test(nested_aggregates_are_one_reply),
        cmocka_unit_test(attribute_belongs_to_the_reply_after_it),
        cmocka_unit_test(replies_are_counted_across_chunks_and_stay_pending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
