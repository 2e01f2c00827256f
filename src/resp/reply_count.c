/* Reads back what the encoder has written, which is therefore well formed. */
#include "reply_queue.h"

#include <stdlib.h>

/* Steps over one line and any bytes that belong to it. Returns the elements that it announces. */
static size_t skip_element(const char **at, const char *end) {
    char type = **at;
    long long size = strchr("$=*~>%|", type) ? strtoll(*at + 1, NULL, 10) : -1;
    *at = (const char *)memchr(*at, '\n', (size_t)(end - *at)) + 1;
    if (size < 0) {
        return 0;
    }
    if (type == '$' || type == '=') {
        *at += size + 2;
        return 0;
    }
    /* An attribute is followed by the reply that it describes. */
    return (size_t)size * (type == '%' || type == '|' ? 2 : 1) + (type == '|');
}

size_t reply_count_whole(const Reply *reply) {
    Buffer bytes = reply_flatten(reply);
    const char *at = buffer_slice(&bytes).data;
    const char *end = at + bytes.length;
    size_t count = 0;
    for (; at < end; count++) {
        for (size_t left = 1; left > 0 && at < end; left--) {
            left += skip_element(&at, end);
        }
    }
    buffer_release(&bytes);
    return count;
}
