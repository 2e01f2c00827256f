/* The shares that hold a block are always the newest ones at the time when it is retired. So it
 * goes to the newest, with a note of the oldest. A share that closes passes a block to the next
 * older share if that one holds it too, and else frees it. No share keeps what it cannot see, which
 * bounds it by one copy of its container however many others come and go.
 *
 * One lock guards all of this. It is held for a few steps, never to copy or free a block, and a
 * container without open shares almost never takes it. */
#include "venn/containers/sharing.h"

#include "venn/base/allocator.h"
#include "venn/base/list.h"
#include "venn/base/slice.h"

#include <assert.h>
#include <endian.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { CHAIN_BITS = 12 };

typedef struct {
    void **blocks;
    size_t count;
    size_t capacity;
    size_t bytes;
} Blocks;

/* Retired blocks that the same shares hold. */
typedef struct Batch {
    struct Batch *next;
    uint64_t oldest; /* when the oldest of those shares was opened */
    Blocks blocks;
} Batch;

typedef struct Lender Lender;
typedef _Atomic(Lender *) LenderLink;

/* A container that has open shares. */
struct Lender {
    LenderLink next;
    LenderLink *chain;
    const void *container; /* NULL once it is forgotten */
    Link shares;           /* oldest first */
    uint64_t opened;
    size_t retired_bytes;
};

struct Share {
    Link link;
    Lender *lender;
    uint64_t number; /* among its lender's shares, from 1 */
    uint64_t time;
    Batch *retired;
    Blocks own; /* needs no lock */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static LenderLink chains[1 << CHAIN_BITS];
static _Atomic uint64_t now; /* ticks when a share opens */

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* A forked child may change values, and has no worker to let go of the lock. */
static void guard_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

static LenderLink *chain_of(const void *container) {
    return &chains[word_slot((uintptr_t)container, CHAIN_BITS)];
}

static Lender *find(const void *container) {
    Lender *lender = *chain_of(container);
    while (lender && lender->container != container) {
        lender = lender->next;
    }
    return lender;
}

/* Holds the lock unless it returns NULL. Whoever emptied a chain had finished reading, so the
 * caller may then write or free without it. */
static Lender *lock_lender(const void *container) {
    if (!*chain_of(container)) {
        return NULL;
    }
    lock();
    Lender *lender = find(container);
    if (!lender) {
        unlock();
    }
    return lender;
}

static Lender *lender_new(const void *container) {
    Lender *lender = mem_alloc(sizeof *lender);
    LenderLink *chain = chain_of(container);
    *lender = (Lender){.next = *chain, .chain = chain, .container = container};
    list_init(&lender->shares);
    *chain = lender;
    return lender;
}

static void lender_free(Lender *lender) {
    assert(lender->retired_bytes == 0);
    LenderLink *link = lender->chain;
    while (*link != lender) {
        link = &(*link)->next;
    }
    *link = lender->next;
    mem_free(lender);
}

/* The share before `link`, which for the list's head is the newest. NULL if there is none. */
static Share *share_before(const Lender *lender, const Link *link) {
    assert(link->previous);
    return link->previous == &lender->shares ? NULL : CONTAINER_OF(link->previous, Share, link);
}

Share *share_open(const void *container) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
    Share *share = mem_alloc(sizeof *share);
    lock();
    Lender *lender = find(container);
    lender = lender ? lender : lender_new(container);
    *share = (Share){.lender = lender, .number = ++lender->opened, .time = ++now};
    list_append(&lender->shares, &share->link);
    unlock();
    mem_count_as(outer);
    return share;
}

/* To the caller's purpose this is the same as freeing the block. Returns its size. */
static size_t blocks_add(Blocks *list, void *block) {
    size_t size = mem_size(block);
    MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
    mem_recount(outer, MEM_SNAPSHOTS, size);
    list->blocks = mem_reserve(list->blocks, &list->capacity, list->count + 1, sizeof block);
    list->blocks[list->count++] = block;
    list->bytes += size;
    mem_count_as(outer);
    return size;
}

static void blocks_free(Blocks *list) {
    for (size_t i = 0; i < list->count; i++) {
        mem_free(list->blocks[i]);
    }
    mem_free(list->blocks);
}

void *share_keep(Share *share, void *block) {
    blocks_add(&share->own, block);
    return block;
}

/* Returns the batches that nobody holds any more. */
static Batch *withdraw(Share *share) {
    Lender *lender = share->lender;
    Share *older = share_before(lender, &share->link);
    Batch *unheld = NULL;
    for (Batch *batch = share->retired, *next; batch; batch = next) {
        next = batch->next;
        bool held = older && older->time >= batch->oldest;
        Batch **list = held ? &older->retired : &unheld;
        batch->next = *list;
        *list = batch;
        lender->retired_bytes -= held ? 0 : batch->blocks.bytes;
    }
    list_remove(&share->link);
    if (list_is_empty(&lender->shares)) {
        lender_free(lender);
    }
    return unheld;
}

void share_close(Share *share) {
    if (!share) {
        return;
    }
    MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
    lock();
    Batch *unheld = withdraw(share);
    unlock();
    for (Batch *next; unheld; unheld = next) {
        next = unheld->next;
        blocks_free(&unheld->blocks);
        mem_free(unheld);
    }
    blocks_free(&share->own);
    mem_free(share);
    mem_count_as(outer);
}

/* The oldest share that holds a block of that age which was born at that time, or NULL. */
static const Share *oldest_holder(const Lender *lender, Age age, uint64_t birth) {
    const Share *oldest = NULL;
    for (const Share *share = share_before(lender, &lender->shares);
         share && share->time > birth && (age == AGE_MAX || share->number + age > lender->opened);
         share = share_before(lender, &share->link)) {
        oldest = share;
    }
    return oldest;
}

static Batch *batch_for(Share *newest, const Share *oldest) {
    Batch *batch = newest->retired;
    while (batch && batch->oldest != oldest->time) {
        batch = batch->next;
    }
    if (!batch) {
        MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
        batch = mem_alloc(sizeof *batch);
        mem_count_as(outer);
        *batch = (Batch){.next = newest->retired, .oldest = oldest->time};
        newest->retired = batch;
    }
    return batch;
}

static void drop(const void *container, void *block, Age age, uint64_t birth) {
    Lender *lender = lock_lender(container);
    const Share *oldest = lender ? oldest_holder(lender, age, birth) : NULL;
    if (oldest) {
        Batch *batch = batch_for(share_before(lender, &lender->shares), oldest);
        lender->retired_bytes += blocks_add(&batch->blocks, block);
    }
    if (lender) {
        unlock();
    }
    if (!oldest) {
        mem_free(block);
    }
}

void sharing_drop_aged(const void *container, void *block, Age age) {
    drop(container, block, age, 0);
}

static bool is_held(const void *container, Age age) {
    const Lender *lender = lock_lender(container);
    if (!lender) {
        return false;
    }
    bool held = oldest_holder(lender, age, 0) != NULL;
    unlock();
    return held;
}

void *sharing_own(const void *container, void *block, Age *age, size_t size,
                  void *(*allocate)(size_t size)) {
    void *own = block;
    if (is_held(container, *age)) {
        /* Scattered writes copy most of a container within a few thousand commands. */
        allocator_avoid_huge_pages();
        /* The copy comes first: another thread may free a block the moment that it is retired. */
        own = memcpy(allocate(size), block, size);
        sharing_drop_aged(container, block, *age);
    }
    *age = 0;
    return own;
}

/* If the time outgrows a Birth, blocks seem older than they are, and are only kept longer. */
Birth sharing_now(void) {
    uint64_t time = htole64(now);
    Birth birth;
    memcpy(birth.bytes, &time, sizeof birth.bytes);
    return birth;
}

void sharing_drop_born(const void *container, void *block, Birth birth) {
    if (!*chain_of(container)) {
        mem_free(block);
        return;
    }
    uint64_t time = 0;
    memcpy(&time, birth.bytes, sizeof birth.bytes);
    drop(container, block, AGE_MAX, le64toh(time));
}

void sharing_forget(const void *container) {
    Lender *lender = lock_lender(container);
    if (lender) {
        lender->container = NULL;
        unlock();
    }
}

bool sharing_is_open(const void *container) {
    bool is_open = lock_lender(container) != NULL;
    if (is_open) {
        unlock();
    }
    return is_open;
}

size_t sharing_retired(const void *container) {
    const Lender *lender = lock_lender(container);
    if (!lender) {
        return 0;
    }
    size_t bytes = lender->retired_bytes;
    unlock();
    return bytes;
}
