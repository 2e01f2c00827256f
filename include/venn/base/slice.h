#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Bytes that someone else owns. They may hold any value and end in no NUL. */
typedef struct {
    const char *data;
    size_t length;
} Slice;

#define SLICE(literal) ((Slice){"" literal, sizeof(literal) - 1})
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline Slice slice_of(const char *text) {
    return (Slice){text, strlen(text)};
}

static inline uint64_t bytes_load64(const void *at) {
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline uint32_t bytes_load32(const void *at) {
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

/* A word of eight such bytes. */
#define EACH_BYTE(byte) (UINT64_MAX / 0xff * (byte))

/* Picks one of 2^bits slots by all of a word. It has no secret, so collisions must cost little. */
static inline size_t word_slot(uint64_t word, unsigned bits) {
    return (size_t)((word * 0x9e3779b97f4a7c15U) >> (64 - bits));
}

/* memcpy, without the call for the short lengths that most keys and members have. */
static inline void slice_copy_to(void *to, Slice from) {
    char *out = to;
    size_t length = from.length;
    if (length > 16) {
        memcpy(out, from.data, length);
    } else if (length >= 8) {
        memcpy(out, from.data, 8);
        memcpy(out + length - 8, from.data + length - 8, 8);
    } else if (length >= 4) {
        memcpy(out, from.data, 4);
        memcpy(out + length - 4, from.data + length - 4, 4);
    } else if (length > 0) {
        out[0] = from.data[0];
        out[length / 2] = from.data[length / 2];
        out[length - 1] = from.data[length - 1];
    }
}

static inline bool slice_equals(Slice a, Slice b) {
    size_t length = a.length;
    if (length != b.length) {
        return false;
    }
    if (length > 16) {
        return memcmp(a.data, b.data, length) == 0;
    }
    if (length >= 8) {
        return ((bytes_load64(a.data) ^ bytes_load64(b.data)) |
                (bytes_load64(a.data + length - 8) ^ bytes_load64(b.data + length - 8))) == 0;
    }
    if (length >= 4) {
        return ((bytes_load32(a.data) ^ bytes_load32(b.data)) |
                (bytes_load32(a.data + length - 4) ^ bytes_load32(b.data + length - 4))) == 0;
    }
    return length == 0 || ((a.data[0] ^ b.data[0]) | (a.data[length / 2] ^ b.data[length / 2]) |
                           (a.data[length - 1] ^ b.data[length - 1])) == 0;
}

static inline bool slice_starts_with(Slice text, Slice prefix) {
    return text.length >= prefix.length && memcmp(text.data, prefix.data, prefix.length) == 0;
}

/* Orders by unsigned bytes, a prefix first. */
static inline int slice_compare(Slice a, Slice b) {
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.length > b.length) - (a.length < b.length);
}

/* The precision with which "%.*s" quotes at most `max` bytes of the text. */
static inline int quoted_prefix(Slice text, int max) {
    return text.length < (size_t)max ? (int)text.length : max;
}

static inline int quoted_length(Slice text) {
    return quoted_prefix(text, INT32_MAX);
}

/* Whether `text` spells `word` in any ASCII letter case. */
bool slice_is_word(Slice text, const char *word);
