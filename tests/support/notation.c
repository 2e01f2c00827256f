#include "support/notation.h"

#include "support/test.h"
#include "venn/base/mem.h"

#include <stdlib.h>

void notation_quote(Buffer *text, Slice bytes) {
    static const char special[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    buffer_append(text, SLICE("\""));
    for (size_t i = 0; i < bytes.length; i++) {
        unsigned char byte = (unsigned char)bytes.data[i];
        const char *found = memchr(special, byte, sizeof special - 1);
        if (found) {
            buffer_printf(text, "\\%c", letters[found - special]);
        } else if (byte < ' ' || byte > '~') {
            buffer_printf(text, "\\u%04x", byte);
        } else {
            buffer_append(text, (Slice){bytes.data + i, 1});
        }
    }
    buffer_append(text, SLICE("\""));
}

static int compare_texts(const void *a, const void *b) {
    return slice_compare(buffer_slice(a), buffer_slice(b));
}

static void read_elements(Buffer *text, TestClient *client, size_t count, ElementOrder order) {
    Buffer *elements = mem_zalloc(count * sizeof *elements);
    for (size_t i = 0; i < count; i++) {
        notation_read(&elements[i], client, ORDER_AS_SENT);
    }
    if (order == ORDER_SORTED) {
        qsort(elements, count, sizeof *elements, compare_texts);
    }
    buffer_append(text, SLICE("["));
    for (size_t i = 0; i < count; i++) {
        buffer_append(text, i ? SLICE(" ") : SLICE(""));
        buffer_append(text, buffer_slice(&elements[i]));
        buffer_release(&elements[i]);
    }
    buffer_append(text, SLICE("]"));
    mem_free(elements);
}

static void read_blob(Buffer *text, TestClient *client, size_t length) {
    notation_quote(text, receive_bytes(client, length));
    expect_bytes(client, SLICE("\r\n"));
}

void notation_read(Buffer *text, TestClient *client, ElementOrder order) {
    Slice line = receive_line(client);
    if (line.length == 0) {
        assert_true(receive_end(client));
        buffer_append(text, SLICE("closed"));
        return;
    }
    assert_true(line.length > 2);
    assert_memory_equal(line.data + line.length - 2, "\r\n", 2);
    char kind = line.data[0];
    if (!strchr("$=!*~>%", kind) || line.data[1] == '-') {
        buffer_append(text, (Slice){line.data, line.length - 2});
        return;
    }
    size_t size = strtoul(line.data + 1, NULL, 10);
    buffer_append(text, (Slice){&kind, kind == '$' ? 0 : 1});
    if (strchr("$=!", kind)) {
        read_blob(text, client, size);
    } else {
        read_elements(text, client, kind == '%' ? 2 * size : size, order);
    }
}
