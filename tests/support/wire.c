#include "support/wire.h"

#include "support/notation.h"
#include "support/patience.h"
#include "support/test.h"
#include "venn/base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>

enum { EXCERPT_LENGTH = 100 };

TestClient *test_try_connect(int port) {
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    redisContext *context = redisConnectWithTimeout("127.0.0.1", port, patience);
    if (!context || context->err) {
        redisFree(context);
        return NULL;
    }
    assert_int_equal(redisSetTimeout(context, patience), REDIS_OK);
    /* A server started later would otherwise inherit this connection and hold it open. */
    assert_int_equal(fcntl(context->fd, F_SETFD, FD_CLOEXEC), 0);
    TestClient *client = mem_zalloc(sizeof *client);
    client->context = context;
    list_init(&client->link);
    return client;
}

void test_disconnect(TestClient *client) {
    list_remove(&client->link);
    redisFree(client->context);
    freeReplyObject(client->reply);
    buffer_release(&client->text);
    mem_free(client);
}

void send_bytes(TestClient *client, Slice bytes) {
    for (size_t done = 0; done < bytes.length;) {
        ssize_t sent = send(client->context->fd, bytes.data + done, bytes.length - done, 0);
        assert_return_code(sent, errno);
        done += (size_t)sent;
    }
}

void half_close(TestClient *client) {
    assert_return_code(shutdown(client->context->fd, SHUT_WR), errno);
}

static Slice unread(const TestClient *client) {
    const redisReader *reader = client->context->reader;
    return (Slice){reader->buf + reader->pos, reader->len - reader->pos};
}

static bool read_more(TestClient *client) {
    return redisBufferRead(client->context) == REDIS_OK;
}

static Slice take(TestClient *client, size_t length) {
    Slice bytes = unread(client);
    bytes.length = length < bytes.length ? length : bytes.length;
    client->context->reader->pos += bytes.length;
    return bytes;
}

Slice receive_bytes(TestClient *client, size_t length) {
    while (unread(client).length < length && read_more(client)) {
    }
    return take(client, length);
}

Slice receive_line(TestClient *client) {
    do {
        Slice bytes = unread(client);
        const char *end = memchr(bytes.data, '\n', bytes.length);
        if (end) {
            return take(client, (size_t)(end + 1 - bytes.data));
        }
    } while (read_more(client));
    return take(client, SIZE_MAX);
}

/* A server that closes with requests still unread resets the connection instead. */
bool receive_end(TestClient *client) {
    if (unread(client).length > 0) {
        return false;
    }
    char byte;
    ssize_t received = recv(client->context->fd, &byte, 1, MSG_PEEK);
    return received == 0 || (received < 0 && errno == ECONNRESET);
}

static void print_excerpt(const char *label, Slice bytes, size_t start) {
    size_t rest = bytes.length - start;
    Buffer text = {0};
    notation_quote(&text,
                   (Slice){bytes.data + start, rest < EXCERPT_LENGTH ? rest : EXCERPT_LENGTH});
    print_error("%s, from byte %zu: %.*s\n", label, start, (int)text.length, text.data);
    buffer_release(&text);
}

static bool has_byte_at(TestClient *client, size_t index) {
    while (unread(client).length <= index && read_more(client)) {
    }
    return unread(client).length > index;
}

/* Compares while reading, so that a reply that is wrong and short fails without a wait. */
void expect_bytes_at(TestClient *client, Slice expected, const char *file, int line) {
    for (size_t i = 0; i < expected.length; i++) {
        if (!has_byte_at(client, i) || unread(client).data[i] != expected.data[i]) {
            size_t start = i - i % (EXCERPT_LENGTH / 2);
            print_excerpt("want", expected, start);
            print_excerpt("got ", unread(client), start);
            _fail(file, line);
        }
    }
    take(client, expected.length);
}
