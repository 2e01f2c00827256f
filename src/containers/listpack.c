/* An entry is a length byte, in a scored list a width byte, the member, and the score. Both sizes
 * come first, so stepping over an entry takes one load. A member of 255 bytes or more has 255 for
 * its length byte, and its true length in four bytes before it. A score that is a whole number
 * takes as few bytes as hold it, up to six; any other takes eight. */
#include "venn/containers/listpack.h"

#include "venn/base/mem.h"

enum {
    LONG_MEMBER = 255,
    WHOLE_WIDTH_MAX = 6,
    ENTRY_OVERHEAD_MAX = 2 + 4 + 8,
    BYTES_MAX = 1 << 30
};

struct Listpack {
    uint32_t end;
    uint32_t count : 31;
    uint32_t scored : 1;
    unsigned char bytes[];
};

/* A score is read as the eight bytes that end with it, which the header makes safe. */
_Static_assert(sizeof(Listpack) >= sizeof(uint64_t), "eight bytes precede every score's end");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "scores are stored low byte first");

Listpack *listpack_new(bool scored) {
    Listpack *list = mem_alloc(sizeof(Listpack));
    *list = (Listpack){.scored = scored};
    return list;
}

Listpack *listpack_copy(const Listpack *list) {
    size_t size = sizeof(Listpack) + list->end;
    return memcpy(mem_alloc(size), list, size);
}

void listpack_free(Listpack *list) {
    mem_free(list);
}

size_t listpack_count(const Listpack *list) {
    return list->count;
}

size_t listpack_end(const Listpack *list) {
    return list->end;
}

bool listpack_has_room(const Listpack *list, size_t count, size_t bytes) {
    return (list ? list->end : 0) + bytes + count * ENTRY_OVERHEAD_MAX < BYTES_MAX;
}

/* Everything but the score. `scored` is passed so that loops can be compiled for each kind. */
static inline ListpackEntry frame_at(const Listpack *list, size_t position, bool scored) {
    const unsigned char *at = list->bytes + position;
    size_t length = at[0];
    size_t width = scored ? at[1] : 0;
    size_t head = scored ? 2 : 1;
    if (__builtin_expect(length == LONG_MEMBER, 0)) {
        length = bytes_load32(at + head);
        head += sizeof(uint32_t);
    }
    return (ListpackEntry){.member = {(const char *)at + head, length},
                           .next = position + head + length + width};
}

ListpackEntry listpack_at(const Listpack *list, size_t position) {
    ListpackEntry entry = frame_at(list, position, list->scored);
    if (list->scored) {
        unsigned width = list->bytes[position + 1];
        uint64_t bits = bytes_load64((const char *)list + sizeof(Listpack) + entry.next - 8);
        if (width <= WHOLE_WIDTH_MAX) {
            entry.score = (double)((int64_t)bits >> (64 - 8 * width));
        } else {
            memcpy(&entry.score, &bits, sizeof bits);
        }
    }
    return entry;
}

size_t listpack_skip(const Listpack *list, size_t position, size_t count) {
    for (; count > 0; count--) {
        position = frame_at(list, position, list->scored).next;
    }
    return position;
}

static inline size_t find(const Listpack *list, Slice member, size_t *index, bool scored,
                          bool paired) {
    size_t position = 0;
    for (*index = 0; position < list->end; ++*index) {
        ListpackEntry entry = frame_at(list, position, scored);
        /* Members tend to differ at the end, and one combined test is well predicted. The byte
         * before an empty member is its length or width, which is safe to read. */
        bool alike = entry.member.length == member.length;
        alike &= member.length == 0 || entry.member.data[(ptrdiff_t)entry.member.length - 1] ==
                                           member.data[member.length - 1];
        if (alike && slice_equals(entry.member, member)) {
            break;
        }
        position = paired ? frame_at(list, entry.next, scored).next : entry.next;
    }
    return position;
}

size_t listpack_find_key(const Listpack *list, Slice member) {
    size_t passed;
    return find(list, member, &passed, false, true);
}

size_t listpack_find(const Listpack *list, Slice member, size_t *index) {
    size_t passed;
    size_t position = list->scored ? find(list, member, &passed, true, false)
                                   : find(list, member, &passed, false, false);
    if (index) {
        *index = passed;
    }
    return position;
}

/* Returns the width. */
static size_t encode_score(double score, uint64_t *bits) {
    const double limit = (double)(INT64_C(1) << (8 * WHOLE_WIDTH_MAX - 1));
    if (score > -limit && score < limit && (double)(int64_t)score == score) {
        *bits = (uint64_t)(int64_t)score;
        return (size_t)(64 - __builtin_clrsbll((int64_t)score) + 7) / 8;
    }
    *bits = bytes_load64(&score);
    return sizeof score;
}

/* Replaces `old_size` bytes at `position` by room for `new_size`. */
static unsigned char *splice(Listpack **list, size_t position, size_t old_size, size_t new_size) {
    size_t tail = (*list)->end - position - old_size;
    size_t size = sizeof(Listpack) + position + new_size + tail;
    size_t capacity = mem_size(*list);
    if (size > capacity) {
        *list = mem_realloc(*list, size);
    }
    memmove((*list)->bytes + position + new_size, (*list)->bytes + position + old_size, tail);
    (*list)->end = (uint32_t)(size - sizeof(Listpack));
    if (size < capacity - capacity / 3) {
        *list = mem_realloc(*list, size);
    }
    return (*list)->bytes + position;
}

static void write_entry(Listpack **list, size_t position, size_t old_size, Slice member,
                        double score) {
    bool scored = (*list)->scored;
    bool is_long = member.length >= LONG_MEMBER;
    uint64_t bits = 0;
    size_t width = scored ? encode_score(score, &bits) : 0;
    size_t head = (scored ? 2U : 1U) + (is_long ? sizeof(uint32_t) : 0);

    unsigned char *at = splice(list, position, old_size, head + member.length + width);
    at[0] = is_long ? LONG_MEMBER : (unsigned char)member.length;
    if (scored) {
        at[1] = (unsigned char)width;
    }
    if (is_long) {
        uint32_t length = (uint32_t)member.length;
        memcpy(at + head - sizeof length, &length, sizeof length);
    }
    slice_copy_to(at + head, member);
    for (size_t i = 0; i < width; i++) {
        at[head + member.length + i] = (unsigned char)(bits >> (8 * i));
    }
}

void listpack_insert(Listpack **list, size_t position, Slice member, double score) {
    write_entry(list, position, 0, member, score);
    (*list)->count++;
}

void listpack_replace(Listpack **list, size_t position, Slice member) {
    write_entry(list, position, listpack_skip(*list, position, 1) - position, member, 0);
}

void listpack_remove(Listpack **list, size_t position, size_t count) {
    splice(list, position, listpack_skip(*list, position, count) - position, 0);
    (*list)->count = ((*list)->count - (uint32_t)count) & INT32_MAX;
}

bool listpack_is_sound(const Listpack *list) {
    size_t count = 0;
    size_t position = 0;
    for (; position < list->end; count++) {
        position = listpack_skip(list, position, 1);
    }
    return position == list->end && count == list->count &&
           sizeof(Listpack) + list->end <= mem_size(list);
}
