/* Decides which block a key goes to, and when blocks are started, split and joined.
 *
 * A key between two blocks goes to either one that accepts it, and else starts a block of its own.
 * Only a key inside a full block splits it. So keys that arrive in order, up or down, leave full
 * blocks behind them. */
#include "intruns_private.h"

#include "venn/base/allocator.h"
#include "venn/base/mem.h"

IntRuns *intruns_new(void) {
    return mem_zalloc(sizeof(IntRuns));
}

IntRuns *intruns_copy(const IntRuns *runs) {
    IntRuns *copy = intruns_new();
    copy->tree = inttree_copy(&runs->tree);
    return copy;
}

void intruns_free(IntRuns *runs) {
    if (runs) {
        inttree_release(&runs->tree);
        mem_free(runs);
    }
}

Share *intruns_snapshot(IntRuns *runs, IntRuns **view) {
    *view = intruns_new();
    Share *share = inttree_snapshot(&runs->tree, &(*view)->tree);
    share_keep(share, *view);
    return share;
}

size_t intruns_retired(const IntRuns *runs) {
    return sharing_retired(&runs->tree);
}

bool intruns_defrag(IntRuns **runs, size_t step) {
    if (step == 0) {
        *runs = allocator_move(*runs);
    }
    return inttree_defrag(&(*runs)->tree, step);
}

bool intruns_has_snapshot(const IntRuns *runs) {
    return sharing_is_open(&runs->tree);
}

size_t intruns_count(const IntRuns *runs) {
    return runs->tree.count;
}

size_t intruns_memory(const IntRuns *runs) {
    return mem_size(runs) + runs->tree.memory;
}

static bool block_has_at(const IntBlock *block, size_t rank, uint64_t key) {
    Packed keys = intblock_keys(block);
    return packed_has_at(&keys, rank, key);
}

/* Adds a key that `block`, to which `path` leads, has refused. */
static void intruns_add_refused(IntRuns *runs, IntPath *path, IntBlock *block, uint64_t key) {
    if (key > block->first && key < block->last) {
        IntBlock upper = intblock_split(inttree_to_write(&runs->tree, block));
        inttree_refresh(&runs->tree, path);
        inttree_insert(&runs->tree, upper);
        intruns_add(runs, packed_value_of(key));
        return;
    }
    IntBlock *next = key > block->last ? inttree_next(path) : NULL;
    if (next && intblock_accepts(next, key)) {
        intblock_insert(inttree_to_write(&runs->tree, next), 0, key);
        inttree_refresh(&runs->tree, path);
    } else {
        inttree_insert(&runs->tree, intblock_of(key));
    }
}

bool intruns_add(IntRuns *runs, int64_t value) {
    uint64_t key = packed_key_of(value);
    IntPath path;
    IntBlock *block = inttree_seek(&runs->tree, key, &path);
    if (!block) {
        inttree_insert(&runs->tree, intblock_of(key));
        return true;
    }
    size_t rank = intblock_rank(block, key);
    if (block_has_at(block, rank, key)) {
        return false;
    }
    if (intblock_accepts(block, key)) {
        intblock_insert(inttree_to_write(&runs->tree, block), rank, key);
        inttree_refresh(&runs->tree, &path);
    } else {
        intruns_add_refused(runs, &path, block, key);
    }
    return true;
}

/* Joins the block that `key` belongs to and the next, if they are better as one. */
static void intruns_join_next(IntRuns *runs, uint64_t key) {
    IntPath path;
    const IntBlock *low = inttree_seek(&runs->tree, key, &path);
    const IntBlock *next = low ? inttree_next(&path) : NULL;
    if (next && intblock_should_join(low, next)) {
        IntBlock high = inttree_take(&runs->tree, next->first);
        intblock_join(inttree_to_write(&runs->tree, inttree_seek(&runs->tree, key, &path)), &high);
        inttree_refresh(&runs->tree, &path);
        inttree_drop(&runs->tree, &high);
    }
}

/* Looks for joins on both sides of the block that starts, or started, at `first`. */
static void intruns_join_around(IntRuns *runs, uint64_t first) {
    intruns_join_next(runs, first);
    if (first > 0) {
        intruns_join_next(runs, first - 1);
    }
}

bool intruns_remove(IntRuns *runs, int64_t value) {
    uint64_t key = packed_key_of(value);
    IntPath path;
    IntBlock *block = inttree_seek(&runs->tree, key, &path);
    size_t rank = block ? intblock_rank(block, key) : 0;
    if (!block || !block_has_at(block, rank, key)) {
        return false;
    }
    if (block->count == 1) {
        IntBlock emptied = inttree_take(&runs->tree, key);
        inttree_drop(&runs->tree, &emptied);
        intruns_join_around(runs, key);
        return true;
    }
    bool shrank = intblock_delete(inttree_to_write(&runs->tree, block), rank);
    inttree_refresh(&runs->tree, &path);
    if (shrank) {
        intruns_join_around(runs, block->first);
    }
    return true;
}

void intruns_trim(IntRuns *runs) {
    IntPath path;
    IntBlock *last = inttree_seek(&runs->tree, UINT64_MAX, &path);
    if (last) {
        intblock_trim(inttree_to_write(&runs->tree, last));
        inttree_refresh(&runs->tree, &path);
    }
}

void intruns_extend(IntRuns *runs, Packed keys) {
    IntPath path;
    IntBlock *last = keys.count ? inttree_seek(&runs->tree, UINT64_MAX, &path) : NULL;
    if (last) {
        intblock_extend(inttree_to_write(&runs->tree, last), &keys);
        if (keys.count) {
            intblock_trim(last);
        }
        inttree_refresh(&runs->tree, &path);
    }
    while (keys.count) {
        IntBlock block = intblock_of(packed_at(&keys, 0));
        packed_skip(&keys, 1);
        intblock_extend(&block, &keys);
        if (keys.count) {
            intblock_trim(&block);
        }
        inttree_insert(&runs->tree, block);
    }
}

void intruns_append(IntRuns *runs, const int64_t *values, size_t count) {
    intruns_extend(runs, packed_of_values(values, count));
    intruns_trim(runs);
}

size_t intruns_read(const IntRuns *runs, int64_t from, int64_t *out, size_t max) {
    uint64_t key = packed_key_of(from);
    IntPath path;
    size_t count = 0;
    for (const IntBlock *block = inttree_seek(&runs->tree, key, &path); block && count < max;
         block = inttree_next(&path)) {
        Packed keys = intblock_keys(block);
        packed_skip(&keys, intblock_rank(block, key));
        keys.count = keys.count < max - count ? keys.count : max - count;
        packed_convert(&keys, out + count, sizeof *out, KEY_OF_ZERO);
        count += keys.count;
    }
    return count;
}

int64_t intruns_at(const IntRuns *runs, size_t rank) {
    return packed_value_of(inttree_at(&runs->tree, rank));
}

int64_t intruns_random(const IntRuns *runs, Random *random) {
    return intruns_at(runs, random_below(random, runs->tree.count));
}

bool intruns_is_sound(const IntRuns *runs) {
    return inttree_is_sound(&runs->tree);
}
