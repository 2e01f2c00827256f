/* Grisu2, from Florian Loitsch, "Printing Floating-Point Numbers Quickly and Accurately with
 * Integers" (PLDI 2010).
 *
 * Every number between the midpoints to a double's two neighbours reads back as that double. The
 * midpoints are scaled by a power of ten into 64-bit fixed point, and drawn inward to cover the
 * error of scaling. Digits of the upper one are then produced until what they spell lies in the
 * interval, and the last digit is lowered toward the true value. */
#include "grisu.h"

#include <stdbool.h>
#include <string.h>

__extension__ typedef unsigned __int128 Wide;

enum {
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023 + FRACTION_BITS, /* for a significand read as an integer */
    /* The paper's alpha. Scaled numbers have an exponent from here to -32, so that the whole part
     * fits 32 bits and the fraction can be multiplied by ten. */
    SCALED_EXPONENT_MIN = -60,
    POWER_FIRST = -308,
    POWER_STEP = 8,
    LOG2_TEN_Q16 = 217706, /* log2(10) * 2^16 */
    LOG10_TWO_Q18 = 78913, /* log10(2) * 2^18 */
};

/* Entry i is 10^(POWER_FIRST + i * POWER_STEP), scaled by a power of two into [2^63, 2^64) and
 * rounded to the nearest integer. */
static const uint64_t POWERS_OF_TEN[] = {
    0xe61acf033d1a45dfU, 0xab70fe17c79ac6caU, 0xff77b1fcbebcdc4fU, 0xbe5691ef416bd60cU,
    0x8dd01fad907ffc3cU, 0xd3515c2831559a83U, 0x9d71ac8fada6c9b5U, 0xea9c227723ee8bcbU,
    0xaecc49914078536dU, 0x823c12795db6ce57U, 0xc21094364dfb5637U, 0x9096ea6f3848984fU,
    0xd77485cb25823ac7U, 0xa086cfcd97bf97f4U, 0xef340a98172aace5U, 0xb23867fb2a35b28eU,
    0x84c8d4dfd2c63f3bU, 0xc5dd44271ad3cdbaU, 0x936b9fcebb25c996U, 0xdbac6c247d62a584U,
    0xa3ab66580d5fdaf6U, 0xf3e2f893dec3f126U, 0xb5b5ada8aaff80b8U, 0x87625f056c7c4a8bU,
    0xc9bcff6034c13053U, 0x964e858c91ba2655U, 0xdff9772470297ebdU, 0xa6dfbd9fb8e5b88fU,
    0xf8a95fcf88747d94U, 0xb94470938fa89bcfU, 0x8a08f0f8bf0f156bU, 0xcdb02555653131b6U,
    0x993fe2c6d07b7facU, 0xe45c10c42a2b3b06U, 0xaa242499697392d3U, 0xfd87b5f28300ca0eU,
    0xbce5086492111aebU, 0x8cbccc096f5088ccU, 0xd1b71758e219652cU, 0x9c40000000000000U,
    0xe8d4a51000000000U, 0xad78ebc5ac620000U, 0x813f3978f8940984U, 0xc097ce7bc90715b3U,
    0x8f7e32ce7bea5c70U, 0xd5d238a4abe98068U, 0x9f4f2726179a2245U, 0xed63a231d4c4fb27U,
    0xb0de65388cc8ada8U, 0x83c7088e1aab65dbU, 0xc45d1df942711d9aU, 0x924d692ca61be758U,
    0xda01ee641a708deaU, 0xa26da3999aef774aU, 0xf209787bb47d6b85U, 0xb454e4a179dd1877U,
    0x865b86925b9bc5c2U, 0xc83553c5c8965d3dU, 0x952ab45cfa97a0b3U, 0xde469fbd99a05fe3U,
    0xa59bc234db398c25U, 0xf6c69a72a3989f5cU, 0xb7dcbf5354e9beceU, 0x88fcf317f22241e2U,
    0xcc20ce9bd35c78a5U, 0x98165af37b2153dfU, 0xe2a0b5dc971f303aU, 0xa8d9d1535ce3b396U,
    0xfb9b7cd9a4a7443cU, 0xbb764c4ca7a44410U, 0x8bab8eefb6409c1aU, 0xd01fef10a657842cU,
    0x9b10a4e5e9913129U, 0xe7109bfba19c0c9dU, 0xac2820d9623bf429U, 0x80444b5e7aa7cf85U,
    0xbf21e44003acdd2dU, 0x8e679c2f5e44ff8fU, 0xd433179d9c8cb841U, 0x9e19db92b4e31ba9U,
};

/* significand * 2^exponent */
typedef struct {
    uint64_t significand;
    int exponent;
} Binary;

/* A value and the ends of the interval that rounds to it, as multiples of 2^exponent. */
typedef struct {
    uint64_t low;
    uint64_t value;
    uint64_t high;
    int exponent;
} Interval;

static Binary binary_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t hidden_bit = (uint64_t)1 << FRACTION_BITS;
    int biased = (int)(bits >> FRACTION_BITS);
    if (biased == 0) {
        return (Binary){bits, 1 - EXPONENT_BIAS};
    }
    return (Binary){hidden_bit | (bits & (hidden_bit - 1)), biased - EXPONENT_BIAS};
}

static Interval interval_around(Binary binary) {
    int shift = __builtin_clzll(binary.significand);
    uint64_t value = binary.significand << shift;
    uint64_t half_gap = (uint64_t)1 << (shift - 1);
    /* Just below a power of two, doubles lie twice as close together. */
    bool is_power_of_two = binary.significand == (uint64_t)1 << FRACTION_BITS;
    uint64_t half_gap_below = is_power_of_two ? half_gap / 2 : half_gap;
    return (Interval){value - half_gap_below, value, value + half_gap, binary.exponent - shift};
}

/* The least power in the table that lifts a number with this exponent to SCALED_EXPONENT_MIN. */
static int power_for_exponent(int exponent) {
    int doublings = SCALED_EXPONENT_MIN - 1 - exponent;
    int least = -((-doublings * LOG10_TWO_Q18) >> 18);
    return POWER_FIRST + (least - POWER_FIRST + POWER_STEP - 1) / POWER_STEP * POWER_STEP;
}

static uint64_t product_round_high(uint64_t a, uint64_t b) {
    return (uint64_t)(((Wide)a * b + ((Wide)1 << 63)) >> 64);
}

/* Multiplies by 10^power. Each product may be off by one, so each end gives up that much. */
static Interval interval_scale(Interval interval, int power) {
    uint64_t factor = POWERS_OF_TEN[(power - POWER_FIRST) / POWER_STEP];
    int factor_exponent = ((power * LOG2_TEN_Q16) >> 16) - 63;
    return (Interval){
        .low = product_round_high(interval.low, factor) + 1,
        .value = product_round_high(interval.value, factor),
        .high = product_round_high(interval.high, factor) - 1,
        .exponent = interval.exponent + factor_exponent + 64,
    };
}

/* The digits so far. All distances are measured down from the top of the interval. */
typedef struct {
    uint64_t digits;
    int exponent;
    uint64_t unit; /* the worth of the last digit */
    uint64_t to_digits;
    uint64_t to_value;
    uint64_t to_low;
} Candidate;

/* Drops whole digits for as long as the rest stay inside the interval. */
static void candidate_shorten(Candidate *candidate) {
    while (candidate->digits >= 10) {
        uint64_t to_shorter = candidate->to_digits + candidate->digits % 10 * candidate->unit;
        if (to_shorter > candidate->to_low) {
            return;
        }
        candidate->to_digits = to_shorter;
        candidate->digits /= 10;
        candidate->unit *= 10;
        candidate->exponent++;
    }
}

/* Adds digits of the fraction until they reach into the interval. The unit, a power of two, stays
 * as it is, and the distances grow instead. */
static void candidate_lengthen(Candidate *candidate, int point) {
    do {
        uint64_t rest = candidate->to_digits * 10;
        candidate->digits = candidate->digits * 10 + (rest >> point);
        candidate->to_digits = rest & (candidate->unit - 1);
        candidate->to_value *= 10;
        candidate->to_low *= 10;
        candidate->exponent--;
    } while (candidate->to_digits >= candidate->to_low);
}

static bool candidate_is_bettered_below(const Candidate *candidate) {
    if (candidate->to_digits >= candidate->to_value ||
        candidate->to_low - candidate->to_digits < candidate->unit) {
        return false;
    }
    uint64_t to_next = candidate->to_digits + candidate->unit;
    return to_next < candidate->to_value ||
           to_next - candidate->to_value < candidate->to_value - candidate->to_digits;
}

static Candidate candidate_within(Interval scaled) {
    int point = -scaled.exponent;
    uint64_t one = (uint64_t)1 << point;
    Candidate candidate = {
        .digits = scaled.high >> point,
        .unit = one,
        .to_digits = scaled.high & (one - 1),
        .to_value = scaled.high - scaled.value,
        .to_low = scaled.high - scaled.low,
    };
    if (candidate.to_digits <= candidate.to_low) {
        candidate_shorten(&candidate);
    } else {
        candidate_lengthen(&candidate, point);
    }
    return candidate;
}

GrisuDecimal grisu_convert(double value) {
    Interval interval = interval_around(binary_of(value));
    int power = power_for_exponent(interval.exponent);
    Candidate candidate = candidate_within(interval_scale(interval, power));
    while (candidate_is_bettered_below(&candidate)) {
        candidate.digits--;
        candidate.to_digits += candidate.unit;
    }
    return (GrisuDecimal){(int64_t)candidate.digits, candidate.exponent - power};
}
