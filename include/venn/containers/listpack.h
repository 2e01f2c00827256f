/* A short sequence of members, each with a score or all without, in one allocation. A position
 * is a byte offset: 0 is the first entry's. Calls that take `Listpack **` may move the list, and
 * take no member that points into it. */
#pragma once

#include "venn/base/number.h"
#include "venn/base/slice.h"

typedef struct Listpack Listpack;

typedef struct {
    Slice member;    /* with a score, or as a pair's value, read it with listpack_member */
    int64_t integer; /* stands for a member whose `data` is NULL */
    double score;    /* 0 in a list without scores; -0 is stored as 0 */
    size_t next;     /* the position after this entry */
} ListpackEntry;

/* Points into the list or into `digits`. */
static inline Slice listpack_member(const ListpackEntry *entry, char digits[NUMBER_INTEGER_MAX]) {
    return entry->member.data ? entry->member
                              : (Slice){digits, number_format_integer(entry->integer, digits)};
}

Listpack *listpack_new(bool scored);
Listpack *listpack_copy(const Listpack *list);
void listpack_free(Listpack *list);

size_t listpack_count(const Listpack *list);
/* The position after the last entry. */
size_t listpack_end(const Listpack *list);
/* Whether `count` more members of `bytes` in all keep the list below its limit of 1 GiB. `list`
 * may be NULL, for one that is yet to be made. */
bool listpack_has_room(const Listpack *list, size_t count, size_t bytes);

ListpackEntry listpack_at(const Listpack *list, size_t position);
/* The position `count` entries further on. */
size_t listpack_skip(const Listpack *list, size_t position, size_t count);
/* The member's position, or listpack_end. `index` may be NULL. */
size_t listpack_find(const Listpack *list, Slice member, size_t *index);
/* The same among every second entry, from the first, of a list without scores. */
size_t listpack_find_key(const Listpack *list, Slice member);
/* In a list in order of score, then member: the position after the entries that lie below these
 * two, or also at them when `inclusive`. `index` gets their number. */
size_t listpack_seek(const Listpack *list, double score, Slice member, bool inclusive,
                     size_t *index);

void listpack_insert(Listpack **list, size_t position, Slice member, double score);
/* In a list of keys and values by turns: replaces the value of the key at `position`, or at the end
 * adds both. */
void listpack_put_pair(Listpack **list, size_t position, Slice key, Slice value);
void listpack_remove(Listpack **list, size_t position, size_t count);

bool listpack_is_sound(const Listpack *list);
