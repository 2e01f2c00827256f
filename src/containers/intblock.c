/* Blocks are large, so that the tree above them is small and algebra runs long between
 * boundaries. Three things keep a large block cheap:
 *
 * - A search interpolates between the first and last keys, and so touches two or three cache
 *   lines, which can be prefetched. Uneven keys fall back on a binary search.
 * - The allocation is the smallest size class that holds the items.
 * - A block is as narrow as its span allows. A distant key widens a small block, but starts a new
 *   one beside a large block. */
#include "intblock.h"

#include "venn/base/mem.h"

enum {
    /* What a widening may add, in bytes, to save a block: a few times its share of the tree. */
    WIDENING_ALLOWANCE = 256,
    /* How many keys around an estimated rank are searched. */
    NEIGHBOURHOOD = 32,
    SMALLEST_ROOM = 16,
};

/* Rounds up as the allocator does, to one of four sizes a doubling. */
static size_t room_for(size_t bytes) {
    size_t step = SMALLEST_ROOM;
    while (step * 8 < bytes) {
        step *= 2;
    }
    return (bytes + step - 1) & ~(step - 1);
}

static size_t intblock_bytes(const IntBlock *block) {
    return (size_t)block->count * block->width;
}

static void intblock_resize(IntBlock *block, size_t bytes) {
    size_t room = room_for(bytes);
    if (room != block->room) {
        block->items = mem_realloc(block->items, room);
        block->room = (uint16_t)room;
        block->memory = (uint16_t)mem_size(block->items);
    }
}

static void intblock_reserve(IntBlock *block, size_t bytes) {
    if (bytes > block->room) {
        intblock_resize(block, bytes);
    }
}

/* Rewrites the items as `width`-byte offsets from `first`. */
static void intblock_recode(IntBlock *block, uint64_t first, size_t width) {
    if (first == block->first && width == block->width) {
        return;
    }
    char old[INTBLOCK_BYTES];
    Packed keys = intblock_keys(block);
    keys.items = memcpy(old, block->items, intblock_bytes(block));
    intblock_reserve(block, keys.count * width);
    packed_convert(&keys, block->items, width, first);
    block->first = first;
    block->width = (uint8_t)width;
}

static IntBlock intblock_from(Packed keys) {
    IntBlock block = {.first = packed_at(&keys, 0), .last = packed_last(&keys)};
    block.count = (uint16_t)keys.count;
    block.width = (uint8_t)packed_width_for(block.last - block.first);
    intblock_resize(&block, intblock_bytes(&block));
    packed_convert(&keys, block.items, block.width, block.first);
    return block;
}

IntBlock intblock_of(uint64_t key) {
    return intblock_from((Packed){&key, 1, sizeof key, 0});
}

IntBlock intblock_copy(const IntBlock *block) {
    return intblock_from(intblock_keys(block));
}

/* Halved, because a signed number converts in one instruction. */
static double distance_of(uint64_t offset) {
    return (double)(int64_t)(offset >> 1);
}

/* Keys for each unit of distance_of. Any offset in the block times this is below the count. */
static double intblock_density(const IntBlock *block) {
    return (block->count - 0.5) / (distance_of(block->last - block->first) + 1);
}

/* Interpolates, and then corrects by how far off the key found there is. */
PER_WIDTH size_t neighbourhood_start(const IntBlock *block, uint64_t offset, size_t width) {
    double density = intblock_density(block);
    double distance = distance_of(offset);
    ptrdiff_t guess = (ptrdiff_t)(distance * density);
    double found = distance_of(packed_load(block->items, (size_t)guess, width));
    ptrdiff_t start = guess + (ptrdiff_t)((distance - found) * density) - NEIGHBOURHOOD / 2;
    ptrdiff_t highest = block->count - NEIGHBOURHOOD;
    start = start < highest ? start : highest;
    return start > 0 ? (size_t)start : 0;
}

/* How many of the items are below `offset`. Narrow ones take a few vector comparisons. */
PER_WIDTH size_t neighbourhood_rank(const char *items, uint64_t offset, size_t width) {
    if (width > 2) {
        return packed_bisect(&(Packed){items, NEIGHBOURHOOD, width, 0}, 0, NEIGHBOURHOOD, offset);
    }
    uint16_t rank = 0;
    for (size_t i = 0; i < NEIGHBOURHOOD; i++) {
        rank = (uint16_t)(rank + ((uint16_t)packed_load(items, i, 2) < (uint16_t)offset));
    }
    return rank;
}

PER_WIDTH size_t intblock_rank_at(const IntBlock *block, uint64_t offset, size_t width) {
    if (block->count > NEIGHBOURHOOD) {
        size_t start = neighbourhood_start(block, offset, width);
        size_t rank = neighbourhood_rank(block->items + start * width, offset, width);
        if (rank > 0 && rank < NEIGHBOURHOOD) {
            return start + rank;
        }
    }
    return packed_rank(&(Packed){block->items, block->count, width, 0}, offset);
}

size_t intblock_rank(const IntBlock *block, uint64_t key) {
    if (key <= block->first || key > block->last) {
        return key <= block->first ? 0 : block->count;
    }
    uint64_t offset = key - block->first;
    return block->width == 2   ? intblock_rank_at(block, offset, 2)
           : block->width == 4 ? intblock_rank_at(block, offset, 4)
                               : intblock_rank_at(block, offset, 8);
}

void intblock_prefetch(const IntBlock *block, uint64_t key) {
    if (key < block->first || key > block->last) {
        return;
    }
    size_t guess = (size_t)(ptrdiff_t)(distance_of(key - block->first) * intblock_density(block));
    size_t at = guess * block->width;
    size_t end = intblock_bytes(block) - 1;
    mem_prefetch(block->items + at);
    mem_prefetch(block->items + (at > CACHE_LINE ? at - CACHE_LINE : 0));
    mem_prefetch(block->items + (at + CACHE_LINE < end ? at + CACHE_LINE : end));
}

static size_t intblock_width_with(const IntBlock *block, uint64_t key) {
    uint64_t first = key < block->first ? key : block->first;
    uint64_t last = key > block->last ? key : block->last;
    size_t width = packed_width_for(last - first);
    return width > block->width ? width : block->width;
}

bool intblock_accepts(const IntBlock *block, uint64_t key) {
    size_t width = intblock_width_with(block, key);
    return block->count * width < INTBLOCK_BYTES &&
           block->count * (width - block->width) <= WIDENING_ALLOWANCE;
}

void intblock_insert(IntBlock *block, size_t rank, uint64_t key) {
    intblock_recode(block, rank == 0 ? key : block->first, intblock_width_with(block, key));
    intblock_reserve(block, intblock_bytes(block) + block->width);
    packed_insert(block->items, block->count++, block->width, rank, key - block->first);
    block->last = key > block->last ? key : block->last;
}

void intblock_trim(IntBlock *block) {
    intblock_recode(block, block->first, packed_width_for(block->last - block->first));
    intblock_resize(block, intblock_bytes(block));
}

bool intblock_delete(IntBlock *block, size_t rank) {
    packed_delete(block->items, block->count--, block->width, rank);
    Packed keys = intblock_keys(block);
    if (rank == keys.count) {
        block->last = packed_last(&keys);
    } else if (rank == 0) {
        intblock_recode(block, packed_at(&keys, 0), block->width);
    }
    /* The slack keeps a block at the edge of a size class from moving at every change. */
    size_t bytes = intblock_bytes(block);
    if (room_for(bytes + bytes / 32 + block->width) >= block->room) {
        return false;
    }
    intblock_trim(block);
    return true;
}

/* Adds keys that are above the block's own, and for which it has the width and the room. */
static void intblock_append(IntBlock *block, const Packed *keys) {
    packed_convert(keys, block->items + intblock_bytes(block), block->width, block->first);
    block->count = (uint16_t)(block->count + keys->count);
    block->last = packed_last(keys);
}

/* How many of the first of `keys` fit at the block's present width. */
static size_t intblock_fitting(const IntBlock *block, Packed keys) {
    size_t vacant = (size_t)INTBLOCK_BYTES / block->width - block->count;
    uint64_t reach = UINT64_MAX >> (64 - 8 * block->width);
    keys.count = keys.count < vacant ? keys.count : vacant;
    return block->first > UINT64_MAX - reach ? keys.count
                                             : packed_rank_after(&keys, block->first + reach);
}

void intblock_extend(IntBlock *block, Packed *keys) {
    while (keys->count && intblock_accepts(block, packed_at(keys, 0))) {
        intblock_reserve(block, INTBLOCK_BYTES);
        intblock_recode(block, block->first, intblock_width_with(block, packed_at(keys, 0)));
        Packed taken = packed_take(keys, intblock_fitting(block, *keys));
        intblock_append(block, &taken);
    }
}

/* The widest gap in the middle half. It parts clusters, so that each can be narrow. Among even
 * keys it falls anywhere, which keeps blocks from all growing in step, and so from all being at
 * the wasteful end of a size class at once. */
static size_t split_rank(const Packed *keys) {
    size_t best = keys->count * 3 / 8;
    uint64_t widest = packed_at(keys, best) - packed_at(keys, best - 1);
    for (size_t rank = keys->count / 4; rank < keys->count * 3 / 4; rank++) {
        uint64_t gap = packed_at(keys, rank) - packed_at(keys, rank - 1);
        if (gap > widest) {
            widest = gap;
            best = rank;
        }
    }
    return best;
}

IntBlock intblock_split(IntBlock *block) {
    Packed high = intblock_keys(block);
    Packed low = packed_take(&high, split_rank(&high));
    IntBlock upper = intblock_from(high);
    block->count = (uint16_t)low.count;
    block->last = packed_last(&low);
    intblock_trim(block);
    return upper;
}

bool intblock_should_join(const IntBlock *low, const IntBlock *high) {
    size_t bytes = ((size_t)low->count + high->count) * packed_width_for(high->last - low->first);
    return bytes <= INTBLOCK_BYTES / 2 &&
           bytes <= intblock_bytes(low) + intblock_bytes(high) + WIDENING_ALLOWANCE;
}

void intblock_join(IntBlock *low, const IntBlock *high) {
    Packed keys = intblock_keys(high);
    intblock_recode(low, low->first, packed_width_for(high->last - low->first));
    intblock_resize(low, (low->count + keys.count) * low->width);
    intblock_append(low, &keys);
}

bool intblock_is_sound(const IntBlock *block) {
    Packed keys = intblock_keys(block);
    return (keys.width == 2 || keys.width == 4 || keys.width == 8) && keys.count > 0 &&
           intblock_bytes(block) <= block->room && block->room <= INTBLOCK_BYTES &&
           block->memory == mem_size(block->items) && packed_at(&keys, 0) == block->first &&
           packed_last(&keys) == block->last && packed_ascends(&keys);
}
