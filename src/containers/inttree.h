/* The directory of integer runs: blocks in key order, found by key or by rank. */
#pragma once

#include "intblock.h"

/* A level is added only after some 31 times as many insertions as the one before took. */
enum { INTTREE_MAX_LEVELS = 14 };

typedef struct IntNode IntNode;

/* All zeros is an empty tree. It owns its blocks, whose ranges of keys never overlap. */
typedef struct {
    IntNode *root;
    size_t levels;
    size_t count;  /* of keys */
    size_t memory; /* of nodes and blocks */
} IntTree;

/* The way to a block, valid until a block is inserted or taken. Level 0 is the leaf. */
typedef struct {
    IntNode *nodes[INTTREE_MAX_LEVELS];
    uint8_t slots[INTTREE_MAX_LEVELS];
    size_t levels;
    size_t count;  /* of the block, when it was reached */
    size_t memory; /* likewise */
} IntPath;

/* The slots that lead to a block, as the digits of a number. */
typedef uint32_t IntWay;

IntTree inttree_copy(const IntTree *tree);
/* Makes `view` a read-only tree over the same blocks, until the share is closed. */
Share *inttree_snapshot(IntTree *tree, IntTree *view);
void inttree_release(IntTree *tree);
/* As arena_defrag. */
bool inttree_defrag(IntTree *tree, size_t step);

/* Both give the last block that starts at or below `key`, or else the first block, or else NULL. */
const IntBlock *inttree_find(const IntTree *tree, uint64_t key, IntWay *way);
IntBlock *inttree_seek(const IntTree *tree, uint64_t key, IntPath *path);
/* The block that any number leads to now, or NULL. */
const IntBlock *inttree_follow(const IntTree *tree, IntWay way);
/* Moves to the next block. At the last one it returns NULL. */
IntBlock *inttree_next(IntPath *path);
/* The key that has `rank` keys below it. */
uint64_t inttree_at(const IntTree *tree, size_t rank);
/* How many keys are below `key`. */
size_t inttree_rank(const IntTree *tree, uint64_t key);

/* Must come before each change to a block. Returns it. */
static inline IntBlock *inttree_to_write(IntTree *tree, IntBlock *block) {
    if (__builtin_expect(block->age > 0, 0)) {
        block->items = sharing_own(tree, block->items, &block->age, block->room, mem_alloc);
        block->memory = (uint16_t)mem_size(block->items);
    }
    return block;
}

/* Must follow each change to the block that `path` leads to. */
void inttree_refresh(IntTree *tree, IntPath *path);
void inttree_insert(IntTree *tree, IntBlock block);
/* Hands the block that starts at `first` over to the caller, who reads and then drops it. */
IntBlock inttree_take(IntTree *tree, uint64_t first);
void inttree_drop(IntTree *tree, const IntBlock *block);

bool inttree_is_sound(const IntTree *tree);
