/* A connection to the server under test, and the bytes that cross it. Bytes are read through
 * hiredis's own buffer, so these calls mix freely with those of conversation.h. */
#pragma once

#include "venn/base/buffer.h"
#include "venn/base/list.h"

#include <hiredis/hiredis.h>

typedef struct {
    redisContext *context;
    redisReply *reply; /* the last result of ask_reply */
    Buffer text;       /* the last reply that was rendered */
    Link link;
} TestClient;

/* NULL if nothing listens on that loopback port. Tests call test_connect. */
TestClient *test_try_connect(int port);
/* Closes the connection and frees the client. */
void test_disconnect(TestClient *client);

void send_bytes(TestClient *client, Slice bytes);
/* Tells the server that nothing more will be sent, and stays open for its replies. */
void half_close(TestClient *client);

/* These wait for their bytes, which are valid until the client next reads. A result that is short,
 * or a line without its CRLF, means that the connection ended. */
Slice receive_bytes(TestClient *client, size_t length);
Slice receive_line(TestClient *client);
/* Whether the server closed the connection, as opposed to sending more or staying silent. */
bool receive_end(TestClient *client);

/* Requires that exactly these bytes come next. */
#define expect_bytes(client, bytes) expect_bytes_at(client, bytes, __FILE__, __LINE__)
/* Requires that the server closes the connection and sends nothing more. */
#define expect_closed(client) assert_true(receive_end(client))

void expect_bytes_at(TestClient *client, Slice expected, const char *file, int line);
