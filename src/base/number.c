/* Integers as text. */
#include "venn/base/number.h"

enum {
    INT64_DIGITS = 19, /* also the most that cannot overflow a uint64_t */
    GROUP_DIGITS = 8,  /* as many as there are bytes in a word */
    GROUP_LIMIT = 100000000,
};

static const uint64_t ASCII_ZEROS = 0x3030303030303030U;

static unsigned digit_value(char byte) {
    return (unsigned)(unsigned char)byte - '0';
}

bool number_parse_integer(Slice text, int64_t *out) {
    bool negative = text.length > 0 && text.data[0] == '-';
    size_t first = negative ? 1 : 0;
    if (text.length == first || text.length - first > INT64_DIGITS) {
        return false;
    }
    if (text.data[first] == '0' && text.length > 1) {
        return false;
    }
    uint64_t magnitude = 0;
    for (size_t i = first; i < text.length; i++) {
        unsigned digit = digit_value(text.data[i]);
        if (digit > 9) {
            return false;
        }
        magnitude = magnitude * 10 + digit;
    }
    if (magnitude > (uint64_t)INT64_MAX + first) {
        return false;
    }
    *out = (int64_t)(negative ? 0 - magnitude : magnitude);
    return true;
}

/* The eight digits of `group`, one to a byte, the first in the lowest. Each step halves every
 * lane of the word at once; its multiply and shift is a division, exact for what a lane holds. */
static inline uint64_t group_spread(uint64_t group) {
    uint64_t fours = group / 10000 | group % 10000 << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - tens * 10) << 8;
}

static inline void digits_store(char *out, uint64_t digits) {
    uint64_t text = digits | ASCII_ZEROS;
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
    text = __builtin_bswap64(text);
#endif
    memcpy(out, &text, sizeof text);
}

static inline char *group_put(char *out, uint64_t group) {
    digits_store(out, group_spread(group));
    return out + GROUP_DIGITS;
}

/* Leaves out the leading zeros of `group`, which is above 0, but still writes eight bytes. */
static inline char *group_put_first(char *out, uint64_t group) {
    uint64_t digits = group_spread(group);
    int zeros = __builtin_ctzll(digits) / 8;
    digits_store(out, digits >> (8 * zeros));
    return out + GROUP_DIGITS - zeros;
}

static char *magnitude_put_long(char *out, uint64_t magnitude) {
    uint64_t high = magnitude / GROUP_LIMIT;
    if (high < GROUP_LIMIT) {
        out = group_put_first(out, high);
    } else {
        out = group_put(group_put_first(out, high / GROUP_LIMIT), high % GROUP_LIMIT);
    }
    return group_put(out, magnitude % GROUP_LIMIT);
}

size_t number_format_integer(int64_t value, char out[NUMBER_INTEGER_MAX]) {
    if (value >= 0 && value <= 9) {
        out[0] = (char)('0' + value);
        return 1;
    }
    out[0] = '-';
    char *digits = value < 0 ? out + 1 : out;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    char *end = magnitude < GROUP_LIMIT ? group_put_first(digits, magnitude)
                                        : magnitude_put_long(digits, magnitude);
    return (size_t)(end - out);
}
