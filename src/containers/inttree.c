/* A B+ tree whose leaves hold blocks. A slot's entry in `firsts` is exactly the lowest key beneath
 * it, and a slot that leads to a node also counts the keys beneath it, which makes a draw by rank
 * exact however unevenly the blocks are filled.
 *
 * Two levels hold millions of dense keys, and stay in cache. Full nodes are split on the way down.
 * On the way up from a removal, neighbours are joined when they fit well within one node. */
#include "inttree.h"

#include "venn/base/allocator.h"
#include "venn/base/mem.h"

enum {
    GROUP = 8,                  /* a search picks one of GROUP groups, then one of GROUP slots */
    FANOUT = GROUP * GROUP - 1, /* one fewer leaves a node just within a size class */
    JOINED_MAX = FANOUT * 2 / 3,
    SMALL_ROOT = 3, /* the slots of a small set's only node */
    WAY_BITS = 6,
    WAY_BASE = 1 << WAY_BITS,
    WAY_LEVELS_MAX = 32 / WAY_BITS,
};

_Static_assert(FANOUT <= WAY_BASE, "a digit of a way names any slot");

typedef union {
    IntBlock block;
    struct {
        IntNode *child;
        size_t count;
    };
} Slot;

struct IntNode {
    uint64_t firsts[GROUP * GROUP]; /* UINT64_MAX past the slots in use */
    size_t used;
    size_t capacity;
    Slot slots[];
};

static void node_truncate(IntNode *node, size_t used) {
    node->used = used;
    memset(node->firsts + used, 0xff, sizeof node->firsts - used * sizeof(uint64_t));
}

static IntNode *node_resize(IntTree *tree, IntNode *node, size_t capacity) {
    tree->memory -= mem_size(node);
    node = mem_realloc(node, sizeof(IntNode) + capacity * sizeof(Slot));
    tree->memory += mem_size(node);
    node->capacity = capacity;
    return node;
}

static IntNode *node_new(IntTree *tree, size_t capacity) {
    IntNode *node = node_resize(tree, NULL, capacity);
    node_truncate(node, 0);
    return node;
}

static void node_free(IntTree *tree, IntNode *node) {
    tree->memory -= mem_size(node);
    mem_free(node);
}

/* The comparisons of a round do not wait for each other, as a binary search's would. */
static inline size_t node_search(const IntNode *node, uint64_t key) {
    size_t group = 0;
#pragma GCC unroll 8
    for (size_t i = 1; i < GROUP; i++) {
        group += node->firsts[i * GROUP] <= key;
    }
    const uint64_t *firsts = node->firsts + group * GROUP;
    size_t slot = group * GROUP;
#pragma GCC unroll 8
    for (size_t i = 1; i < GROUP; i++) {
        slot += firsts[i] <= key;
    }
    return slot < node->used ? slot : node->used - 1;
}

static size_t slot_count(const Slot *slot, size_t level) {
    return level ? slot->count : slot->block.count;
}

static size_t node_count(const IntNode *node, size_t level) {
    size_t count = 0;
    for (size_t i = 0; i < node->used; i++) {
        count += slot_count(&node->slots[i], level);
    }
    return count;
}

static void node_put(IntNode *node, size_t index, uint64_t first, Slot slot) {
    size_t after = node->used++ - index;
    memmove(node->firsts + index + 1, node->firsts + index, after * sizeof(uint64_t));
    memmove(node->slots + index + 1, node->slots + index, after * sizeof(Slot));
    node->firsts[index] = first;
    node->slots[index] = slot;
}

static void node_drop(IntNode *node, size_t index) {
    size_t after = --node->used - index;
    memmove(node->firsts + index, node->firsts + index + 1, after * sizeof(uint64_t));
    memmove(node->slots + index, node->slots + index + 1, after * sizeof(Slot));
    node->firsts[node->used] = UINT64_MAX;
}

/* Moves the slots of `from`, starting at `start`, to the end of `to`. */
static void node_move_tail(IntNode *to, IntNode *from, size_t start) {
    size_t moved = from->used - start;
    memcpy(to->firsts + to->used, from->firsts + start, moved * sizeof(uint64_t));
    memcpy(to->slots + to->used, from->slots + start, moved * sizeof(Slot));
    to->used += moved;
    node_truncate(from, start);
}

static IntNode *node_copy(IntTree *tree, const IntNode *node, size_t level) {
    IntNode *copy = node_new(tree, node->capacity);
    for (size_t i = 0; i < node->used; i++) {
        const Slot *from = &node->slots[i];
        Slot slot;
        if (level) {
            slot = (Slot){.child = node_copy(tree, from->child, level - 1), .count = from->count};
        } else {
            slot.block = intblock_copy(&from->block);
            tree->memory += slot.block.memory;
        }
        node_put(copy, i, node->firsts[i], slot);
    }
    return copy;
}

IntTree inttree_copy(const IntTree *tree) {
    IntTree copy = {.levels = tree->levels, .count = tree->count};
    if (tree->root) {
        copy.root = node_copy(&copy, tree->root, tree->levels - 1);
    }
    return copy;
}

static IntNode *node_snapshot(Share *share, IntTree *tree, IntNode *node, size_t level) {
    size_t size = sizeof(IntNode) + node->used * sizeof(Slot);
    IntNode *view = mem_alloc(sizeof(IntNode) + node->capacity * sizeof(Slot));
    share_keep(share, memcpy(view, node, size));
    tree->memory += mem_size(view) - mem_size(node);
    for (size_t i = 0; i < node->used; i++) {
        if (level) {
            view->slots[i].child = node_snapshot(share, tree, node->slots[i].child, level - 1);
        } else {
            age_advance(&node->slots[i].block.age);
        }
    }
    return view;
}

Share *inttree_snapshot(IntTree *tree, IntTree *view) {
    Share *share = share_open(tree);
    *view = *tree;
    if (tree->root) {
        view->root = node_snapshot(share, view, tree->root, tree->levels - 1);
    }
    return share;
}

void inttree_drop(IntTree *tree, const IntBlock *block) {
    sharing_drop(tree, block->items, block->age);
}

static void node_free_all(IntTree *tree, IntNode *node, size_t level) {
    for (size_t i = 0; i < node->used; i++) {
        if (level) {
            node_free_all(tree, node->slots[i].child, level - 1);
        } else {
            inttree_drop(tree, &node->slots[i].block);
        }
    }
    mem_free(node);
}

void inttree_release(IntTree *tree) {
    if (tree->root) {
        node_free_all(tree, tree->root, tree->levels - 1);
    }
    sharing_forget(tree);
    *tree = (IntTree){0};
}

/* Offers what starts at ranks from `start` up to `end`. The node's own first key has rank `at`. */
static IntNode *node_defrag(IntNode *node, size_t level, size_t at, size_t start, size_t end) {
    node = at >= start ? allocator_move(node) : node;
    for (Slot *slot = node->slots; slot < node->slots + node->used && at < end; slot++) {
        if (level > 0 && at + slot->count > start) {
            slot->child = node_defrag(slot->child, level - 1, at, start, end);
        } else if (level == 0 && at >= start) {
            slot->block.items = allocator_move(slot->block.items);
        }
        at += slot_count(slot, level);
    }
    return node;
}

bool inttree_defrag(IntTree *tree, size_t step) {
    enum { STEP_RANKS = 4096 };
    size_t end = (step + 1) * STEP_RANKS;
    if (tree->root) {
        tree->root = node_defrag(tree->root, tree->levels - 1, 0, end - STEP_RANKS, end);
    }
    return end < tree->count;
}

const IntBlock *inttree_find(const IntTree *tree, uint64_t key, IntWay *way) {
    const IntNode *node = tree->root;
    *way = 0;
    for (size_t level = tree->levels; node; level--) {
        size_t slot = node_search(node, key);
        *way = *way * WAY_BASE + (IntWay)slot;
        if (level == 1) {
            return &node->slots[slot].block;
        }
        node = node->slots[slot].child;
    }
    return NULL;
}

const IntBlock *inttree_follow(const IntTree *tree, IntWay way) {
    const IntNode *node = tree->levels <= WAY_LEVELS_MAX ? tree->root : NULL;
    for (size_t level = tree->levels; node; level--) {
        size_t slot = (way >> (level - 1) * WAY_BITS) % WAY_BASE;
        if (level == 1 || slot >= node->used) {
            return slot < node->used ? &node->slots[slot].block : NULL;
        }
        node = node->slots[slot].child;
    }
    return NULL;
}

static Slot *path_slot(const IntPath *path, size_t level) {
    return &path->nodes[level]->slots[path->slots[level]];
}

static IntBlock *path_arrive(IntPath *path) {
    IntBlock *block = &path_slot(path, 0)->block;
    path->count = block->count;
    path->memory = block->memory;
    return block;
}

IntBlock *inttree_seek(const IntTree *tree, uint64_t key, IntPath *path) {
    IntNode *node = tree->root;
    if (!node) {
        return NULL;
    }
    path->levels = tree->levels;
    for (size_t level = tree->levels - 1;; level--) {
        size_t slot = node_search(node, key);
        path->nodes[level] = node;
        path->slots[level] = (uint8_t)slot;
        if (level == 0) {
            return path_arrive(path);
        }
        node = node->slots[slot].child;
    }
}

IntBlock *inttree_next(IntPath *path) {
    size_t level = 0;
    while (path->slots[level] + 1U == path->nodes[level]->used) {
        if (++level == path->levels) {
            return NULL;
        }
    }
    path->slots[level]++;
    for (; level > 0; level--) {
        path->nodes[level - 1] = path_slot(path, level)->child;
        path->slots[level - 1] = 0;
    }
    return path_arrive(path);
}

uint64_t inttree_at(const IntTree *tree, size_t rank) {
    const Slot *slot = tree->root->slots;
    for (size_t level = tree->levels - 1;; level--) {
        for (; rank >= slot_count(slot, level); slot++) {
            rank -= slot_count(slot, level);
        }
        if (level == 0) {
            Packed keys = intblock_keys(&slot->block);
            return packed_at(&keys, rank);
        }
        slot = slot->child->slots;
    }
}

size_t inttree_rank(const IntTree *tree, uint64_t key) {
    IntPath path;
    const IntBlock *block = inttree_seek(tree, key, &path);
    size_t rank = block ? intblock_rank(block, key) : 0;
    for (size_t level = 0; block && level < path.levels; level++) {
        for (size_t slot = 0; slot < path.slots[level]; slot++) {
            rank += slot_count(&path.nodes[level]->slots[slot], level);
        }
    }
    return rank;
}

void inttree_refresh(IntTree *tree, IntPath *path) {
    const IntBlock *block = &path_slot(path, 0)->block;
    size_t gained = block->count - path->count; /* wraps for a loss */
    tree->count += gained;
    tree->memory += block->memory - path->memory;
    path->nodes[0]->firsts[path->slots[0]] = block->first;
    for (size_t level = 1; level < path->levels; level++) {
        path->nodes[level]->firsts[path->slots[level]] = path->nodes[level - 1]->firsts[0];
        path_slot(path, level)->count += gained;
    }
    path_arrive(path);
}

static void node_split_child(IntTree *tree, IntNode *node, size_t index, size_t child_level) {
    IntNode *upper = node_new(tree, FANOUT);
    node_move_tail(upper, node->slots[index].child, FANOUT / 2);
    size_t count = node_count(upper, child_level);
    node->slots[index].count -= count;
    node_put(node, index + 1, upper->firsts[0], (Slot){.child = upper, .count = count});
}

/* Leaves the root with a free slot. */
static void inttree_open_root(IntTree *tree) {
    IntNode *root = tree->root;
    if (!root) {
        tree->root = node_new(tree, SMALL_ROOT);
        tree->levels = 1;
    } else if (root->used == FANOUT) {
        tree->root = node_new(tree, FANOUT);
        tree->levels++;
        node_put(tree->root, 0, root->firsts[0], (Slot){.child = root, .count = tree->count});
    } else if (root->used == root->capacity) {
        tree->root = node_resize(tree, root, FANOUT);
    }
}

void inttree_insert(IntTree *tree, IntBlock block) {
    inttree_open_root(tree);
    IntNode *node = tree->root;
    for (size_t level = tree->levels - 1; level > 0; level--) {
        size_t index = node_search(node, block.first);
        if (node->slots[index].child->used == FANOUT) {
            node_split_child(tree, node, index, level - 1);
            index = node_search(node, block.first);
        }
        if (block.first < node->firsts[index]) {
            node->firsts[index] = block.first;
        }
        node->slots[index].count += block.count;
        node = node->slots[index].child;
    }
    size_t index = node->used ? node_search(node, block.first) : 0;
    node_put(node, index + (node->firsts[index] < block.first), block.first,
             (Slot){.block = block});
    tree->count += block.count;
    tree->memory += block.memory;
}

/* Joins the child at `index` and the one after it, if there is one and both are small. */
static void node_join_children(IntTree *tree, IntNode *node, size_t index) {
    Slot *low = &node->slots[index];
    if (index + 1 < node->used && low[0].child->used + low[1].child->used <= JOINED_MAX) {
        node_move_tail(low[0].child, low[1].child, 0);
        low[0].count += low[1].count;
        node_free(tree, low[1].child);
        node_drop(node, index + 1);
    }
}

static IntBlock node_take(IntTree *tree, IntNode *node, size_t level, uint64_t first) {
    size_t index = node_search(node, first);
    Slot slot = node->slots[index];
    if (level == 0) {
        node_drop(node, index);
        return slot.block;
    }
    IntBlock block = node_take(tree, slot.child, level - 1, first);
    if (slot.child->used == 0) {
        node_free(tree, slot.child);
        node_drop(node, index);
    } else {
        node->firsts[index] = slot.child->firsts[0];
        node->slots[index].count -= block.count;
        node_join_children(tree, node, index);
    }
    if (index > 0) {
        node_join_children(tree, node, index - 1);
    }
    return block;
}

static void inttree_shrink_root(IntTree *tree) {
    while (tree->levels > 1 && tree->root->used == 1) {
        IntNode *child = tree->root->slots[0].child;
        node_free(tree, tree->root);
        tree->root = child;
        tree->levels--;
    }
    if (tree->root->used == 0) {
        node_free(tree, tree->root);
        *tree = (IntTree){0};
    } else if (tree->root->used == 1 && tree->root->capacity > SMALL_ROOT) {
        tree->root = node_resize(tree, tree->root, SMALL_ROOT);
    }
}

IntBlock inttree_take(IntTree *tree, uint64_t first) {
    IntBlock block = node_take(tree, tree->root, tree->levels - 1, first);
    tree->count -= block.count;
    tree->memory -= block.memory;
    inttree_shrink_root(tree);
    return block;
}

/* What a check has passed so far. */
typedef struct {
    const IntBlock *block;
    size_t memory;
} Audit;

static bool block_is_sound_next(const IntBlock *block, Audit *audit) {
    bool in_order = !audit->block || audit->block->last < block->first;
    audit->block = block;
    audit->memory += block->memory;
    return in_order && intblock_is_sound(block);
}

static bool node_is_sound(const IntNode *node, size_t level, Audit *audit) {
    bool sound = node->used > 0 && node->used <= node->capacity && node->capacity <= FANOUT;
    audit->memory += mem_size(node);
    for (size_t i = 0; sound && i < GROUP * GROUP; i++) {
        if (i >= node->used) {
            sound = node->firsts[i] == UINT64_MAX;
        } else if (level == 0) {
            const IntBlock *block = &node->slots[i].block;
            sound = block_is_sound_next(block, audit) && node->firsts[i] == block->first;
        } else {
            const IntNode *child = node->slots[i].child;
            sound = node_is_sound(child, level - 1, audit) && child->capacity == FANOUT &&
                    node->firsts[i] == child->firsts[0] &&
                    node->slots[i].count == node_count(child, level - 1);
        }
    }
    return sound;
}

bool inttree_is_sound(const IntTree *tree) {
    if (!tree->root) {
        return tree->levels == 0 && tree->count == 0 && tree->memory == 0;
    }
    Audit audit = {0};
    return node_is_sound(tree->root, tree->levels - 1, &audit) && audit.memory == tree->memory &&
           tree->count == node_count(tree->root, tree->levels - 1);
}
