/* A lookup is a long chain of steps, each waiting for the last. Those of several keys overlap when
 * they are made ahead, side by side. Each then leaves a *hint* of where it ended. The lookup proper
 * checks that against the keys on both sides, so any hint is safe for any set at any time. */
#include "intruns_private.h"
#include "venn/base/slice.h"

typedef struct {
    uint32_t key; /* its low half */
    IntWay way;
    uint32_t rank;
} Hint;

enum { HINT_BITS = 9 };

static _Thread_local Hint hints[1 << HINT_BITS];

static Hint *hint_for(uint64_t key) {
    return &hints[word_slot(key, HINT_BITS)];
}

static const IntBlock *hinted_block(const IntRuns *runs, const Hint *hint, uint64_t key) {
    const IntBlock *block =
        hint->key == (uint32_t)key ? inttree_follow(&runs->tree, hint->way) : NULL;
    return block && block->first <= key && key <= block->last ? block : NULL;
}

void intruns_prefetch(const IntRuns *runs, int64_t value) {
    uint64_t key = packed_key_of(value);
    Hint *hint = hint_for(key);
    *hint = (Hint){.key = (uint32_t)key};
    const IntBlock *block = inttree_find(&runs->tree, key, &hint->way);
    if (block) {
        intblock_prefetch(block, key);
    }
}

void intruns_look_ahead(const IntRuns *runs, int64_t value) {
    uint64_t key = packed_key_of(value);
    Hint *hint = hint_for(key);
    const IntBlock *block = hinted_block(runs, hint, key);
    if (block) {
        hint->rank = (uint32_t)intblock_rank(block, key);
    }
}

static bool is_rank_of(const Packed *keys, size_t rank, uint64_t key) {
    return rank > 0 && rank < keys->count && packed_at(keys, rank - 1) < key &&
           key <= packed_at(keys, rank);
}

bool intruns_contains(const IntRuns *runs, int64_t value) {
    uint64_t key = packed_key_of(value);
    const Hint *hint = hint_for(key);
    const IntBlock *block = hinted_block(runs, hint, key);
    size_t rank = block ? hint->rank : 0;
    block = block ? block : inttree_find(&runs->tree, key, &(IntWay){0});
    if (!block) {
        return false;
    }
    Packed keys = intblock_keys(block);
    return packed_has_at(&keys, is_rank_of(&keys, rank, key) ? rank : intblock_rank(block, key),
                         key);
}
