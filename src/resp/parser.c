#include "parser.h"

enum { UNFINISHED_LINE_MAX = 64 * 1024 };

bool parser_fail(Parser *parser, Slice reason) {
    RequestBatch *batch = parser->batch;
    Slice prefix = SLICE("ERR Protocol error: ");
    slice_copy_to(batch->error, prefix);
    slice_copy_to(batch->error + prefix.length, reason);
    batch->error_length = prefix.length + reason.length;
    batch->error[batch->error_length] = '\0';
    return false;
}

bool parser_await_line(Parser *parser, Slice reason_if_too_long) {
    if (parser_left(parser) > UNFINISHED_LINE_MAX) {
        parser_fail(parser, reason_if_too_long);
    }
    return false;
}

const char *parser_find(Parser *parser, char terminator, bool stops_at_nul) {
    const char *from = parser->searched > parser->at ? parser->searched : parser->at;
    const char *found = memchr(from, terminator, (size_t)(parser->end - from));
    const char *stop = found ? found : parser->end;
    const char *nul = stops_at_nul ? memchr(from, '\0', (size_t)(stop - from)) : NULL;
    parser->searched = nul ? nul : stop;
    return nul ? NULL : found;
}
