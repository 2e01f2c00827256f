/* Each victim is the worst of a fresh sample, drawn from all databases in proportion to their keys.
 * Three times `samples` are drawn, which makes up for remembering no runners-up.
 *
 * A deleted key's record stays in its arena as a gap, until another key takes it or compaction
 * closes it. If gaps counted, evicting a small key would seem to gain nothing. So they do not, and
 * under a limit the arenas are kept tight instead. */
#include "db.h"
#include "venn/base/mem.h"

enum { STEP_KEYS = 16, DRAWS_PER_SAMPLE = 3 };

void keyspace_follow_limit(Keyspace *keyspace, const MemoryLimit *limit) {
    keyspace->limit = limit;
    keyspace->memory_when_empty = mem_used_for(MEM_DATA);
}

size_t keyspace_counted_memory(const Keyspace *keyspace) {
    size_t bytes = mem_used_for(MEM_DATA);
    for (const Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        bytes -= arena_waste(&db->contents.keys.entries.arena);
    }
    return bytes;
}

static bool is_over_limit(const Keyspace *keyspace) {
    size_t limit = keyspace->limit->bytes;
    return limit > 0 && mem_used_for(MEM_DATA) > limit && keyspace_counted_memory(keyspace) > limit;
}

static bool spares_lasting_keys(EvictionPolicy policy) {
    return policy < ALLKEYS_LRU;
}

static size_t db_count_candidates(const Db *db) {
    EvictionPolicy policy = db->keyspace->limit->policy;
    if (policy == NO_EVICTION) {
        return 0;
    }
    return spares_lasting_keys(policy) ? db_deadline_count(db) : db_count(db);
}

static size_t count_candidates(const Keyspace *keyspace) {
    size_t count = 0;
    for (size_t i = 0; i < keyspace->db_count; i++) {
        count += db_count_candidates(&keyspace->dbs[i]);
    }
    return count;
}

static Handle handle_by_deadline(const Db *db, size_t rank) {
    SkipEntry entry;
    skiplist_read(&db->contents.keys.deadlines, rank, 1, &entry);
    return entry.handle;
}

/* The higher, the sooner it should go. */
static int64_t staleness(const Db *db, const Entry *entry, int64_t now) {
    EvictionPolicy policy = db->keyspace->limit->policy;
    if (policy == VOLATILE_TTL) {
        return -entry_deadline(entry);
    }
    int64_t idle = entry_idle_seconds(entry, now);
    return policy_counts_uses(policy) ? idle - ((int64_t)db_frequency(db, entry, now) << 32) : idle;
}

typedef struct {
    Db *db; /* NULL while there is none */
    Handle handle;
    int64_t staleness;
} Victim;

/* Returns false for a key that a job has locked, and for a view. */
static bool consider(Victim *victim, Db *db, Handle handle, int64_t now) {
    if (lock_is_held(db_lock_on(db, key_at(db, handle))) || db_is_view(db, key_at(db, handle))) {
        return false;
    }
    Victim candidate = {db, handle, staleness(db, entry_at(db, handle), now)};
    if (!victim->db || candidate.staleness > victim->staleness) {
        *victim = candidate;
    }
    return true;
}

static void consider_soonest(Victim *victim, Db *db, int64_t now) {
    for (size_t rank = 0; rank < db_deadline_count(db); rank++) {
        if (consider(victim, db, handle_by_deadline(db, rank), now)) {
            return;
        }
    }
}

static void consider_sample(Victim *victim, Db *db, size_t draws, int64_t now) {
    Keyspace *keyspace = db->keyspace;
    const Dict *keys = &db->contents.keys.entries;
    Handle handles[DRAWS_PER_SAMPLE * EVICTION_SAMPLES_MAX];
    for (size_t i = 0; i < draws; i++) {
        handles[i] =
            spares_lasting_keys(keyspace->limit->policy)
                ? handle_by_deadline(db, random_below(&keyspace->random, db_deadline_count(db)))
                : hashtable_random(&keys->table, &keyspace->random);
        arena_prefetch(&keys->arena, handles[i]);
    }
    for (size_t i = 0; i < draws; i++) {
        consider(victim, db, handles[i], now);
    }
}

static Victim choose(Keyspace *keyspace, size_t candidates, int64_t now) {
    EvictionPolicy policy = keyspace->limit->policy;
    bool at_random = policy == VOLATILE_RANDOM || policy == ALLKEYS_RANDOM;
    size_t draws = at_random ? 1 : DRAWS_PER_SAMPLE * keyspace->limit->samples;
    Victim victim = {0};
    /* The draws are shared out like a ruler's marks, laid at a random offset along all the keys. */
    size_t position = random_below(&keyspace->random, candidates);
    for (Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        position += draws * db_count_candidates(db);
        if (policy == VOLATILE_TTL) {
            consider_soonest(&victim, db, now);
        } else if (position >= candidates) {
            consider_sample(&victim, db, position / candidates, now);
            position %= candidates;
        }
    }
    return victim;
}

/* The first key that is due on the shelf and that no job has, or NO_HANDLE. */
static Handle first_due(const Db *db, const Shelf *shelf, int64_t now) {
    for (size_t rank = 0; rank < shelf->deadlines.count; rank++) {
        SkipEntry first;
        skiplist_read(&shelf->deadlines, rank, 1, &first);
        if (!entry_is_expired(shelf_entry(shelf, first.handle), now)) {
            break;
        }
        Slice key = shelf_name(shelf, first.handle);
        if (!lock_is_held(db_lock_on(db, key))) {
            return dict_find(&db->contents.keys.entries, key);
        }
    }
    return NO_HANDLE;
}

/* No live key goes, and no write is refused, for the sake of what has expired. */
static bool reap_one(Keyspace *keyspace, int64_t now) {
    for (Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        Handle due = first_due(db, &db->contents.keys, now);
        if (due != NO_HANDLE) {
            db_expire(db, due);
            return true;
        }
        due = keyspace_may_have_due_members(keyspace, now) ? first_due(db, &db->contents.timed, now)
                                                           : NO_HANDLE;
        if (due != NO_HANDLE) {
            db_reap_members(db, due, now, REAP_STEP_MEMBERS / STEP_KEYS);
            return true;
        }
    }
    return false;
}

static bool only_views_are_left(const Keyspace *keyspace) {
    size_t views = 0;
    for (const Db *db = keyspace->dbs; db < keyspace->dbs + keyspace->db_count; db++) {
        const Shelf *shelf = &db->contents.views;
        Handle handle;
        for (Handle position = 0; arena_walk(&shelf->entries.arena, &position, &handle, 1) > 0;) {
            const Entry *entry = db_peek(db, shelf_name(shelf, handle));
            views +=
                entry && (entry->has_deadline || !spares_lasting_keys(keyspace->limit->policy));
        }
    }
    return views == count_candidates(keyspace);
}

Room keyspace_make_room(Keyspace *keyspace, int64_t now) {
    if (keyspace_keeps_expired(keyspace)) {
        return ROOM_ENOUGH;
    }
    size_t misses = 0;
    for (size_t tries = 0; is_over_limit(keyspace); tries++) {
        /* How much a flush gives back is known only once a worker has done it. */
        if (keyspace->flushes_under_way > 0) {
            return ROOM_FREEING;
        }
        if (tries == STEP_KEYS) {
            return misses < STEP_KEYS              ? ROOM_COMING
                   : only_views_are_left(keyspace) ? ROOM_NONE
                                                   : ROOM_LOCKED;
        }
        if (reap_one(keyspace, now)) {
            continue;
        }
        size_t candidates = count_candidates(keyspace);
        if (candidates == 0) {
            return ROOM_NONE;
        }
        Victim victim = choose(keyspace, candidates, now);
        if (victim.db) {
            db_discard(victim.db, victim.handle, (KeyEvent){EVENTS_EVICTED, "evicted"});
            keyspace->stats.evicted++;
        } else {
            misses++;
        }
    }
    return ROOM_ENOUGH;
}

/* From an evenly spaced sample. */
static size_t db_volatile_memory(const Db *db) {
    enum { SAMPLES_MAX = 256 };
    size_t count = db_deadline_count(db);
    size_t samples = count < SAMPLES_MAX ? count : SAMPLES_MAX;
    size_t bytes = 0;
    for (size_t i = 0; i < samples; i++) {
        Handle handle = handle_by_deadline(db, (2 * i + 1) * count / (2 * samples));
        Slice key = key_at(db, handle);
        if (!db_lock_on(db, key).exclusive) {
            bytes += key.length + sizeof(Entry) + sizeof(Stamp) +
                     value_memory(&entry_at(db, handle)->value);
        }
    }
    return samples > 0 ? bytes / samples * count : 0;
}

bool keyspace_can_keep(const Keyspace *keyspace, size_t added, size_t replaced) {
    const MemoryLimit *limit = keyspace->limit;
    if (added <= replaced || keyspace->is_replica || !is_over_limit(keyspace)) {
        return true;
    }
    if (keyspace->flushes_under_way > 0 ||
        (limit->policy != NO_EVICTION && !spares_lasting_keys(limit->policy))) {
        return keyspace->memory_when_empty + added <= limit->bytes;
    }
    size_t freeable = replaced;
    for (size_t i = 0; limit->policy != NO_EVICTION && i < keyspace->db_count; i++) {
        freeable += db_volatile_memory(&keyspace->dbs[i]);
    }
    return keyspace_counted_memory(keyspace) - limit->bytes <= freeable;
}
