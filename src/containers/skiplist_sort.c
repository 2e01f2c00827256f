/* Sorts by 64-bit words that order as unsigned integers: first the scores, and then, within each
 * stretch of ties, the next bytes of the keys. Each pass of the radix sort spreads a stretch over
 * buckets by where its words lie between the lowest and the highest of them, so bits that all
 * share cost nothing. */
#include "venn/base/mem.h"
#include "venn/containers/skiplist.h"

#include <stdlib.h>

enum {
    INSERTION_MAX = 24,
    DIGIT_BITS_MAX = 11,
    KEY_STEP = 7,     /* key bytes in a word; the eighth tells how many of them exist */
    KEY_DEPTH_MAX = 8 /* words; keys that tie beyond them are compared whole */
};

/* Takes the place of a SkipEntry while it is sorted. */
typedef struct __attribute__((may_alias)) {
    uint64_t word;
    Handle handle;
    uint32_t negative_zero; /* -0 ties with 0 and yet must come back as it was */
} Item;

_Static_assert(sizeof(Item) == sizeof(SkipEntry), "items are sorted in the entries' memory");

#define SIGN_BIT (UINT64_C(1) << 63)

static Item item_of(SkipEntry entry) {
    uint64_t bits = bytes_load64(&entry.score);
    uint64_t word = bits > SIGN_BIT ? ~bits : bits | SIGN_BIT;
    return (Item){word, entry.handle, bits == SIGN_BIT};
}

static SkipEntry entry_of(Item item, uint64_t score_word) {
    uint64_t bits = score_word & SIGN_BIT ? score_word ^ SIGN_BIT : ~score_word;
    bits |= (uint64_t)item.negative_zero << 63;
    SkipEntry entry = {.handle = item.handle};
    memcpy(&entry.score, &bits, sizeof bits);
    return entry;
}

static void insertion_sort(Item *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        Item item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].word > item.word; at--) {
            items[at] = items[at - 1];
        }
        items[at] = item;
    }
}

static int bit_length(uint64_t value) {
    return 64 - __builtin_clzll(value);
}

static void sort_words(Item *items, Item *spare, size_t count) {
    if (count <= INSERTION_MAX) {
        insertion_sort(items, count);
        return;
    }
    uint64_t low = UINT64_MAX;
    uint64_t high = 0;
    for (size_t i = 0; i < count; i++) {
        low = items[i].word < low ? items[i].word : low;
        high = items[i].word > high ? items[i].word : high;
    }
    if (low == high) {
        return;
    }
    int digit_bits = bit_length(count) < DIGIT_BITS_MAX ? bit_length(count) : DIGIT_BITS_MAX;
    int shift = bit_length(high - low) > digit_bits ? bit_length(high - low) - digit_bits : 0;
    size_t digits = (size_t)((high - low) >> shift) + 1;

    uint32_t ends[(1 << DIGIT_BITS_MAX) + 1];
    memset(ends, 0, (digits + 1) * sizeof ends[0]);
    for (size_t i = 0; i < count; i++) {
        ends[((items[i].word - low) >> shift) + 1]++;
    }
    for (size_t digit = 1; digit < digits; digit++) {
        ends[digit] += ends[digit - 1];
    }
    for (size_t i = 0; i < count; i++) {
        spare[ends[(items[i].word - low) >> shift]++] = items[i];
    }
    /* Short buckets are left to one insertion sort over them all. */
    for (size_t digit = 0, start = 0; digit < digits; start = ends[digit++]) {
        if (ends[digit] - start > INSERTION_MAX) {
            sort_words(spare + start, items + start, ends[digit] - start);
        }
    }
    memcpy(items, spare, count * sizeof(Item));
    insertion_sort(items, count);
}

static uint64_t key_word(Slice key, size_t depth) {
    size_t start = depth * KEY_STEP;
    size_t length = key.length - start < KEY_STEP ? key.length - start : KEY_STEP;
    uint64_t word = length;
    for (size_t i = 0; i < length; i++) {
        word |= (uint64_t)(unsigned char)key.data[start + i] << (56 - 8 * i);
    }
    return word;
}

static int compare_keys(const void *a, const void *b, void *arena) {
    return slice_compare(arena_key(arena, ((const Item *)a)->handle),
                         arena_key(arena, ((const Item *)b)->handle));
}

static size_t count_ties(const Item *items, size_t count) {
    size_t ties = 1;
    while (ties < count && items[ties].word == items[0].word) {
        ties++;
    }
    return ties;
}

/* The keys agree in their first `depth` words. */
static void sort_by_key(Item *items, Item *spare, size_t count, const Arena *arena, size_t depth) {
    enum { AHEAD = 16 };
    if (depth == KEY_DEPTH_MAX) {
        qsort_r(items, count, sizeof(Item), compare_keys, (void *)arena);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        if (i + AHEAD < count) {
            arena_prefetch(arena, items[i + AHEAD].handle);
        }
        items[i].word = key_word(arena_key(arena, items[i].handle), depth);
    }
    sort_words(items, spare, count);
    for (size_t i = 0, ties; i < count; i += ties) {
        ties = count_ties(items + i, count - i);
        if (ties > 1) {
            sort_by_key(items + i, spare, ties, arena, depth + 1);
        }
    }
}

void skiplist_sort(SkipEntry *entries, size_t count, const Arena *arena) {
    enum { AHEAD = 64 };
    Item *items = (Item *)entries;
    Item *spare = count > INSERTION_MAX ? mem_alloc(count * sizeof(Item)) : NULL;
    for (size_t i = 0; i < count; i++) {
        items[i] = item_of(entries[i]);
    }
    sort_words(items, spare, count);
    for (size_t i = 0, ties; i < count; i += ties) {
        if (i + AHEAD < count && items[i + AHEAD].word == items[i + AHEAD - 1].word) {
            arena_prefetch(arena, items[i + AHEAD - 1].handle);
            arena_prefetch(arena, items[i + AHEAD].handle);
        }
        uint64_t score_word = items[i].word;
        ties = count_ties(items + i, count - i);
        if (ties > 1) {
            sort_by_key(items + i, spare, ties, arena, 0);
        }
        for (size_t j = i; j < i + ties; j++) {
            entries[j] = entry_of(items[j], score_word);
        }
    }
    mem_free(spare);
}
