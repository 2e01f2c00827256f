/* used_memory comes back, however the members go. */
#include "support/encodings.h"
#include "support/patience.h"

enum { MEMBERS = 60000, PER_COMMAND = 2000, SLACK_BYTES = 4096 };

static void await_memory_within(TestClient *client, long long limit, const char *after) {
    long long used;
    for (Patience patience = patience_start(); (used = ask_info(client, "used_memory")) > limit;) {
        if (!patience_wait(patience)) {
            fail_msg("after %s, %lld bytes are used, and %lld were expected", after, used, limit);
        }
    }
}

/* What the server uses once its buffers and tables have been needed. On a slow build, the slow log
 * would go on growing. */
static long long settled_memory(TestClient *client) {
    expect(client, "CONFIG SET slowlog-log-slower-than -1", "+OK");
    sample_add(client, &samples[SAMPLES - 1], "k", 0, PER_COMMAND);
    expect(client, "ZUNIONSTORE k 2 k other", ":2000");
    expect(client, "DEL k", ":1");
    await_match(client, "INFO memory", ".*lazyfree_pending_objects:0.*");
    return ask_info(client, "used_memory");
}

/* Returns the bytes that the key takes. */
static long long fill(TestClient *client, const Sample *sample, long long empty) {
    for (int first = 0; first < MEMBERS; first += PER_COMMAND) {
        sample_add(client, sample, "k", first, first + PER_COMMAND);
    }
    long long taken = ask_info(client, "used_memory") - empty;
    assert_true(taken > SLACK_BYTES);
    return taken;
}

static void assert_returns(TestServer *server, const Sample *sample, const char *const *commands) {
    TestClient *client = test_connect(server);
    long long empty = settled_memory(client);
    for (; *commands; commands++) {
        fill(client, sample, empty);
        assert_int_not_equal(ask_reply(client, "%s", *commands)->type, REDIS_REPLY_ERROR);
        await_memory_within(client, empty + SLACK_BYTES, *commands);
        ask_integer(client, "DEL k");
    }
}

static void set_gives_its_memory_back(void **state) {
    static const char *const commands[] = {
        "DEL k",        "SET k v",      "PEXPIRE k 1",      "FLUSHALL",
        "SPOP k 60000", "SPOP k 59999", "SDIFFSTORE k k k", NULL,
    };
    assert_returns(*state, &samples[2], commands);
    assert_returns(*state, &samples[3], commands);
}

static void sorted_set_gives_its_memory_back(void **state) {
    static const char *const commands[] = {
        "UNLINK k", "ZPOPMIN k 60000", "ZREMRANGEBYRANK k 0 -1", "ZRANGESTORE k k 0 0", NULL,
    };
    assert_returns(*state, &samples[SAMPLES - 1], commands);
}

static void key_that_loses_most_members_gives_most_memory_back(void **state) {
    static const size_t layouts[] = {3, SAMPLES - 1};
    TestClient *client = test_connect(*state);
    long long empty = settled_memory(client);
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        long long taken = fill(client, &samples[layouts[i]], empty);
        for (int first = 0; first < MEMBERS; first += PER_COMMAND) {
            sample_remove(client, &samples[layouts[i]], "k", first + 20, first + PER_COMMAND);
        }
        await_memory_within(client, empty + taken / 8, samples[layouts[i]].layout);
        expect(client, "DEL k", ":1");
        await_memory_within(client, empty + SLACK_BYTES, "DEL");
    }
}

static void range_removal_gives_most_memory_back(void **state) {
    TestClient *client = test_connect(*state);
    long long empty = settled_memory(client);
    long long taken = fill(client, &samples[SAMPLES - 1], empty);
    expect(client, "ZREMRANGEBYRANK k 300 -301", ":59400");
    await_memory_within(client, empty + taken / 8, "ZREMRANGEBYRANK");
}

static void reply_that_nobody_reads_is_freed_with_its_client(void **state) {
    TestClient *client = test_connect(*state);
    expect(client, "SADD urn a-member-of-some-length", ":1");
    long long before = settled_memory(client);
    TestClient *reader = test_connect(*state);
    send_command(reader, "SRANDMEMBER urn -1000000");
    expect_bytes(reader, SLICE("*1000000\r\n"));
    test_disconnect(reader);
    await_memory_within(client, before + SLACK_BYTES, "the disconnect");
}

static void few_long_members_take_little_more_than_their_bytes(void **state) {
    TestClient *client = test_connect(*state);
    ask(client, "SADD s %080d %080d", 1, 2);
    expect(client, "OBJECT ENCODING s", "\"hashtable\"");
    assert_in_range(ask_integer(client, "MEMORY USAGE s"), 160, 260);
    for (int i = 3; i <= 40; i++) {
        assert_int_equal(ask_integer(client, "SADD s %080d", i), 1);
    }
    expect_match(client, "DEBUG OBJECT s", ".*layout:hashtable");
    expect(client, "SCARD s", ":40");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(set_gives_its_memory_back),
        SERVER_TEST(sorted_set_gives_its_memory_back),
        SERVER_TEST(key_that_loses_most_members_gives_most_memory_back),
        SERVER_TEST(range_removal_gives_most_memory_back),
        SERVER_TEST(reply_that_nobody_reads_is_freed_with_its_client),
        SERVER_TEST_WITH(few_long_members_take_little_more_than_their_bytes,
                         "--enable-debug-command yes"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
