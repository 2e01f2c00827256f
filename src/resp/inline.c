/* Requests as a person types them: words on a line. */
#include "parser.h"

#include "venn/base/words.h"

static bool inline_split(Parser *parser, Slice line) {
    Buffer *unquoted = &parser->batch->unquoted;
    if (unquoted->capacity - unquoted->length < line.length) {
        buffer_reserve(unquoted, line.length);
        parser->moved |= parser->batch->count > 0;
    }

    Slice word;
    WordStatus status;
    while ((status = words_next(&line, unquoted, &word)) == WORD_FOUND) {
        *parser_reserve(parser, 1) = word;
        parser->slices_used++;
    }
    return status == WORD_NONE || parser_fail(parser, SLICE("unbalanced quotes in request"));
}

bool inline_read(Parser *parser) {
    const char *newline = parser_find(parser, '\n', true);
    if (!newline) {
        return parser_await_line(parser, SLICE("too big inline request"));
    }
    /* A CR before the newline is white space like any other. */
    if (!inline_split(parser, (Slice){parser->at, (size_t)(newline - parser->at)})) {
        return false;
    }
    parser->at = newline + 1;
    return true;
}
