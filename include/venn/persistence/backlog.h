/* The latest part of a replication stream, which all replicas read from. An offset counts the bytes
 * of the stream before a position. */
#pragma once

#include "venn/containers/deque.h"
#include "venn/resp/reply.h"

typedef struct {
    Deque blocks;
    uint64_t start; /* of what is kept */
    uint64_t end;
} Backlog;

/* An empty one, which goes on from `offset`. */
Backlog backlog_make(uint64_t offset);
void backlog_release(Backlog *backlog);
size_t backlog_memory(const Backlog *backlog);

void backlog_append(Backlog *backlog, Slice bytes);
/* Moves about `max` of the pending bytes, or all if they are fewer. */
void backlog_take(Backlog *backlog, Reply *source, size_t max);
/* Copies up to `max` bytes from `offset`, which is not before `start`. Returns how many. */
size_t backlog_read(const Backlog *backlog, uint64_t offset, size_t max, Reply *out);
/* Forgets what lies before `offset`, a bounded amount at a time. */
void backlog_trim(Backlog *backlog, uint64_t offset);
