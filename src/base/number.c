/* Integers as text. */
#include "venn/base/number.h"

enum {
    INT64_DIGITS = 19, /* also the most that cannot overflow a uint64_t */
    TRIPLE_DIGITS = 3,
    THOUSAND = 1000,
    MILLION = 1000000,
    BILLION = 1000000000,
};

#define TEN_TRIPLES(p) p "0", p "1", p "2", p "3", p "4", p "5", p "6", p "7", p "8", p "9"
#define HUNDRED_TRIPLES(p)                                                                         \
    TEN_TRIPLES(p "0"), TEN_TRIPLES(p "1"), TEN_TRIPLES(p "2"), TEN_TRIPLES(p "3"),                \
        TEN_TRIPLES(p "4"), TEN_TRIPLES(p "5"), TEN_TRIPLES(p "6"), TEN_TRIPLES(p "7"),            \
        TEN_TRIPLES(p "8"), TEN_TRIPLES(p "9")

/* "000" to "999". Each is copied as one four-byte word, whose last byte is overwritten or unused.
 */
static const char TRIPLES[THOUSAND][TRIPLE_DIGITS + 1] = {
    HUNDRED_TRIPLES("0"), HUNDRED_TRIPLES("1"), HUNDRED_TRIPLES("2"), HUNDRED_TRIPLES("3"),
    HUNDRED_TRIPLES("4"), HUNDRED_TRIPLES("5"), HUNDRED_TRIPLES("6"), HUNDRED_TRIPLES("7"),
    HUNDRED_TRIPLES("8"), HUNDRED_TRIPLES("9"),
};

static unsigned digit_value(char byte) {
    return (unsigned)(unsigned char)byte - '0';
}

/* For four to eight bytes, with no branch on their number. False unless all are digits. */
static inline bool digits_parse_word(const char *at, size_t length, uint64_t *out) {
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the first digit is the low byte");
    const uint32_t zeros = (uint32_t)EACH_BYTE('0');
    uint64_t word = (uint64_t)(bytes_load32(at) ^ zeros) << (64 - 8 * length) |
                    (uint64_t)(bytes_load32(at + length - 4) ^ zeros) << 32;
    bool are_digits = !((word | (word + EACH_BYTE(0x7f - 9))) & EACH_BYTE(0x80));
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ff;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffff;
    *out = (word * 10000 + (word >> 32)) & UINT32_MAX;
    return are_digits;
}

bool number_parse_integer(Slice text, int64_t *out) {
    bool negative = text.length > 0 && text.data[0] == '-';
    size_t first = negative ? 1 : 0;
    if (text.length == first || text.length - first > INT64_DIGITS) {
        return false;
    }
    if (digit_value(text.data[first]) > 9 || (text.data[first] == '0' && text.length > 1)) {
        return false;
    }
    uint64_t magnitude = 0;
    size_t digits = text.length - first;
    size_t at_once = digits < 4 ? 0 : digits < 8 ? digits : 8;
    if (at_once > 0 && !digits_parse_word(text.data + first, at_once, &magnitude)) {
        return false;
    }
    for (size_t i = first + at_once; i < text.length; i++) {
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

static inline char *triple_put(char *out, uint32_t triple) {
    memcpy(out, TRIPLES[triple], sizeof TRIPLES[0]);
    return out + TRIPLE_DIGITS;
}

static inline char *triple_put_unpadded(char *out, uint32_t triple) {
    size_t zeros = (size_t)(triple < 100) + (size_t)(triple < 10);
    memcpy(out, (const char *)TRIPLES + triple * sizeof TRIPLES[0] + zeros, sizeof TRIPLES[0]);
    return out + TRIPLE_DIGITS - zeros;
}

/* Here and below, a group is a number under a billion. */
static inline char *group_put(char *out, uint32_t group) {
    out = triple_put(out, group / MILLION);
    out = triple_put(out, group / THOUSAND % THOUSAND);
    return triple_put(out, group % THOUSAND);
}

static inline char *group_put_unpadded(char *out, uint32_t group) {
    if (group < THOUSAND) {
        return triple_put_unpadded(out, group);
    }
    if (group < MILLION) {
        out = triple_put_unpadded(out, group / THOUSAND);
    } else {
        out = triple_put(triple_put_unpadded(out, group / MILLION), group / THOUSAND % THOUSAND);
    }
    return triple_put(out, group % THOUSAND);
}

static char *magnitude_put_long(char *out, uint64_t magnitude) {
    uint64_t high = magnitude / BILLION;
    if (high < BILLION) {
        out = group_put_unpadded(out, (uint32_t)high);
    } else {
        *out = (char)('0' + high / BILLION);
        out = group_put(out + 1, (uint32_t)(high % BILLION));
    }
    return group_put(out, (uint32_t)(magnitude % BILLION));
}

size_t number_format_integer(int64_t value, char out[NUMBER_INTEGER_MAX]) {
    if (value >= 0 && value <= 9) {
        out[0] = (char)('0' + value);
        return 1;
    }
    out[0] = '-';
    char *digits = value < 0 ? out + 1 : out;
    uint64_t magnitude = value < 0 ? 0 - (uint64_t)value : (uint64_t)value;
    char *end = magnitude < BILLION ? group_put_unpadded(digits, (uint32_t)magnitude)
                                    : magnitude_put_long(digits, magnitude);
    return (size_t)(end - out);
}
