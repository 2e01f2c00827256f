/* A circular, doubly linked list whose links live inside the items. It owns nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Both a list's head and an item's place in it. A link on no list points at itself. */
typedef struct Link {
    struct Link *next;
    struct Link *previous;
} Link;

#define CONTAINER_OF(pointer, type, field)                                                         \
    ((type *)(void *)((char *)(pointer)-offsetof(type, field)))

static inline void list_init(Link *link) {
    link->next = link;
    link->previous = link;
}

/* For a head, whether the list has no items. For an item, whether it is on no list. */
static inline bool list_is_empty(const Link *link) {
    return link->next == link;
}

/* Puts `item` just before `place`, which for a head is the end of its list. */
static inline void list_append(Link *place, Link *item) {
    item->next = place;
    item->previous = place->previous;
    place->previous->next = item;
    place->previous = item;
}

/* Harmless for an item that is on no list. */
static inline void list_remove(Link *item) {
    item->previous->next = item->next;
    item->next->previous = item->previous;
    list_init(item);
}

/* Makes `to` a list of all the items of `from`, which is left empty. */
static inline void list_take_all(Link *to, Link *from) {
    list_append(from, to);
    list_remove(from);
}
