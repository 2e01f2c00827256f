/* Records of a byte-string key and a fixed-size payload, packed into pages and named by 32-bit
 * handles. A record stays where it is until it is removed or arena_tidy moves it. In an
 * arena that has had a snapshot only its handle does: any change may move its page. */
#pragma once

#include "venn/base/slice.h"
#include "venn/containers/sharing.h"

typedef uint32_t Handle;
#define NO_HANDLE UINT32_MAX

typedef struct ArenaPage ArenaPage;

typedef struct {
    ArenaPage *pages;
    Handle *holes;     /* for each record size, a list of free places; NULL while there is none */
    size_t live_bytes; /* in records */
    size_t page_bytes;
    size_t outside_bytes; /* in keys too long for a record */
    uint32_t page_count;
    uint32_t page_capacity;
    uint32_t open_page;   /* takes new records; NO_HANDLE when none does */
    uint32_t first_spare; /* no page number below this one is unused */
    Handle tidy_at;       /* how far compaction has come; NO_HANDLE when it is not under way */
    uint8_t payload_size;
    uint8_t short_size; /* of a short record's payload */
    uint8_t rounding;   /* one less than a record's alignment */
    /* For the owner to set: a large arena is then tidied once a sixteenth is waste. */
    bool tight : 1;
    bool has_widened : 1; /* a score has outgrown its record, so later ones get all eight bytes */
} Arena;

/* A payload is at most 64 bytes. Its size is a multiple of its alignment: 8 above 8 bytes, else 4.
 */
Arena arena_make(size_t payload_size);
/* In an *elastic* arena, a record may be *short*, and then has only the first `short_size` bytes of
 * the payload. Both sizes are multiples of 4, which is the alignment. One of scores is elastic. */
Arena arena_make_elastic(size_t payload_size, size_t short_size);
/* Handles mean the same in the copy. */
Arena arena_copy(const Arena *arena);
/* Makes `view` a read-only arena that stays as this one is now, until the share is closed. */
Share *arena_snapshot(Arena *arena, Arena *view);
/* Leaves an empty arena. */
void arena_release(Arena *arena);
size_t arena_memory(const Arena *arena);
/* The part of that which holds no record. */
size_t arena_waste(const Arena *arena);

/* Handles reach 14 GiB of records. Whoever adds records checks first that `count` more fit. */
bool arena_has_room(const Arena *arena, size_t count);

/* The payload is not initialised. */
Handle arena_add(Arena *arena, Slice key);
void arena_add_all(Arena *arena, const Slice *keys, size_t count);
void arena_remove(Arena *arena, Handle handle);

Slice arena_key(const Arena *arena, Handle handle);
/* In an arena that may have snapshots, the first is for reading only. */
void *arena_payload(const Arena *arena, Handle handle);
void *arena_payload_to_write(Arena *arena, Handle handle);
void arena_prefetch(const Arena *arena, Handle handle);

/* For an elastic arena. A long key gets a whole record anyway. arena_payload fits only those. */
Handle arena_add_short(Arena *arena, Slice key);
bool arena_is_short(const Arena *arena, Handle handle);
void *arena_elastic_payload(const Arena *arena, Handle handle);

/* For an arena whose payload is a score. A whole one that 32 bits hold takes only those, so the
 * payload of a record that the first has added is reached through the other two alone. */
Handle arena_add_scored(Arena *arena, Slice key, double score);
double arena_score(const Arena *arena, Handle handle);
/* False if the record has no room for it, and must be replaced. One from arena_add always has. */
bool arena_set_score(Arena *arena, Handle handle, double score);

/* Gives the next records in memory order, and returns how many: 0 at the end. `*position` starts
 * at 0. */
size_t arena_walk(const Arena *arena, Handle *position, Handle *out, size_t max);
/* The same, with their keys. */
size_t arena_walk_keys(const Arena *arena, Handle *position, Handle *out, Slice *keys, size_t max);

/* Told of a record that is moving. Both handles are valid during the call. */
typedef void ArenaMoveObserver(void *context, Handle from, Handle to);

/* Once removals have left the pages half empty, moves records out of sparse pages and frees
 * those. Does about `steps` records' worth of work, and returns whether more is due. */
bool arena_tidy(Arena *arena, size_t steps, ArenaMoveObserver *moved, void *context);

/* Offers the blocks of one small part to allocator_move. Steps count up from 0 while this returns
 * true. The arena has no open share, and may be changed between steps. Its pointers end, but not
 * its handles. `visit` may be NULL, and else is given each payload of the part. */
bool arena_defrag(Arena *arena, size_t step, void (*visit)(void *payload));

bool arena_is_sound(const Arena *arena);
