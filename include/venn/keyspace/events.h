/* What happens to keys, under the names of Redis's keyspace notifications.
 *
 * The keyspace names what it can tell by itself, such as "del" and "expired". A change to a value
 * is reported as the current *cause*, which the dispatcher takes from the command's row. */
#pragma once

/* Each class is the bit of its letter here, as in notify-keyspace-events. */
#define EVENT_LETTERS "g$lshzxetdanocKEmSTIV"

enum {
    EVENTS_GENERIC = 1 << 0,
    EVENTS_STRING = 1 << 1,
    EVENTS_LIST = 1 << 2,
    EVENTS_SET = 1 << 3,
    EVENTS_HASH = 1 << 4,
    EVENTS_ZSET = 1 << 5,
    EVENTS_EXPIRED = 1 << 6,
    EVENTS_EVICTED = 1 << 7,
    EVENTS_STREAM = 1 << 8,
    EVENTS_USUAL = (1 << 11) - 1, /* the letter A */
    EVENTS_NEW = 1 << 11,
    EVENTS_OVERWRITTEN = 1 << 12,
    EVENTS_TYPE_CHANGED = 1 << 13,
    EVENTS_BY_KEY = 1 << 14, /* these two choose the channels */
    EVENTS_BY_NAME = 1 << 15,
    EVENTS_MISS = 1 << 16,
};

/* All zeros is none. */
typedef struct {
    unsigned kind; /* one class */
    const char *name;
} KeyEvent;
