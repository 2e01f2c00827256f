/* An entry is a length byte, in a scored list a width byte, the member, and the score. Both sizes
 * come first, so stepping over an entry takes one load. A member of 247 bytes or more has 247 for
 * its length byte, and its true length in four bytes before it. A score that is a whole number
 * takes as few bytes as hold it, up to six; any other takes eight.
 *
 * In a scored list, members are often ids. One that spells an integer is kept as that, in as few
 * bytes as hold it, after a single byte for both widths: 1, three bits for the member's less one,
 * and four for the score's. So there a member is long from 127 bytes. A negative integer stays
 * text. The values of pairs are often counters, and are kept likewise, after 247 plus their width.
 */
#include "venn/containers/listpack.h"

#include "venn/base/mem.h"

enum {
    LONG_MEMBER = 255 - sizeof(int64_t),
    LONG_SCORED_MEMBER = 127,
    INTEGER_MARK = 128,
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

/* A number is read as the eight bytes that end with it, which the header makes safe. */
_Static_assert(sizeof(Listpack) >= sizeof(uint64_t), "eight bytes precede every number's end");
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

static inline size_t integer_width(unsigned mark) {
    return (mark >> 4) - INTEGER_MARK / 16 + 1;
}

static inline size_t score_width(const unsigned char *entry) {
    return entry[0] >= INTEGER_MARK ? entry[0] & 15 : entry[1];
}

/* The eight bytes before a position. */
static inline uint64_t bits_before(const Listpack *list, size_t position) {
    return bytes_load64((const char *)list + sizeof(Listpack) + position - 8);
}

static inline int64_t integer_before(const Listpack *list, size_t position, size_t width) {
    return (int64_t)(bits_before(list, position) >> (64 - 8 * width));
}

/* Everything but the score. `scored` is passed so that loops can be compiled for each kind. */
static inline ListpackEntry frame_at(const Listpack *list, size_t position, bool scored) {
    const unsigned char *at = list->bytes + position;
    size_t length = at[0];
    size_t head = scored ? 2 : 1;
    if (length >= (scored ? LONG_SCORED_MEMBER : LONG_MEMBER)) {
        if (scored && length >= INTEGER_MARK) {
            size_t width = integer_width(at[0]);
            size_t end = position + 1 + width;
            return (ListpackEntry){.integer = integer_before(list, end, width),
                                   .next = end + score_width(at)};
        }
        if (length > LONG_MEMBER) {
            size_t end = position + 1 + length - LONG_MEMBER;
            return (ListpackEntry){.integer = integer_before(list, end, length - LONG_MEMBER),
                                   .next = end};
        }
        length = bytes_load32(at + head);
        head += sizeof(uint32_t);
    }
    return (ListpackEntry){.member = {(const char *)at + head, length},
                           .next = position + head + length + (scored ? at[1] : 0)};
}

ListpackEntry listpack_at(const Listpack *list, size_t position) {
    if (!list->scored) {
        return frame_at(list, position, false);
    }
    ListpackEntry entry = frame_at(list, position, true);
    size_t width = score_width(list->bytes + position);
    uint64_t bits = bits_before(list, entry.next);
    if (width <= WHOLE_WIDTH_MAX) {
        entry.score = (double)((int64_t)bits >> (64 - 8 * width));
    } else {
        memcpy(&entry.score, &bits, sizeof bits);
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
        if (!scored || list->bytes[position] < INTEGER_MARK) {
            bool alike = entry.member.length == member.length;
            alike &= member.length == 0 || entry.member.data[(ptrdiff_t)entry.member.length - 1] ==
                                               member.data[member.length - 1];
            if (alike && slice_equals(entry.member, member)) {
                break;
            }
        }
        position = paired ? frame_at(list, entry.next, scored).next : entry.next;
    }
    return position;
}

size_t listpack_find_key(const Listpack *list, Slice member) {
    size_t passed;
    return find(list, member, &passed, false, true);
}

static bool is_kept_as_integer(Slice member, int64_t *integer) {
    return number_parse_integer(member, integer) && *integer >= 0;
}

static size_t find_scored(const Listpack *list, Slice member, size_t *index) {
    int64_t integer;
    if (!is_kept_as_integer(member, &integer)) {
        return find(list, member, index, true, false);
    }
    size_t position = 0;
    for (*index = 0; position < list->end; ++*index) {
        ListpackEntry entry = frame_at(list, position, true);
        if (!entry.member.data && entry.integer == integer) {
            break;
        }
        position = entry.next;
    }
    return position;
}

size_t listpack_find(const Listpack *list, Slice member, size_t *index) {
    size_t passed;
    size_t position = list->scored ? find_scored(list, member, &passed)
                                   : find(list, member, &passed, false, false);
    if (index) {
        *index = passed;
    }
    return position;
}

/* The text of an integer is needed only for a tie. */
size_t listpack_seek(const Listpack *list, double score, Slice member, bool inclusive,
                     size_t *index) {
    size_t position = 0;
    for (*index = 0; position < list->end; ++*index) {
        ListpackEntry entry = listpack_at(list, position);
        char digits[NUMBER_INTEGER_MAX];
        if (entry.score >= score &&
            (entry.score > score ||
             slice_compare(listpack_member(&entry, digits), member) >= (int)inclusive)) {
            break;
        }
        position = entry.next;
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

static void put_bytes(unsigned char *at, uint64_t bits, size_t width) {
    for (size_t i = 0; i < width; i++) {
        at[i] = (unsigned char)(bits >> (8 * i));
    }
}

static size_t width_of(int64_t integer) {
    return (size_t)(64 - __builtin_clzll((uint64_t)integer | 1) + 7) / 8;
}

static void write_entry(Listpack **list, size_t position, size_t old_size, Slice member,
                        double score) {
    bool scored = (*list)->scored;
    uint64_t bits = 0;
    size_t width = scored ? encode_score(score, &bits) : 0;
    int64_t integer;
    if (scored && is_kept_as_integer(member, &integer)) {
        size_t length = width_of(integer);
        unsigned char *at = splice(list, position, old_size, 1 + length + width);
        at[0] = (unsigned char)(INTEGER_MARK | (length - 1) << 4 | width);
        put_bytes(at + 1, (uint64_t)integer, length);
        put_bytes(at + 1 + length, bits, width);
        return;
    }
    size_t long_mark = scored ? LONG_SCORED_MEMBER : LONG_MEMBER;
    bool is_long = member.length >= long_mark;
    size_t head = (scored ? 2U : 1U) + (is_long ? sizeof(uint32_t) : 0);

    unsigned char *at = splice(list, position, old_size, head + member.length + width);
    at[0] = (unsigned char)(is_long ? long_mark : member.length);
    if (scored) {
        at[1] = (unsigned char)width;
    }
    if (is_long) {
        put_bytes(at + head - sizeof(uint32_t), member.length, sizeof(uint32_t));
    }
    slice_copy_to(at + head, member);
    put_bytes(at + head + member.length, bits, width);
}

void listpack_insert(Listpack **list, size_t position, Slice member, double score) {
    write_entry(list, position, 0, member, score);
    (*list)->count++;
}

void listpack_put_pair(Listpack **list, size_t position, Slice key, Slice value) {
    bool is_new = position == (*list)->end;
    if (is_new) {
        listpack_insert(list, position, key, 0);
        (*list)->count++;
    }
    position = frame_at(*list, position, false).next;
    size_t old_size = is_new ? 0 : frame_at(*list, position, false).next - position;
    int64_t integer;
    if (!is_kept_as_integer(value, &integer)) {
        write_entry(list, position, old_size, value, 0);
        return;
    }
    unsigned char *at = splice(list, position, old_size, 1 + width_of(integer));
    at[0] = (unsigned char)(LONG_MEMBER + width_of(integer));
    put_bytes(at + 1, (uint64_t)integer, width_of(integer));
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
