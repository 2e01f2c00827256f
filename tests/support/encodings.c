#include "support/encodings.h"

#include <stdlib.h>

const Sample samples[SAMPLES] = {
    {"intset", "intset", "", 60, false},
    {"listpack", "listpack", "m", 60, false},
    {"integer-runs", "hashtable", "", SAMPLE_SIZE_MAX, false},
    {"hashtable", "hashtable", "m", SAMPLE_SIZE_MAX, false},
    {"listpack", "listpack", "m", 60, true},
    {"skiplist", "skiplist", "m", SAMPLE_SIZE_MAX, true},
};

static void change(TestClient *client, const Sample *sample, bool adds, const char *key, int first,
                   int end) {
    Buffer line = {0};
    buffer_printf(&line, "%c%s %s", sample->sorted ? 'Z' : 'S', adds ? "ADD" : "REM", key);
    for (int n = first; n < end; n++) {
        if (adds && sample->sorted) {
            buffer_printf(&line, " %d", n);
        }
        buffer_printf(&line, " %s%d", sample->prefix, n);
    }
    assert_int_equal(ask_integer(client, "%s", line.data), end - first);
    buffer_release(&line);
}

void sample_add(TestClient *client, const Sample *sample, const char *key, int first, int end) {
    change(client, sample, true, key, first, end);
}

void sample_remove(TestClient *client, const Sample *sample, const char *key, int first, int end) {
    change(client, sample, false, key, first, end);
}

void sample_fill(TestClient *client, const Sample *sample, const char *key) {
    ask_integer(client, "DEL %s", key);
    sample_add(client, sample, key, 0, sample->size);
    expect_encoding(client, key, sample->encoding);
}

int sample_number(const Sample *sample, const redisReply *member) {
    assert_int_equal(member->type, REDIS_REPLY_STRING);
    size_t skipped = strlen(sample->prefix);
    assert_true(member->len > skipped);
    assert_memory_equal(member->str, sample->prefix, skipped);
    char *end;
    long number = strtol(member->str + skipped, &end, 10);
    assert_ptr_equal(end, member->str + member->len);
    assert_in_range(number, 0, INT32_MAX);
    return (int)number;
}

void expect_encoding(TestClient *client, const char *key, const char *encoding) {
    const redisReply *reply = ask_reply(client, "OBJECT ENCODING %s", key);
    assert_int_equal(reply->type, REDIS_REPLY_STRING);
    assert_string_equal(reply->str, encoding);
}
