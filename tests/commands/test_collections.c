/* Sets and sorted sets in each encoding, and across the limits between them. Redis 8.8 passes these
 * tests too. */
#include "support/encodings.h"

#include <stdlib.h>

/* Requires the members from `first` up to `end`, once each, in any order. */
static void assert_members(const Sample *sample, const redisReply *reply, int first, int end) {
    bool seen[2 * SAMPLE_SIZE_MAX] = {0};
    assert_int_equal(reply->type, REDIS_REPLY_ARRAY);
    assert_int_equal(reply->elements, end - first);
    for (size_t i = 0; i < reply->elements; i++) {
        int number = sample_number(sample, reply->element[i]);
        assert_in_range(number, first, end - 1);
        assert_false(seen[number]);
        seen[number] = true;
    }
}

/* Requires `count` members in order, from number `first` on by `step`. */
static void assert_run(const Sample *sample, const redisReply *reply, int first, int count,
                       int step) {
    assert_int_equal(reply->type, REDIS_REPLY_ARRAY);
    assert_int_equal(reply->elements, count);
    for (int i = 0; i < count; i++) {
        assert_int_equal(sample_number(sample, reply->element[i]), first + i * step);
    }
}

static void assert_holds(TestClient *client, const Sample *sample, const char *key, int first,
                         int end) {
    if (sample->sorted) {
        assert_run(sample, ask_reply(client, "ZRANGE %s 0 -1", key), first, end - first, 1);
    } else {
        assert_members(sample, ask_reply(client, "SMEMBERS %s", key), first, end);
    }
}

static void set_tells_its_members_from_others(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *set = samples; set < samples + SET_SAMPLES; set++) {
        const char *p = set->prefix;
        sample_fill(client, set, "k");
        assert_int_equal(ask_integer(client, "SCARD k"), set->size);
        assert_int_equal(ask_integer(client, "SADD k %s7 %s7", p, p), 0);
        assert_string_equal(ask(client, "SMISMEMBER k %s0 %s07 %s%d %s%d \"\"", p, p, p,
                                set->size - 1, p, set->size),
                            "*[:1 :0 :1 :0 :0]");
        assert_int_equal(ask_integer(client, "SREM k %s07 %s+7 other", p, p), 0);
        assert_holds(client, set, "k", 0, set->size);
    }
}

static void removals_keep_the_encoding_until_the_last_deletes_the_key(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *sample = samples; sample < samples + SAMPLES; sample++) {
        sample_fill(client, sample, "k");
        sample_remove(client, sample, "k", 0, sample->size - 2);
        assert_holds(client, sample, "k", sample->size - 2, sample->size);
        expect_encoding(client, "k", sample->encoding);
        sample_remove(client, sample, "k", sample->size - 2, sample->size);
        expect(client, "EXISTS k", ":0");
    }
}

static void copy_has_the_encoding_and_shares_nothing(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *sample = samples; sample < samples + SAMPLES; sample++) {
        sample_fill(client, sample, "k");
        expect(client, "COPY k twin REPLACE", ":1");
        sample_remove(client, sample, "k", 0, sample->size);
        expect_encoding(client, "twin", sample->encoding);
        assert_holds(client, sample, "twin", 0, sample->size);
    }
}

static void smove_crosses_every_pair_of_encodings(void **state) {
    TestClient *client = test_connect(*state);
    for (size_t pair = 0; pair < SET_SAMPLES * SET_SAMPLES; pair++) {
        const Sample *from = &samples[pair / SET_SAMPLES];
        const Sample *to = &samples[pair % SET_SAMPLES];
        sample_fill(client, from, "from");
        sample_fill(client, to, "to");
        sample_add(client, from, "from", 9000, 9001);
        assert_int_equal(ask_integer(client, "SMOVE from to %s9000", from->prefix), 1);
        assert_int_equal(ask_integer(client, "SREM to %s9000", from->prefix), 1);
        assert_holds(client, from, "from", 0, from->size);
        assert_holds(client, to, "to", 0, to->size);
    }
}

enum { SHIFT = 20 };

/* Integers that start SHIFT above those of "a", in any encoding: text that comes and goes leaves
 * its encoding behind. */
static void fill_shifted(TestClient *client, const Sample *like, int size) {
    const Sample *integers = &samples[0];
    ask_integer(client, "DEL b");
    sample_add(client, integers, "b", SHIFT, SHIFT + size);
    if (*like->prefix) {
        expect(client, "SADD b text", ":1");
        expect(client, "SREM b text", ":1");
    }
    expect_encoding(client, "b", like->encoding);
}

static void assert_algebra(TestClient *client, const char *verb, int first, int end) {
    assert_members(&samples[0], ask_reply(client, "S%s a b", verb), first, end);
    assert_int_equal(ask_integer(client, "S%sSTORE c a b", verb), end - first);
    assert_holds(client, &samples[0], "c", first, end);
    assert_members(&samples[0], ask_reply(client, "Z%s 2 a b", verb), first, end);
}

static void algebra_crosses_every_pair_of_encodings(void **state) {
    TestClient *client = test_connect(*state);
    for (size_t pair = 0; pair < SET_SAMPLES * SET_SAMPLES; pair++) {
        const Sample *left = &samples[pair / SET_SAMPLES];
        const Sample *right = &samples[pair % SET_SAMPLES];
        fill_shifted(client, left, left->size);
        expect(client, "RENAME b a", "+OK");
        sample_add(client, &samples[0], "a", 0, SHIFT);
        fill_shifted(client, right, right->size);
        int low = SHIFT + (left->size < right->size ? left->size : right->size);
        int high = SHIFT + (left->size < right->size ? right->size : left->size);
        assert_algebra(client, "INTER", SHIFT, low);
        assert_algebra(client, "UNION", 0, high);
        assert_int_equal(ask_integer(client, "SINTERCARD 2 a b"), low - SHIFT);
        assert_int_equal(ask_integer(client, "SDIFFSTORE c b a"), SHIFT + right->size - low);
        assert_holds(client, &samples[0], "c", low, SHIFT + right->size);
    }
}

static void sorted_set_finds_ranks_and_ranges(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *zset = samples + SET_SAMPLES; zset < samples + SAMPLES; zset++) {
        int top = zset->size - 1;
        sample_fill(client, zset, "k");
        expect(client, "ZRANK k m41 WITHSCORE", "*[:41 \"41\"]");
        expect(client, "ZMSCORE k m0 m m59", "*[\"0\" $-1 \"59\"]");
        assert_int_equal(ask_integer(client, "ZREVRANK k m41"), top - 41);
        assert_int_equal(ask_integer(client, "ZCOUNT k (9 +inf"), top - 9);
        assert_run(zset, ask_reply(client, "ZRANGE k 5 -6"), 5, top - 9, 1);
        assert_run(zset, ask_reply(client, "ZREVRANGE k 1 -1"), top - 1, top, -1);
        assert_run(zset, ask_reply(client, "ZRANGE k (50 2 BYSCORE REV LIMIT 4 9"), 45, 9, -1);
        assert_int_equal(ask_integer(client, "ZRANGESTORE part k 10 +inf BYSCORE"), top - 9);
        assert_holds(client, zset, "part", 10, zset->size);
    }
}

static void changed_score_moves_its_member(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *zset = samples + SET_SAMPLES; zset < samples + SAMPLES; zset++) {
        sample_fill(client, zset, "k");
        expect(client, "ZINCRBY k 9000.5 m0", "\"9000.5\"");
        expect(client, "ZADD k LT CH -inf m30 99 m31 2 m10", ":2");
        expect(client, "ZRANGE k 0 3", "*[\"m30\" \"m1\" \"m10\" \"m2\"]");
        expect(client, "ZREVRANK k m0", ":0");
        assert_int_equal(ask_integer(client, "ZCARD k"), zset->size);
    }
}

static void pops_and_range_removals_leave_the_rest_in_order(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *zset = samples + SET_SAMPLES; zset < samples + SAMPLES; zset++) {
        sample_fill(client, zset, "k");
        expect(client, "ZPOPMIN k 2", "*[\"m0\" \"0\" \"m1\" \"1\"]");
        assert_int_equal(ask_integer(client, "ZREMRANGEBYSCORE k (50 +inf"), zset->size - 51);
        expect(client, "ZREMRANGEBYRANK k 0 7", ":8");
        expect(client, "ZREMRANGEBYLEX k - (m20", ":10");
        expect(client, "ZMPOP 1 k MAX", "*[\"k\" *[*[\"m50\" \"50\"]]]");
        assert_holds(client, zset, "k", 20, 50);
        expect(client, "ZMSCORE k m19 m20 m50", "*[$-1 \"20\" $-1]");
    }
}

static void assert_outgrows(TestClient *client, const Sample *sample, int limit, const char *next) {
    ask_integer(client, "DEL k");
    sample_add(client, sample, "k", 0, limit);
    const char *again = sample->sorted ? "ZADD k 0" : "SADD k";
    assert_int_equal(ask_integer(client, "%s %s0", again, sample->prefix), 0);
    expect_encoding(client, "k", sample->encoding);
    sample_add(client, sample, "k", limit, limit + 1);
    expect_encoding(client, "k", next);
    assert_holds(client, sample, "k", 0, limit + 1);
}

static void one_member_past_the_limit_converts(void **state) {
    TestClient *client = test_connect(*state);
    assert_outgrows(client, &samples[0], 512, "hashtable");
    assert_outgrows(client, &samples[1], 128, "hashtable");
    assert_outgrows(client, &samples[SET_SAMPLES], 128, "skiplist");
}

static void limits_follow_their_directives(void **state) {
    TestClient *client = test_connect(*state);
    expect(client, "CONFIG SET set-max-intset-entries 700 set-max-listpack-entries 3", "+OK");
    expect(client, "CONFIG SET zset-max-ziplist-entries 300", "+OK");
    assert_outgrows(client, &samples[0], 700, "hashtable");
    assert_outgrows(client, &samples[1], 3, "hashtable");
    assert_outgrows(client, &samples[SET_SAMPLES], 300, "skiplist");
}

static void one_byte_past_the_limit_converts(void **state) {
    TestClient *client = test_connect(*state);
    for (int length = 64; length <= 65; length++) {
        assert_int_equal(ask_integer(client, "SADD s %0*d", length, 0), 1);
        assert_int_equal(ask_integer(client, "ZADD z 1 %0*d", length, 0), 1);
        expect_encoding(client, "s", length == 64 ? "listpack" : "hashtable");
        expect_encoding(client, "z", length == 64 ? "listpack" : "skiplist");
    }
    assert_int_equal(ask_integer(client, "SISMEMBER s %064d", 0), 1);
    assert_int_equal(ask_integer(client, "ZRANK z %065d", 0), 1);
}

static void text_takes_a_set_of_integers_to_the_encoding_that_fits(void **state) {
    static const int sizes[] = {127, 128, 512, SAMPLE_SIZE_MAX};
    TestClient *client = test_connect(*state);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ask_integer(client, "DEL k");
        sample_add(client, &samples[0], "k", 0, sizes[i]);
        expect(client, "SADD k 1 01", ":1");
        expect_encoding(client, "k", sizes[i] < 128 ? "listpack" : "hashtable");
        expect(client, "SREM k 01", ":1");
        assert_holds(client, &samples[0], "k", 0, sizes[i]);
    }
}

static void sets_of_integers_take_the_widest_ones(void **state) {
    TestClient *client = test_connect(*state);
    for (const Sample *set = samples; set < samples + SET_SAMPLES; set += 2) {
        sample_fill(client, set, "k");
        expect(client, "SADD k 32768 -2147483649 9223372036854775807 -9223372036854775808", ":4");
        expect_encoding(client, "k", set->encoding);
        expect(client, "SREM k 9223372036854775808 -0", ":0");
        expect(client, "SREM k 32768 -2147483649 9223372036854775807 -9223372036854775808", ":4");
        assert_holds(client, set, "k", 0, set->size);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST(set_tells_its_members_from_others),
        SERVER_TEST(removals_keep_the_encoding_until_the_last_deletes_the_key),
        SERVER_TEST(copy_has_the_encoding_and_shares_nothing),
        SERVER_TEST(smove_crosses_every_pair_of_encodings),
        SERVER_TEST(algebra_crosses_every_pair_of_encodings),
        SERVER_TEST(sorted_set_finds_ranks_and_ranges),
        SERVER_TEST(changed_score_moves_its_member),
        SERVER_TEST(pops_and_range_removals_leave_the_rest_in_order),
        SERVER_TEST(one_member_past_the_limit_converts),
        SERVER_TEST(limits_follow_their_directives),
        SERVER_TEST(one_byte_past_the_limit_converts),
        SERVER_TEST(text_takes_a_set_of_integers_to_the_encoding_that_fits),
        SERVER_TEST(sets_of_integers_take_the_widest_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
