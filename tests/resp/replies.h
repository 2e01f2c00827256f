#pragma once

#include "base/slices.h"
#include "venn/base/buffer.h"
#include "venn/resp/reply.h"

/* Consumes everything in `reply`, and checks that it was `expected`. */
static inline void assert_reply_drains(Reply *reply, Slice expected) {
    assert_int_equal(reply_pending(reply), expected.length);
    Buffer sent = {0};
    Slice part;
    while (reply_peek(reply, &part, 1, SIZE_MAX) == 1) {
        buffer_append(&sent, part);
        reply_consume(reply, part.length);
    }
    assert_slice_equal(buffer_slice(&sent), expected);
    assert_int_equal(reply_memory(reply), 0);
    buffer_release(&sent);
}

static inline void buffer_append_bulk(Buffer *buffer, Slice bytes) {
    buffer_printf(buffer, "$%zu\r\n", bytes.length);
    buffer_append(buffer, bytes);
    buffer_append(buffer, SLICE("\r\n"));
}
