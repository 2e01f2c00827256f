/* Replies as one line of text, in the notation of the case files, which keeps every wire type:
 *
 *     +OK   -ERR why   :3   ,1.5   "bulk"   $-1   *-1   _   *["a" :1]   ~["a"]   %["key" "value"]
 *
 * hiredis 0.14 cannot do this: it has no RESP3, and takes $-1 and *-1 for the same thing. */
#pragma once

#include "support/wire.h"

typedef enum { ORDER_AS_SENT, ORDER_SORTED } ElementOrder;

/* Reads one reply and appends its text, or `closed` if the server hung up. `order` applies to the
 * outermost aggregate only. */
void notation_read(Buffer *text, TestClient *client, ElementOrder order);

/* Appends `bytes` as a JSON string, each byte taken for a Latin-1 character. */
void notation_quote(Buffer *text, Slice bytes);
