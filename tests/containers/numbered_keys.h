/* A distinct key for each number, from which the number can be read back. That lets a model of a
 * set of keys be an array of flags. */
#pragma once

#include "support/balance.h"
#include "venn/base/random.h"
#include "venn/base/slice.h"

enum { KEY_MAX = 400 };

typedef struct {
    char bytes[KEY_MAX];
} KeyRoom;

/* The first keys have 0 to 3 bytes. Of the rest most are short, and some lie on either side of the
 * longest that an arena's record holds. */
static inline size_t key_length_of(size_t number) {
    if (number < 4) {
        return number;
    }
    if (number % 61 == 0) {
        return number % 2 ? 120 + number % 16 : KEY_MAX - number % 200;
    }
    return 4 + number % 23;
}

/* Valid while `room` is. */
static inline Slice key_in(KeyRoom *room, size_t number) {
    uint32_t word = (uint32_t)number;
    memset(room->bytes, (char)number, key_length_of(number));
    memcpy(room->bytes, &word, sizeof word);
    return (Slice){room->bytes, key_length_of(number)};
}

/* Valid until the next call. */
static inline Slice key_of(size_t number) {
    static KeyRoom room;
    return key_in(&room, number);
}

/* Fails the test unless every byte of the key is right. */
static inline size_t number_of(Slice key) {
    size_t number = key.length < 4 ? key.length : bytes_load32(key.data);
    KeyRoom room;
    assert_true(slice_compare(key, key_in(&room, number)) == 0);
    return number;
}
