/* The name of a stream's entry: a time in milliseconds, and a number within it. */
#pragma once

#include "venn/base/slice.h"

typedef struct {
    uint64_t ms;
    uint64_t sequence;
} StreamId;

#define STREAM_ID_MIN ((StreamId){0, 0})
#define STREAM_ID_MAX ((StreamId){UINT64_MAX, UINT64_MAX})

/* Both ends belong to it. */
typedef struct {
    StreamId first;
    StreamId last;
} StreamRange;

#define STREAM_RANGE_ALL ((StreamRange){{0, 0}, {UINT64_MAX, UINT64_MAX}})

static inline bool stream_id_less(StreamId a, StreamId b) {
    return a.ms != b.ms ? a.ms < b.ms : a.sequence < b.sequence;
}

static inline bool stream_id_equals(StreamId a, StreamId b) {
    return a.ms == b.ms && a.sequence == b.sequence;
}

static inline bool stream_id_is_zero(StreamId id) {
    return (id.ms | id.sequence) == 0;
}

/* These two wrap around. */
static inline StreamId stream_id_next(StreamId id) {
    return (StreamId){id.ms + (id.sequence == UINT64_MAX), id.sequence + 1};
}

static inline StreamId stream_id_previous(StreamId id) {
    return (StreamId){id.ms - (id.sequence == 0), id.sequence - 1};
}

static inline StreamRange stream_range_after(StreamId id) {
    return stream_id_equals(id, STREAM_ID_MAX) ? (StreamRange){id, STREAM_ID_MIN}
                                               : (StreamRange){stream_id_next(id), STREAM_ID_MAX};
}

enum { STREAM_ID_BYTES = 16, STREAM_ID_TEXT_MAX = 48 };

/* High byte first, so that the bytes are in the order of the ids. */
Slice stream_id_pack(StreamId id, char out[STREAM_ID_BYTES]);
StreamId stream_id_unpack(const char bytes[STREAM_ID_BYTES]);

Slice stream_id_format(StreamId id, char out[STREAM_ID_TEXT_MAX]);

typedef enum { ID_INVALID, ID_WHOLE, ID_OPEN_SEQUENCE } IdForm;

/* Takes "5-1"; "5", with `missing_sequence`; and "5-*", which is open and gets 0. */
IdForm stream_id_parse(Slice text, uint64_t missing_sequence, StreamId *id);
