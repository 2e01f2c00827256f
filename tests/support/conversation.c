#include "support/conversation.h"

#include "support/patience.h"
#include "support/test.h"
#include "support/words.h"

#include <regex.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 0))) static void
send_formatted(TestClient *client, const char *format, va_list arguments) {
    char *line = NULL;
    assert_true(vasprintf(&line, format, arguments) > 0);
    Words words = words_split(line);
    char *frame = NULL;
    int length = redisFormatCommandArgv(&frame, (int)words.count, words.data, words.lengths);
    assert_true(length > 0);
    send_bytes(client, (Slice){frame, (size_t)length});
    redisFreeCommand(frame);
    words_release(&words);
    free(line);
}

#define SEND_VARIADIC(client, format)                                                              \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        send_formatted(client, format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

static const char *read_text(TestClient *client, ElementOrder order) {
    client->text.length = 0;
    notation_read(&client->text, client, order);
    *buffer_reserve(&client->text, 1) = '\0';
    return client->text.data;
}

void send_command(TestClient *client, const char *format, ...) {
    SEND_VARIADIC(client, format);
}

const char *next_reply(TestClient *client) {
    return read_text(client, ORDER_AS_SENT);
}

const char *ask(TestClient *client, const char *format, ...) {
    SEND_VARIADIC(client, format);
    return next_reply(client);
}

long long ask_integer(TestClient *client, const char *format, ...) {
    SEND_VARIADIC(client, format);
    const char *reply = next_reply(client);
    if (reply[0] != ':') {
        fail_msg("%s: want an integer, got %s", format, reply);
    }
    return strtoll(reply + 1, NULL, 10);
}

const redisReply *ask_reply(TestClient *client, const char *format, ...) {
    SEND_VARIADIC(client, format);
    void *reply = NULL;
    if (redisGetReply(client->context, &reply) != REDIS_OK) {
        fail_msg("%s: %s", format, client->context->errstr);
    }
    freeReplyObject(client->reply);
    client->reply = reply;
    return client->reply;
}

long long ask_info(TestClient *client, const char *field) {
    char label[128];
    (void)snprintf(label, sizeof label, "\\r\\n%s:", field);
    const char *found = strstr(ask(client, "INFO"), label);
    if (!found) {
        fail_msg("INFO has no field %s", field);
        return 0;
    }
    return strtoll(found + strlen(label), NULL, 10);
}

static bool matches_whole(const char *text, const char *pattern) {
    regex_t regex;
    regmatch_t span;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED), 0);
    bool found = regexec(&regex, text, 1, &span, 0) == 0;
    regfree(&regex);
    return found && span.rm_so == 0 && text[span.rm_eo] == '\0';
}

static bool reply_fits(TestClient *client, const char *command, ReplyMatch match,
                       const char *expected) {
    if (command) {
        send_command(client, "%s", command);
    }
    const char *actual = read_text(client, match == MATCH_SORTED ? ORDER_SORTED : ORDER_AS_SENT);
    bool is_pattern = match == MATCH_PATTERN || match == MATCH_EVENTUALLY;
    return is_pattern ? matches_whole(actual, expected) : strcmp(actual, expected) == 0;
}

void expect_reply_at(TestClient *client, const char *command, ReplyMatch match,
                     const char *expected, const char *file, int line) {
    Patience patience = patience_start();
    do {
        if (reply_fits(client, command, match, expected)) {
            return;
        }
    } while (match == MATCH_EVENTUALLY && patience_wait(patience));
    print_error("%.200s\n    want %.300s\n    got  %.300s\n", command ? command : "the next reply",
                expected, client->text.data);
    _fail(file, line);
}
