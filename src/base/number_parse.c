/* Redis reads scores, bounds, cursors and long doubles by four grammars, each a variation on what
 * the C library accepts. Ordinary decimals are converted here, exactly; the rest go to the C
 * library, which is several times slower. */
#include "venn/base/number.h"

#include "venn/base/mem.h"

#include <ctype.h>
#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 Wide;

enum {
    EXPONENT_CEILING = 100000000, /* an exponent this large needs no more of its digits */
    SHORT_TEXT_MAX = 128,
    /* A Decimal whose exponent lies between these is a valid score even if it rounds to zero or
     * infinity. Redis refuses every other spelling of such a number. */
    SATURATING_EXPONENT_MIN = -342,
    SATURATING_EXPONENT_MAX = 308,
};

/* From here up, a significand has all the 19 digits that a uint64_t is sure to hold. */
static const uint64_t SIGNIFICAND_FULL = 1000000000000000000U;

static const double POWERS_OF_TEN[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* significand * 10^exponent */
typedef struct {
    uint64_t significand;
    int64_t exponent;
    bool negative;
} Decimal;

typedef struct {
    const char *at;
    const char *end;
} Scanner;

static inline bool scanner_take(Scanner *scanner, char byte) {
    if (scanner->at == scanner->end || *scanner->at != byte) {
        return false;
    }
    scanner->at++;
    return true;
}

/* Returns whether the sign is a minus. */
static inline bool scanner_take_sign(Scanner *scanner) {
    return !scanner_take(scanner, '+') && scanner_take(scanner, '-');
}

/* Appends digits to `*value` while it is below `ceiling`, and returns how many. */
static inline int64_t scanner_take_digits(Scanner *scanner, uint64_t *value, uint64_t ceiling) {
    const char *start = scanner->at;
    for (; scanner->at < scanner->end && *value < ceiling; scanner->at++) {
        unsigned digit = (unsigned)(unsigned char)*scanner->at - '0';
        if (digit > 9) {
            break;
        }
        *value = *value * 10 + digit;
    }
    return scanner->at - start;
}

static inline bool scanner_take_exponent(Scanner *scanner, int64_t *exponent) {
    if (!scanner_take(scanner, 'e') && !scanner_take(scanner, 'E')) {
        return false;
    }
    bool negative = scanner_take_sign(scanner);
    uint64_t magnitude = 0;
    int64_t digits = scanner_take_digits(scanner, &magnitude, EXPONENT_CEILING);
    *exponent += negative ? -(int64_t)magnitude : (int64_t)magnitude;
    return digits > 0;
}

/* False unless all of `text` is a decimal number of at most 19 significant digits. */
static inline bool decimal_scan(Slice text, Decimal *out) {
    Scanner scanner = {text.data, text.data + text.length};
    *out = (Decimal){.negative = scanner_take_sign(&scanner)};
    int64_t digits = scanner_take_digits(&scanner, &out->significand, SIGNIFICAND_FULL);
    if (scanner_take(&scanner, '.')) {
        int64_t places = scanner_take_digits(&scanner, &out->significand, SIGNIFICAND_FULL);
        out->exponent = -places;
        digits += places;
    }
    if (scanner.at < scanner.end && !scanner_take_exponent(&scanner, &out->exponent)) {
        return false;
    }
    return digits > 0 && scanner.at == scanner.end;
}

/* The nearest double to a quotient of nonzero integers. The division yields more bits than a
 * double holds, and the lowest of them records any remainder, so one rounding is all there is. */
static double quotient_round(uint64_t dividend, uint64_t divisor) {
    int dividend_shift = __builtin_clzll(dividend);
    int divisor_shift = __builtin_clzll(divisor);
    Wide top = (Wide)(dividend << dividend_shift) << 63;
    uint64_t bottom = divisor << divisor_shift;
    uint64_t quotient = (uint64_t)(top / bottom);
    quotient |= (Wide)quotient * bottom != top;
    return ldexp((double)quotient, divisor_shift - dividend_shift - 63);
}

/* False where no single rounding gives the answer. */
static inline bool decimal_convert(const Decimal *decimal, double *out) {
    uint64_t significand = decimal->significand;
    int64_t places = -decimal->exponent;
    if (places < 0 || places >= (int64_t)COUNT_OF(POWERS_OF_TEN)) {
        return false;
    }
    double magnitude = (double)significand;
    if (places > 0) {
        bool is_exact = significand >> DBL_MANT_DIG == 0;
        magnitude = is_exact ? magnitude / POWERS_OF_TEN[places]
                             : quotient_round(significand, (uint64_t)POWERS_OF_TEN[places]);
    }
    *out = decimal->negative ? -magnitude : magnitude;
    return true;
}

static inline bool double_parse_ordinary(Slice text, double *out) {
    int64_t whole;
    if (number_parse_integer(text, &whole)) {
        *out = (double)whole;
        return true;
    }
    Decimal decimal;
    return decimal_scan(text, &decimal) && decimal_convert(&decimal, out);
}

bool number_parse_ordinary(Slice text, double *out) {
    return double_parse_ordinary(text, out);
}

/* A copy of some text with a NUL after it, for the C library. */
typedef struct {
    char *text;
    char room[SHORT_TEXT_MAX];
} CString;

static void cstring_init(CString *string, Slice text) {
    string->text = text.length < sizeof string->room ? string->room : mem_alloc(text.length + 1);
    slice_copy_to(string->text, text);
    string->text[text.length] = '\0';
}

static void cstring_release(CString *string) {
    if (string->text != string->room) {
        mem_free(string->text);
    }
}

static Slice text_before_nul(Slice text) {
    return (Slice){text.data, text.length ? strnlen(text.data, text.length) : 0};
}

static bool text_is_blank_at_start(Slice text) {
    return text.length == 0 || isspace((unsigned char)text.data[0]);
}

typedef enum { READ_OK, READ_SATURATED, READ_INVALID } ReadStatus;

/* Judges what strtod or strtold gave. A result that is merely subnormal is no error. */
static ReadStatus read_status(bool read_all, long double value) {
    if (!read_all || isnan(value)) {
        return READ_INVALID;
    }
    return errno == ERANGE && (isinf(value) || value == 0) ? READ_SATURATED : READ_OK;
}

static ReadStatus double_read(Slice text, double *out) {
    CString string;
    cstring_init(&string, text);
    char *end = NULL;
    errno = 0;
    *out = strtod(string.text, &end);
    ReadStatus status = read_status(end == string.text + text.length, *out);
    cstring_release(&string);
    return status;
}

static bool score_may_saturate(Slice text) {
    Decimal decimal;
    return decimal_scan(text, &decimal) && decimal.exponent >= SATURATING_EXPONENT_MIN &&
           decimal.exponent <= SATURATING_EXPONENT_MAX;
}

bool number_parse_double(Slice text, double *out) {
    if (double_parse_ordinary(text, out)) {
        return true;
    }
    if (text_is_blank_at_start(text)) {
        return false;
    }
    ReadStatus status = double_read(text, out);
    return status == READ_OK || (status == READ_SATURATED && score_may_saturate(text));
}

bool number_parse_bound(Slice text, double *out) {
    if (double_parse_ordinary(text, out)) {
        return true;
    }
    /* The usual way to leave a range open. */
    if (slice_equals(text, SLICE("-inf")) || slice_equals(text, SLICE("+inf"))) {
        *out = text.data[0] == '-' ? -HUGE_VAL : HUGE_VAL;
        return true;
    }
    return double_read(text_before_nul(text), out) != READ_INVALID;
}

/* Redis refuses a well-formed negative integer, yet lets an odd spelling such as "-01" wrap. */
bool number_parse_cursor(Slice text, uint64_t *out) {
    text = text_before_nul(text);
    int64_t plain = 0;
    if (number_parse_integer(text, &plain)) {
        *out = (uint64_t)plain;
        return plain >= 0;
    }
    CString string;
    cstring_init(&string, text);
    char *end = NULL;
    errno = 0;
    *out = strtoull(string.text, &end, 10);
    bool valid = errno == 0 && text.length > 0 && *end == '\0';
    cstring_release(&string);
    return valid;
}

bool number_parse_long_double(Slice text, long double *out) {
    if (text_is_blank_at_start(text) || text.length >= NUMBER_LONG_DOUBLE_MAX) {
        return false;
    }
    CString string;
    cstring_init(&string, text);
    char *end = NULL;
    errno = 0;
    *out = strtold(string.text, &end);
    ReadStatus status = read_status(end == string.text + text.length, *out);
    cstring_release(&string);
    return status == READ_OK;
}
