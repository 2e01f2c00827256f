/* The first byte of a length tells its form:
 *
 *     00xxxxxx          six bits
 *     01xxxxxx + 1      fourteen bits, high byte first
 *     0x80 + 4, 0x81 + 8  high byte first
 *
 * A string is a length and its bytes, or else:
 *
 *     0xc0 + 1, 0xc1 + 2, 0xc2 + 4   a signed integer, low byte first
 *     0xc3                           LZF: the stored length, the true length, the stored bytes */
#include "primitives.h"
#include "format.h"

#include <limits.h>
#include <lzf.h>
#include <math.h>

enum {
    LENGTH_14 = 0x40,
    LENGTH_32 = 0x80,
    LENGTH_64 = 0x81,
    STRING_INT8 = 0xc0,
    STRING_INT16 = 0xc1,
    STRING_INT32 = 0xc2,
    STRING_LZF = 0xc3,

    INT32_DIGITS_MAX = 11,
    LZF_WORTHWHILE = 21,
    LZF_SAVING_MIN = 4, /* pays for the longer head */
    LZF_RATIO_MAX = 88, /* three bytes can stand for 264 */

    /* The length byte of a score in text, or one of these in its place. */
    SCORE_NAN = 253,
    SCORE_INFINITY = 254,
    SCORE_MINUS_INFINITY = 255,
    SCORE_SIZE_MAX = SCORE_NAN,
};

static const char NOT_A_NUMBER[] = "a score is not a number";

static uint64_t read_length_from(RdbSource *source, uint8_t first) {
    if (first < LENGTH_14) {
        return first;
    }
    if (first < LENGTH_32) {
        return (uint64_t)(first - LENGTH_14) << 8 | source_byte(source);
    }
    if (first <= LENGTH_64) {
        return first == LENGTH_32 ? source_big_endian(source, 4) : source_big_endian(source, 8);
    }
    source_fail(source, "a length has an unknown form");
    return 0;
}

uint64_t rdb_read_length(RdbSource *source) {
    return read_length_from(source, source_byte(source));
}

size_t rdb_read_count(RdbSource *source, size_t item_size) {
    uint64_t count = rdb_read_length(source);
    if (count > INT64_MAX / item_size ||
        count * item_size > source_await(source, count * item_size)) {
        source_fail(source, "the data ends too early for the number of members");
        return 0;
    }
    return count;
}

static Slice read_compressed(RdbSource *source) {
    uint64_t stored = rdb_read_length(source);
    uint64_t length = rdb_read_length(source);
    Slice bytes = source_take(source, stored);
    if (length == 0 || length > UINT_MAX || bytes.length > UINT_MAX ||
        length > bytes.length * LZF_RATIO_MAX ||
        lzf_decompress(bytes.data, (unsigned)bytes.length,
                       buffer_reserve(&source->unpacked, length), (unsigned)length) != length) {
        source_fail(source, "a compressed string is damaged");
        return SLICE("");
    }
    return (Slice){source->unpacked.data, length};
}

static inline Slice read_plain(RdbSource *source, uint64_t length) {
    uint64_t left = source_await(source, length + SCORE_SIZE_MAX);
    if (length <= left) {
        source_hold(source, left - length < SCORE_SIZE_MAX ? left : length + SCORE_SIZE_MAX);
    }
    return source_take(source, length);
}

RdbString rdb_read_string(RdbSource *source) {
    uint8_t first = source_byte(source);
    switch (first) {
    case STRING_INT8:
        return (RdbString){.integer = source_signed(source, 1)};
    case STRING_INT16:
        return (RdbString){.integer = source_signed(source, 2)};
    case STRING_INT32:
        return (RdbString){.integer = source_signed(source, 4)};
    case STRING_LZF:
        return (RdbString){.text = read_compressed(source)};
    default:
        return (RdbString){.text = read_plain(source, read_length_from(source, first))};
    }
}

double rdb_read_score(RdbSource *source) {
    uint64_t bits = source_unsigned(source, sizeof bits);
    double score;
    memcpy(&score, &bits, sizeof score);
    if (isnan(score)) {
        source_fail(source, NOT_A_NUMBER);
        return 0;
    }
    return score;
}

double rdb_parse_score(RdbSource *source, RdbString string) {
    double score = (double)string.integer;
    if (string.text.data && !number_parse_double(string.text, &score)) {
        source_fail(source, NOT_A_NUMBER);
        return 0;
    }
    return score;
}

double rdb_read_text_score(RdbSource *source) {
    uint8_t length = source_byte(source);
    if (length >= SCORE_INFINITY) {
        return length == SCORE_MINUS_INFINITY ? -INFINITY : INFINITY;
    }
    Slice text = length == SCORE_NAN ? SLICE("nan") : source_take(source, length);
    return rdb_parse_score(source, (RdbString){.text = text});
}

Slice rdb_read_kept_string(RdbSource *source, Buffer *room) {
    char digits[NUMBER_INTEGER_MAX];
    room->length = 0;
    buffer_append(room, rdb_spell(rdb_read_string(source), digits));
    return buffer_slice(room);
}

void rdb_write_length(RdbSink *sink, uint64_t length) {
    if (length < 1 << 6) {
        sink_byte(sink, (uint8_t)length);
    } else if (length < 1 << 14) {
        sink_number(sink, __builtin_bswap16((uint16_t)(LENGTH_14 << 8 | length)), 2);
    } else if (length <= UINT32_MAX) {
        sink_byte(sink, LENGTH_32);
        sink_number(sink, __builtin_bswap32((uint32_t)length), 4);
    } else {
        sink_byte(sink, LENGTH_64);
        sink_number(sink, __builtin_bswap64(length), 8);
    }
}

static bool write_as_integer(RdbSink *sink, Slice text) {
    int64_t integer;
    if (text.length > INT32_DIGITS_MAX || !number_parse_integer(text, &integer) ||
        integer != (int32_t)integer) {
        return false;
    }
    unsigned form = (unsigned)(integer != (int8_t)integer) + (integer != (int16_t)integer);
    sink_number(sink, (uint64_t)integer << 8 | (STRING_INT8 + form), 1 + (1U << form));
    return true;
}

static bool write_compressed(RdbSink *sink, Slice text) {
    if (!sink->compress || text.length > UINT_MAX) {
        return false;
    }
    char *packed = buffer_reserve(&sink->packed, text.length);
    unsigned length = (unsigned)text.length;
    unsigned stored = lzf_compress(text.data, length, packed, length - LZF_SAVING_MIN);
    if (stored > 0) {
        sink_byte(sink, STRING_LZF);
        rdb_write_length(sink, stored);
        rdb_write_length(sink, length);
        sink_write(sink, (Slice){packed, stored});
    }
    return stored > 0;
}

/* Most strings are too short to compress, and start as no number does. */
static inline bool is_plain(Slice text) {
    return text.length - 1 < LZF_WORTHWHILE - 1 && text.data[0] > '9';
}

static inline char *put_plain(char *out, Slice text) {
    _Static_assert(LZF_WORTHWHILE <= 1 << 6, "a short string's length is one byte");
    out[0] = (char)text.length;
    slice_copy_to(out + 1, text);
    return out + 1 + text.length;
}

static inline void write_string(RdbSink *sink, Slice text) {
    if (write_as_integer(sink, text)) {
        return;
    }
    if (text.length < LZF_WORTHWHILE) {
        put_plain(sink_room(sink, 1 + text.length), text);
        sink_advance(sink, 1 + text.length);
    } else if (!write_compressed(sink, text)) {
        rdb_write_length(sink, text.length);
        sink_write(sink, text);
    }
}

void rdb_write_string(RdbSink *sink, Slice text) {
    write_string(sink, text);
}

void rdb_write_score(RdbSink *sink, double score) {
    sink_number(sink, bytes_load64(&score), sizeof score);
}

void rdb_write_aux(RdbSink *sink, const char *name, Slice value) {
    sink_byte(sink, OPCODE_AUX);
    rdb_write_string(sink, slice_of(name));
    rdb_write_string(sink, value);
}

/* Those that are written as they are keep the sink's place in a local, since any store of a byte
 * could otherwise be taken to change it. */
static void write_members(MemberSink *members, const MemberBatch *batch) {
    RdbSink *sink = ((RdbMemberWriter *)members)->sink;
    for (size_t i = 0, count = batch->count; i < count;) {
        char *start = sink_room(sink, (count - i) * LZF_WORTHWHILE);
        char *out = start;
        for (; i < count && is_plain(batch->members[i]); i++) {
            out = put_plain(out, batch->members[i]);
        }
        sink_advance(sink, (size_t)(out - start));
        if (i < count) {
            write_string(sink, batch->members[i++]);
        }
    }
}

RdbMemberWriter rdb_member_writer(RdbSink *sink) {
    return (RdbMemberWriter){{write_members}, sink};
}

void rdb_write_libraries(RdbSink *sink, const Slice *codes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        sink_byte(sink, OPCODE_FUNCTION);
        rdb_write_string(sink, codes[i]);
    }
}

void rdb_judge(RdbSource *source, LoaderOutcome outcome) {
    if (outcome == LOADER_DUPLICATE) {
        source_fail(source, "a member comes twice");
    } else if (outcome == LOADER_TOO_BIG) {
        source_fail(source, "the value passes the size limit of one key");
    }
}
