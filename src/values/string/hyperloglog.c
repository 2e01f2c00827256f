/* A HyperLogLog as a string. This follows Redis's format and its methods of updating one, so as to
 * give its bytes and its answers.
 *
 * The header is "HYLL", a byte that is 1 if it is sparse, three unused, and the cached count, low
 * byte first, whose top bit says that it is stale. A dense body is six bits for each register, low
 * bit first. A sparse body is runs of equal registers:
 *
 *     00nnnnnn             n + 1 zeros
 *     01nnnnnn nnnnnnnn    the same
 *     1rrrrrnn             n + 1 registers of r + 1
 */
#include "venn/values/hyperloglog.h"

#include "avx2.h"
#include "venn/base/cpu.h"

enum {
    FORM_OFFSET = 4,
    COUNT_OFFSET = 8,
    HEADER_SIZE = 16,
    DENSE_SIZE = HEADER_SIZE + SKETCH_REGISTERS / 4 * 3,
    STALE = 0x80,
    RANK_MASK = 0x3f,
    LONG_ZEROS = 0x40,
    RANKED = 0x80,
    SHORT_ZEROS_MAX = 64,
    RANKED_RUN_MAX = 4,
    SPARSE_RANK_MAX = 32,
};

typedef struct {
    const uint8_t *at;
    size_t size;
} Bytes;

/* It is too long for a handle to hold, so the room is not used. */
static Bytes bytes_of(const Value *hll) {
    StringRoom room;
    Slice bytes = string_bytes(hll, &room);
    return (Bytes){(const uint8_t *)bytes.data, bytes.length};
}

static uint8_t *edit(Value *hll) {
    return (uint8_t *)string_edit(hll, 0);
}

Value hll_new(void) {
    Value hll = string_make_text(SLICE("HYLL\1\0\0\0\0\0\0\0\0\0\0\0\x7f\xff"), 0);
    edit(&hll)[HEADER_SIZE - 1] = STALE;
    return hll;
}

bool hll_is_one(const Value *string) {
    if (string_length(string) < HEADER_SIZE) {
        return false;
    }
    Bytes bytes = bytes_of(string);
    return memcmp(bytes.at, "HYLL", FORM_OFFSET) == 0 &&
           (bytes.at[FORM_OFFSET] == 1 || (bytes.at[FORM_OFFSET] == 0 && bytes.size == DENSE_SIZE));
}

bool hll_is_dense(const Value *hll) {
    return bytes_of(hll).at[FORM_OFFSET] == 0;
}

bool hll_cached_count(const Value *hll, uint64_t *count) {
    *count = bytes_load64(bytes_of(hll).at + COUNT_OFFSET);
    return !(bytes_of(hll).at[HEADER_SIZE - 1] & STALE);
}

void hll_cache_count(Value *hll, uint64_t count) {
    memcpy(edit(hll) + COUNT_OFFSET, &count, sizeof count);
}

/* Four registers are three bytes. */

static uint32_t load_group(const uint8_t *dense, size_t index) {
    const uint8_t *at = dense + HEADER_SIZE + index / 4 * 3;
    return at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16;
}

static void store_group(uint8_t *dense, size_t index, uint32_t group) {
    memcpy(dense + HEADER_SIZE + index / 4 * 3, &group, 3);
}

static HllOutcome raise_dense(Value *hll, SketchMark mark) {
    uint32_t group = load_group(bytes_of(hll).at, mark.index);
    size_t shift = mark.index % 4 * 6;
    uint32_t old = group >> shift & RANK_MASK;
    if (old >= mark.rank) {
        return HLL_SAME;
    }
    store_group(edit(hll), mark.index, group + ((mark.rank - old) << shift));
    return HLL_CHANGED;
}

static void read_dense(const uint8_t *dense, Sketch *sketch) {
#ifdef __x86_64__
    if (cpu_has_avx2()) {
        avx2_raise_registers(sketch, dense + HEADER_SIZE);
        return;
    }
#endif
    for (size_t index = 0; index < SKETCH_REGISTERS; index += 4) {
        uint32_t group = load_group(dense, index);
        for (size_t i = 0; i < 4; i++) {
            sketch_note(sketch, (SketchMark){index + i, (uint8_t)(group >> (6 * i) & RANK_MASK)});
        }
    }
}

static void pack_dense(uint8_t *dense, const Sketch *sketch) {
#ifdef __x86_64__
    if (cpu_has_avx2()) {
        avx2_pack_registers(dense + HEADER_SIZE, sketch);
        return;
    }
#endif
    for (size_t index = 0; index < SKETCH_REGISTERS; index += 4) {
        uint32_t group = 0;
        for (size_t i = 0; i < 4; i++) {
            group |= (uint32_t)sketch->registers[index + i] << (6 * i);
        }
        store_group(dense, index, group);
    }
}

static void write_dense(Value *hll, const Sketch *sketch) {
    uint8_t *dense = (uint8_t *)string_edit(hll, DENSE_SIZE);
    dense[FORM_OFFSET] = 0;
    pack_dense(dense, sketch);
    string_splice(hll, DENSE_SIZE, string_length(hll) - DENSE_SIZE, SLICE(""));
}

typedef struct {
    size_t length;
    uint8_t rank;
    uint8_t size; /* in bytes */
} Run;

/* A run that is cut off reads as if a zero byte followed. */
static Run run_at(Bytes bytes, size_t offset) {
    unsigned first = bytes.at[offset];
    if (first & RANKED) {
        return (Run){first % RANKED_RUN_MAX + 1, (uint8_t)((first ^ RANKED) / RANKED_RUN_MAX + 1),
                     1};
    }
    if (first & LONG_ZEROS) {
        unsigned second = offset + 1 < bytes.size ? bytes.at[offset + 1] : 0;
        return (Run){((first ^ LONG_ZEROS) << 8 | second) + 1, 0, 2};
    }
    return (Run){first + 1, 0, 1};
}

/* Returns the bytes written, which for no registers are none. */
static size_t encode_run(uint8_t *out, size_t length, uint8_t rank) {
    if (length == 0) {
        return 0;
    }
    if (rank > 0) {
        out[0] = (uint8_t)(RANKED + (rank - 1U) * RANKED_RUN_MAX + (length - 1));
        return 1;
    }
    if (length <= SHORT_ZEROS_MAX) {
        out[0] = (uint8_t)(length - 1);
        return 1;
    }
    out[0] = (uint8_t)(LONG_ZEROS | (length - 1) >> 8);
    out[1] = (uint8_t)(length - 1);
    return 2;
}

/* Only checks the runs if `sketch` is NULL. */
static bool read_sparse(Bytes bytes, Sketch *sketch) {
    size_t index = 0;
    for (size_t offset = HEADER_SIZE; offset < bytes.size;) {
        Run run = run_at(bytes, offset);
        if (run.length > SKETCH_REGISTERS - index) {
            return false;
        }
        for (size_t i = 0; sketch && run.rank > 0 && i < run.length; i++) {
            sketch_note(sketch, (SketchMark){index + i, run.rank});
        }
        index += run.length;
        offset += run.size;
    }
    return index == SKETCH_REGISTERS;
}

bool hll_read(const Value *hll, Sketch *sketch) {
    if (!hll_is_dense(hll)) {
        return read_sparse(bytes_of(hll), sketch);
    }
    read_dense(bytes_of(hll).at, sketch);
    return true;
}

bool hll_make_dense(Value *hll) {
    if (hll_is_dense(hll)) {
        return true;
    }
    Sketch sketch = {0};
    bool is_sound = hll_read(hll, &sketch);
    if (is_sound) {
        write_dense(hll, &sketch);
    }
    return is_sound;
}

/* The start of a run, and its first register. */
typedef struct {
    size_t offset;
    size_t index;
} Place;

#define FIRST_PLACE ((Place){HEADER_SIZE, 0})

/* Joins neighbours of one rank, no further on than Redis looks. */
static void join_runs(Value *hll, size_t offset) {
    enum { STEPS = 5 };
    for (int step = 0; step < STEPS && offset + 1 < bytes_of(hll).size; step++) {
        Run run = run_at(bytes_of(hll), offset);
        Run next = run_at(bytes_of(hll), offset + 1);
        if (run.rank > 0 && next.rank == run.rank && run.length + next.length <= RANKED_RUN_MAX) {
            uint8_t joined[2];
            size_t size = encode_run(joined, run.length + next.length, run.rank);
            string_splice(hll, offset, 2, (Slice){(const char *)joined, size});
        } else {
            offset += run.size;
        }
    }
}

/* Searches from `*from`, and leaves there a place from which any later register can be sought. */
static HllOutcome raise_sparse(Value *hll, SketchMark mark, size_t sparse_max, Place *from) {
    Bytes bytes = bytes_of(hll);
    Place before = *from;
    Place place = *from;
    Run run = {0};
    while (place.offset < bytes.size &&
           mark.index >= place.index + (run = run_at(bytes, place.offset)).length) {
        *from = before;
        before = place;
        place = (Place){place.offset + run.size, place.index + run.length};
    }
    if (place.offset + run.size > bytes.size || place.offset == bytes.size) {
        return HLL_DAMAGED;
    }
    if (run.rank >= mark.rank) {
        return HLL_SAME;
    }
    uint8_t parts[5];
    size_t size = encode_run(parts, mark.index - place.index, run.rank);
    size += encode_run(parts + size, 1, mark.rank);
    size += encode_run(parts + size, place.index + run.length - mark.index - 1, run.rank);
    if (mark.rank > SPARSE_RANK_MAX ||
        (size > run.size && bytes.size + size - run.size > sparse_max)) {
        return hll_make_dense(hll) ? raise_dense(hll, mark) : HLL_DAMAGED;
    }
    string_splice(hll, place.offset, run.size, (Slice){(const char *)parts, size});
    join_runs(hll, before.offset);
    return HLL_CHANGED;
}

HllOutcome hll_add(Value *hll, const Slice *members, size_t count, size_t sparse_max) {
    /* Damage must show before the first change. */
    if (count > 1 && !hll_is_dense(hll) && !read_sparse(bytes_of(hll), NULL)) {
        return HLL_DAMAGED;
    }
    HllOutcome outcome = HLL_SAME;
    for (size_t i = 0; i < count; i++) {
        SketchMark mark = sketch_mark(members[i]);
        HllOutcome step = hll_is_dense(hll) ? raise_dense(hll, mark)
                                            : raise_sparse(hll, mark, sparse_max, &FIRST_PLACE);
        outcome = step == HLL_SAME ? outcome : step;
    }
    if (outcome == HLL_CHANGED) {
        edit(hll)[HEADER_SIZE - 1] |= STALE;
    }
    return outcome;
}

/* The first register from `index` on that is not 0, or SKETCH_REGISTERS. */
static size_t next_set(const Sketch *sketch, size_t index) {
    while (index + 8 <= SKETCH_REGISTERS && bytes_load64(sketch->registers + index) == 0) {
        index += 8;
    }
    while (index < SKETCH_REGISTERS && sketch->registers[index] == 0) {
        index++;
    }
    return index;
}

void hll_write(Value *hll, const Sketch *sketch, size_t sparse_max) {
    Place place = FIRST_PLACE;
    bool is_dense = hll_is_dense(hll);
    for (size_t index = 0; !is_dense && (index = next_set(sketch, index)) < SKETCH_REGISTERS;
         index++) {
        raise_sparse(hll, (SketchMark){index, sketch->registers[index]}, sparse_max, &place);
        is_dense = hll_is_dense(hll);
    }
    if (is_dense) {
        write_dense(hll, sketch);
    }
    edit(hll)[HEADER_SIZE - 1] |= STALE;
}

void hll_describe(const Value *hll, Buffer *text) {
    Bytes bytes = bytes_of(hll);
    for (size_t offset = HEADER_SIZE; offset < bytes.size;) {
        Run run = run_at(bytes, offset);
        const char *gap = offset > HEADER_SIZE ? " " : "";
        if (run.rank > 0) {
            buffer_printf(text, "%sv:%u,%zu", gap, run.rank, run.length);
        } else {
            buffer_printf(text, "%s%c:%zu", gap, run.size == 1 ? 'z' : 'Z', run.length);
        }
        offset += run.size;
    }
}
