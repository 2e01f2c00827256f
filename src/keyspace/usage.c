/* An entry's `usage` has two forms: the second of its last use or, under an LFU policy, the minute
 * of that and a frequency. A bit tells which, so a change of policy finds nothing that it misreads.
 * Both clocks wrap, the first after 17 years and the second after 4. */
#include "db.h"

enum {
    COUNTED = 1 << 29,
    SECONDS_MASK = COUNTED - 1,
    FREQUENCY_BITS = 8,
    FREQUENCY_MAX = (1 << FREQUENCY_BITS) - 1,
    MINUTES_MASK = SECONDS_MASK >> FREQUENCY_BITS,
    FREQUENCY_OF_NEW_KEY = 5, /* above that of keys long unused, so that it is not the next to go */
};

static void set_second(const Entry *entry, int64_t second) {
    entry_writable(entry)->usage = (uint32_t)second & SECONDS_MASK;
}

static void set_frequency(const Entry *entry, unsigned frequency, int64_t now) {
    uint32_t minute = (uint32_t)(now / 60000) & MINUTES_MASK;
    entry_writable(entry)->usage = (COUNTED | minute << FREQUENCY_BITS | frequency) & USAGE_MAX;
}

/* 0 for a moment in the future, since the clock may step back. */
static uint32_t elapsed(uint32_t then, int64_t now, uint32_t mask) {
    uint32_t difference = ((uint32_t)now - then) & mask;
    return difference > mask / 2 ? 0 : difference;
}

uint32_t entry_idle_seconds(const Entry *entry, int64_t now) {
    uint32_t usage = entry->usage;
    return usage & COUNTED ? 60 * elapsed(usage >> FREQUENCY_BITS, now / 60000, MINUTES_MASK)
                           : elapsed(usage, now / 1000, SECONDS_MASK);
}

unsigned db_frequency(const Db *db, const Entry *entry, int64_t now) {
    unsigned earned = entry->usage & COUNTED ? entry->usage & FREQUENCY_MAX : FREQUENCY_OF_NEW_KEY;
    size_t period = db->keyspace->limit->decay_minutes;
    size_t lost = period > 0 ? entry_idle_seconds(entry, now) / 60 / period : 0;
    return lost < earned ? earned - (unsigned)lost : 0;
}

static void count_use(Db *db, const Entry *entry, int64_t now) {
    unsigned frequency = db_frequency(db, entry, now);
    size_t steps = frequency > FREQUENCY_OF_NEW_KEY ? frequency - FREQUENCY_OF_NEW_KEY : 0;
    size_t odds = steps * db->keyspace->limit->log_factor + 1;
    frequency += frequency < FREQUENCY_MAX && random_below(&db->keyspace->random, odds) == 0;
    set_frequency(entry, frequency, now);
}

void db_touch(Db *db, const Entry *entry, int64_t now, bool writes) {
    EvictionPolicy policy = db->keyspace->limit->policy;
    if (policy_counts_uses(policy)) {
        count_use(db, entry, now);
    } else if (writes || (policy != VOLATILE_LRM && policy != ALLKEYS_LRM)) {
        set_second(entry, now / 1000);
    }
}

void db_set_usage(const Db *db, const Entry *entry, Usage usage, int64_t now) {
    if (policy_counts_uses(db->keyspace->limit->policy)) {
        set_frequency(entry, usage.has_frequency ? usage.frequency : FREQUENCY_OF_NEW_KEY, now);
    } else {
        uint64_t idle = usage.idle_seconds;
        set_second(entry,
                   now / 1000 - (int64_t)(idle < SECONDS_MASK / 2 ? idle : SECONDS_MASK / 2));
    }
}

Usage db_usage(const Db *db, const Entry *entry, int64_t now) {
    EvictionPolicy policy = db->keyspace->limit->policy;
    if (policy_counts_uses(policy)) {
        return (Usage){.frequency = (uint8_t)db_frequency(db, entry, now), .has_frequency = true};
    }
    bool by_age = policy == VOLATILE_LRU || policy == ALLKEYS_LRU || policy == VOLATILE_LRM ||
                  policy == ALLKEYS_LRM;
    return (Usage){.idle_seconds = by_age ? entry_idle_seconds(entry, now) : 0};
}
