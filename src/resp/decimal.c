#include "venn/resp/decimal.h"

#include "reply_queue.h"
#include "venn/base/number.h"

void reply_long_double(Reply *reply, long double value) {
    char room[NUMBER_LONG_DOUBLE_MAX];
    Slice text = {room, number_format_long_double(value, room)};
    if (reply->protocol == 2) {
        reply_bulk(reply, text);
        return;
    }
    reply_append(reply, SLICE(","));
    reply_append(reply, text);
    reply_append(reply, SLICE("\r\n"));
}
