/* Commands and their replies. A command is a line that words.h splits, and a reply is text in the
 * notation of notation.h, in either protocol. What these return is the client's, and is valid until
 * its next reply. */
#pragma once

#include "support/notation.h"
#include "support/wire.h"

#define PRINTF_LIKE __attribute__((format(printf, 2, 3)))

/* Sends a command and returns its reply. */
const char *ask(TestClient *client, const char *format, ...) PRINTF_LIKE;
/* Requires that the reply is an integer. */
long long ask_integer(TestClient *client, const char *format, ...) PRINTF_LIKE;
/* The reply as hiredis parses it, for a test that walks its elements. RESP2 only. */
const redisReply *ask_reply(TestClient *client, const char *format, ...) PRINTF_LIKE;
/* The number after `field:` in INFO. */
long long ask_info(TestClient *client, const char *field);

/* The two halves of `ask`, for pipelines and for commands that block. */
void send_command(TestClient *client, const char *format, ...) PRINTF_LIKE;
const char *next_reply(TestClient *client);

/* Requires exactly this reply. */
#define expect(client, command, reply) EXPECT_(client, command, MATCH_EXACT, reply)
/* Likewise, once the reply's elements are sorted as text. List the expected ones in that order. */
#define expect_any_order(client, command, reply) EXPECT_(client, command, MATCH_SORTED, reply)
/* Requires that the whole reply matches a POSIX extended regular expression. */
#define expect_match(client, command, pattern) EXPECT_(client, command, MATCH_PATTERN, pattern)
/* Repeats the command until its reply matches, which is how to wait for another client's effect. */
#define await_match(client, command, pattern) EXPECT_(client, command, MATCH_EVENTUALLY, pattern)
/* Requires exactly this reply to a command that was sent earlier. */
#define expect_next(client, reply) EXPECT_(client, NULL, MATCH_EXACT, reply)

typedef enum { MATCH_EXACT, MATCH_SORTED, MATCH_PATTERN, MATCH_EVENTUALLY } ReplyMatch;

#define EXPECT_(client, command, match, expected)                                                  \
    expect_reply_at(client, command, match, expected, __FILE__, __LINE__)
void expect_reply_at(TestClient *client, const char *command, ReplyMatch match,
                     const char *expected, const char *file, int line);
