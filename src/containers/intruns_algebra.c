/* Walks two sets block beside block. Where the current blocks overlap, the packed kernels combine
 * them. A block that ends before the other begins is either kept whole, or left by a search from
 * the root that passes any number of blocks at once: that is why a small set against a huge one
 * costs in proportion to the small one. */
#include "intruns_private.h"

#include "packed_algebra.h"

typedef struct {
    const IntTree *tree;
    IntPath path;
    Packed rest;   /* of the current block, and empty only at the end of the set */
    uint64_t last; /* of the current block */
} Reader;

static void reader_enter(Reader *reader, const IntBlock *block) {
    reader->rest = block ? intblock_keys(block) : (Packed){0};
    reader->last = block ? block->last : 0;
}

static void reader_refill(Reader *reader) {
    if (reader->rest.count == 0) {
        reader_enter(reader, inttree_next(&reader->path));
    }
}

/* Moves to the lowest key that is at least `key`. */
static void reader_seek(Reader *reader, uint64_t key) {
    const IntBlock *block = inttree_seek(reader->tree, key, &reader->path);
    reader_enter(reader, block);
    if (block) {
        packed_skip(&reader->rest, intblock_rank(block, key));
        reader_refill(reader);
    }
}

static void reader_open(Reader *reader, const IntRuns *runs) {
    reader->tree = &runs->tree;
    reader_seek(reader, 0);
}

static void reader_copy_block(Reader *reader, IntRuns *result) {
    intruns_extend(result, reader->rest);
    reader_enter(reader, inttree_next(&reader->path));
}

/* If the block of `reader` ends before `other` begins, moves on and returns true. The keys passed
 * go to `result`, unless that is NULL. */
static bool reader_catch_up(Reader *reader, const Reader *other, IntRuns *result) {
    uint64_t key = packed_at(&other->rest, 0);
    if (reader->last >= key) {
        return false;
    }
    if (result) {
        reader_copy_block(reader, result);
    } else {
        reader_seek(reader, key);
    }
    return true;
}

/* Moves on until the two blocks overlap. False once either set has ended. */
static bool readers_meet(Reader *a, IntRuns *a_result, Reader *b, IntRuns *b_result) {
    while (a->rest.count && b->rest.count) {
        if (!reader_catch_up(a, b, a_result) && !reader_catch_up(b, a, b_result)) {
            return true;
        }
    }
    return false;
}

static void reader_drain(Reader *reader, IntRuns *result) {
    while (result && reader->rest.count) {
        reader_copy_block(reader, result);
    }
}

static IntRuns *intruns_combine(const IntRuns *a_runs, const IntRuns *b_runs, Keep keep) {
    IntRuns *result = intruns_new();
    IntRuns *a_result = keep & KEEP_ONLY_A ? result : NULL;
    IntRuns *b_result = keep & KEEP_ONLY_B ? result : NULL;
    WindowResult window;
    Reader a;
    Reader b;
    reader_open(&a, a_runs);
    reader_open(&b, b_runs);
    while (readers_meet(&a, a_result, &b, b_result)) {
        intruns_extend(result, packed_combine_window(&a.rest, &b.rest, keep, &window));
        reader_refill(&a);
        reader_refill(&b);
    }
    reader_drain(&a, a_result);
    reader_drain(&b, b_result);
    intruns_trim(result);
    return result;
}

IntRuns *intruns_intersection(const IntRuns *a, const IntRuns *b) {
    return intruns_combine(a, b, KEEP_COMMON);
}

IntRuns *intruns_union(const IntRuns *a, const IntRuns *b) {
    return intruns_combine(a, b, KEEP_ALL);
}

IntRuns *intruns_difference(const IntRuns *a, const IntRuns *b) {
    return intruns_combine(a, b, KEEP_ONLY_A);
}

size_t intruns_intersection_count(const IntRuns *a, const IntRuns *b, size_t limit) {
    Reader a_reader;
    Reader b_reader;
    reader_open(&a_reader, a);
    reader_open(&b_reader, b);
    size_t count = 0;
    while (count < limit && readers_meet(&a_reader, NULL, &b_reader, NULL)) {
        count += packed_count_window(&a_reader.rest, &b_reader.rest);
        reader_refill(&a_reader);
        reader_refill(&b_reader);
    }
    return count < limit ? count : limit;
}
