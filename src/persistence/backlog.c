/* Blocks of one size, each for a fixed range of offsets, so that an offset finds its block. */
#include "venn/persistence/backlog.h"

#include "venn/base/mem.h"

enum { BLOCK_SIZE = 16 * 1024, TRIMMED_BLOCKS_MAX = 256 };

static char *block_at(const Backlog *backlog, size_t index) {
    return *(char **)deque_at(&backlog->blocks, index);
}

static size_t index_of(const Backlog *backlog, uint64_t offset) {
    return offset / BLOCK_SIZE - backlog->start / BLOCK_SIZE;
}

/* Sets `*length` to as much of it as the block has from there. */
static char *place_of(const Backlog *backlog, uint64_t offset, size_t *length) {
    size_t within = offset % BLOCK_SIZE;
    *length = *length < BLOCK_SIZE - within ? *length : BLOCK_SIZE - within;
    return block_at(backlog, index_of(backlog, offset)) + within;
}

static void drop_blocks(Backlog *backlog, size_t count) {
    for (size_t i = 0; i < count; i++) {
        MEM_AS_BUFFERS(mem_free(block_at(backlog, i)));
    }
    if (count > 0) {
        MEM_AS_BUFFERS(deque_remove(&backlog->blocks, 0, count));
    }
}

Backlog backlog_make(uint64_t offset) {
    return (Backlog){deque_make(sizeof(char *)), offset, offset};
}

void backlog_release(Backlog *backlog) {
    drop_blocks(backlog, backlog->blocks.count);
    MEM_AS_BUFFERS(deque_release(&backlog->blocks));
    backlog->start = backlog->end;
}

size_t backlog_memory(const Backlog *backlog) {
    return backlog->blocks.count * BLOCK_SIZE + deque_memory(&backlog->blocks);
}

void backlog_append(Backlog *backlog, Slice bytes) {
    Deque *blocks = &backlog->blocks;
    while (bytes.length > 0) {
        if (index_of(backlog, backlog->end) == blocks->count) {
            MEM_AS_BUFFERS(*(char **)deque_insert(blocks, blocks->count) = mem_alloc(BLOCK_SIZE));
        }
        size_t length = bytes.length;
        char *place = place_of(backlog, backlog->end, &length);
        memcpy(place, bytes.data, length);
        backlog->end += length;
        bytes = (Slice){bytes.data + length, bytes.length - length};
    }
}

void backlog_take(Backlog *backlog, Reply *source, size_t max) {
    for (Slice part; max > 0 && reply_peek(source, &part, 1, max) > 0; max -= part.length) {
        backlog_append(backlog, part);
        reply_consume(source, part.length);
    }
}

size_t backlog_read(const Backlog *backlog, uint64_t offset, size_t max, Reply *out) {
    uint64_t at = offset;
    uint64_t stop =
        offset < backlog->end && max < backlog->end - offset ? offset + max : backlog->end;
    while (at < stop) {
        size_t length = stop - at;
        const char *place = place_of(backlog, at, &length);
        reply_append(out, (Slice){place, length});
        at += length;
    }
    return at - offset;
}

void backlog_trim(Backlog *backlog, uint64_t offset) {
    uint64_t furthest = backlog->start + (uint64_t)TRIMMED_BLOCKS_MAX * BLOCK_SIZE;
    furthest = furthest < backlog->end ? furthest : backlog->end;
    offset = offset < furthest ? offset : furthest;
    if (offset > backlog->start) {
        drop_blocks(backlog, index_of(backlog, offset));
        backlog->start = offset;
    }
}
