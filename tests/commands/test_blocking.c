/* Pops that wait. Redis 8.8 passes these tests too. */
#include "support/harness.h"
#include "support/patience.h"

static void await_blocked(TestClient *observer, long long count) {
    for (Patience patience = patience_start(); ask_info(observer, "blocked_clients") != count;) {
        assert_true(patience_wait(patience));
    }
}

/* A new client, once the first of these inline requests has blocked it. */
static TestClient *blocked_by(TestServer *server, TestClient *observer, const char *requests) {
    long long before = ask_info(observer, "blocked_clients");
    TestClient *client = test_connect(server);
    send_bytes(client, slice_of(requests));
    await_blocked(observer, before + 1);
    return client;
}

static void waiters_are_served_in_order_of_arrival(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *first = blocked_by(*state, writer, "BZPOPMAX k 0\n");
    TestClient *second = blocked_by(*state, writer, "BZMPOP 0 1 k MIN COUNT 2\n");
    TestClient *third = blocked_by(*state, writer, "BZPOPMIN k 0\n");
    expect(writer, "ZADD k 1 a 2 b 3 c", ":3");
    expect_next(first, "*[\"k\" \"c\" \"3\"]");
    expect_next(second, "*[\"k\" *[*[\"a\" \"1\"] *[\"b\" \"2\"]]]");
    expect(writer, "EXISTS k", ":0");
    expect(writer, "ZINCRBY k 4 d", "\"4\"");
    expect_next(third, "*[\"k\" \"d\" \"4\"]");
}

static void waiter_is_served_before_the_writers_next_command(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\n");
    send_bytes(writer, SLICE("ZADD k 1 a\nZPOPMIN k\n"));
    expect_bytes(writer, SLICE(":1\r\n*0\r\n"));
    expect_next(waiter, "*[\"k\" \"a\" \"1\"]");
}

static void waiter_on_several_keys_is_served_once(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN a b b c 0\n");
    expect(writer, "ZADD b 1 x 2 y", ":2");
    expect(writer, "ZADD a 1 x", ":1");
    expect_next(waiter, "*[\"b\" \"x\" \"1\"]");
    expect(waiter, "ZUNION 2 a b", "*[\"x\" \"y\"]");
}

static void run_transaction(TestClient *client, const char *first, const char *second,
                            const char *reply) {
    expect(client, "MULTI", "+OK");
    expect(client, first, "+QUEUED");
    expect(client, second, "+QUEUED");
    expect(client, "EXEC", reply);
}

static void waiter_sees_only_the_end_of_a_transaction(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\n");
    run_transaction(writer, "ZADD k 1 gone", "DEL k", "*[:1 :1]");
    run_transaction(writer, "ZADD k 5 high", "ZADD k 2 low", "*[:1 :1]");
    expect_next(waiter, "*[\"k\" \"low\" \"2\"]");
}

static void waiter_takes_its_first_key_of_those_that_a_transaction_fills(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN a b 0\n");
    run_transaction(writer, "ZADD b 1 x", "ZADD a 2 y", "*[:1 :1]");
    expect_next(waiter, "*[\"a\" \"y\" \"2\"]");
}

static void pop_inside_a_transaction_does_not_wait(void **state) {
    run_transaction(test_connect(*state), "BZPOPMIN k 0", "BZMPOP 0 1 k MIN", "*[*-1 *-1]");
}

static void every_way_to_make_the_key_serves_its_waiter(void **state) {
    static const char *const ways[] = {
        "RENAME from k",           "RENAMENX from k",      "COPY from k",
        "ZUNIONSTORE k 1 from",    "ZINTERSTORE k 1 from", "ZDIFFSTORE k 1 from",
        "ZRANGESTORE k from 0 -1",
    };
    TestClient *writer = test_connect(*state);
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\n");
        ask_integer(writer, "ZADD from 1 a");
        expect_match(writer, ways[i], "\\+OK|:1");
        expect_next(waiter, "*[\"k\" \"a\" \"1\"]");
        expect(writer, "EXISTS k", ":0");
    }
}

static void key_from_another_database_serves_once_it_arrives(void **state) {
    static const char *const ways[] = {"MOVE k 0", "SWAPDB 0 1", "SWAPDB 1 0", "COPY k k DB 0"};
    TestClient *writer = test_connect(*state);
    expect(writer, "SELECT 1", "+OK");
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\n");
        expect(writer, "ZADD k 1 a", ":1");
        assert_int_equal(ask_info(writer, "blocked_clients"), 1);
        expect_match(writer, ways[i], "\\+OK|:1");
        expect_next(waiter, "*[\"k\" \"a\" \"1\"]");
    }
}

static void wrong_type_is_refused_at_once_but_ignored_later(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\n");
    expect(writer, "SADD k a", ":1");
    expect_match(writer, "BZPOPMIN missing k 0", "-WRONGTYPE .*");
    expect(writer, "FLUSHALL", "+OK");
    expect(writer, "ZADD k 1 a", ":1");
    expect_next(waiter, "*[\"k\" \"a\" \"1\"]");
}

static void waiter_is_refused_if_an_earlier_key_has_become_another_type(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN a b 0\n");
    TestClient *next = blocked_by(*state, writer, "BZPOPMIN b 0\n");
    expect(writer, "SET a text", "+OK");
    expect(writer, "ZADD b 1 x", ":1");
    expect_next(waiter, "-WRONGTYPE Operation against a key holding the wrong kind of value");
    expect_next(next, "*[\"b\" \"x\" \"1\"]");
}

static void timeout_is_not_short_and_ends_the_claim(void **state) {
    TestClient *client = test_connect(*state);
    int64_t start = clock_steady_us();
    expect(client, "BZPOPMIN k 0.03", "*-1");
    assert_true(clock_steady_us() - start >= 30000);
    expect(client, "ZADD k 1 a", ":1");
    expect(client, "ZCARD k", ":1");
    expect_match(client, "HELLO 3", "%.*");
    expect(client, "BZMPOP 0.001 1 missing MAX", "_");
}

/* The first pop is served or times out, as the machine's speed has it. */
static void timeout_of_one_wait_does_not_end_the_next(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = test_connect(*state);
    send_bytes(waiter, SLICE("BZPOPMIN first 0.05\nBZPOPMIN second 0\n"));
    expect(writer, "BZPOPMIN pause 0.001", "*-1");
    expect(writer, "ZADD first 1 a", ":1");
    expect_match(waiter, NULL, "\\*-1|.*\"first\".*");
    expect(writer, "BZPOPMIN pause 0.06", "*-1");
    expect(writer, "ZADD second 2 b", ":1");
    expect_next(waiter, "*[\"second\" \"b\" \"2\"]");
}

static void waiter_that_has_left_takes_nothing_and_runs_nothing(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *gone = blocked_by(*state, writer, "BZPOPMIN k 0\nSET later v\n");
    TestClient *next = blocked_by(*state, writer, "BZPOPMIN k 0\n");
    test_disconnect(gone);
    await_blocked(writer, 1);
    expect(writer, "ZADD k 1 a", ":1");
    expect_next(next, "*[\"k\" \"a\" \"1\"]");
    expect(writer, "DBSIZE", ":0");
}

static void pipeline_waits_behind_a_blocked_command(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *waiter = blocked_by(*state, writer, "BZPOPMIN k 0\nINCR n\nBZPOPMIN k 0\n");
    send_command(waiter, "INCR n");
    expect(writer, "GET n", "$-1");
    expect(writer, "ZADD k 1 a", ":1");
    expect_next(waiter, "*[\"k\" \"a\" \"1\"]");
    expect_next(waiter, ":1");
    expect(writer, "GET n", "\"1\"");
    expect(writer, "ZADD k 2 b", ":1");
    expect_next(waiter, "*[\"k\" \"b\" \"2\"]");
    expect_next(waiter, ":2");
}

static void served_waiter_can_serve_the_next(void **state) {
    TestClient *writer = test_connect(*state);
    TestClient *last = blocked_by(*state, writer, "BZPOPMIN b 0\n");
    blocked_by(*state, writer, "BZPOPMIN a 0\nZADD b 2 y\n");
    expect(writer, "ZADD a 1 x", ":1");
    expect_next(last, "*[\"b\" \"y\" \"2\"]");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(waiters_are_served_in_order_of_arrival),
        SERVER_TEST(waiter_is_served_before_the_writers_next_command),
        SERVER_TEST(waiter_on_several_keys_is_served_once),
        SERVER_TEST(waiter_sees_only_the_end_of_a_transaction),
        SERVER_TEST(waiter_takes_its_first_key_of_those_that_a_transaction_fills),
        SERVER_TEST(pop_inside_a_transaction_does_not_wait),
        SERVER_TEST(every_way_to_make_the_key_serves_its_waiter),
        SERVER_TEST(key_from_another_database_serves_once_it_arrives),
        SERVER_TEST(wrong_type_is_refused_at_once_but_ignored_later),
        SERVER_TEST(waiter_is_refused_if_an_earlier_key_has_become_another_type),
        SERVER_TEST(timeout_is_not_short_and_ends_the_claim),
        SERVER_TEST(timeout_of_one_wait_does_not_end_the_next),
        SERVER_TEST(waiter_that_has_left_takes_nothing_and_runs_nothing),
        SERVER_TEST(pipeline_waits_behind_a_blocked_command),
        SERVER_TEST(served_waiter_can_serve_the_next),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
