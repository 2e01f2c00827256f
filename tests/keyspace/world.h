/* A keyspace whose executor holds its tasks until the test runs them. */
#pragma once

#include "containers/numbered_keys.h"
#include "venn/keyspace/locks.h"
#include "venn/keyspace/write.h"
#include "venn/values/set.h"
#include "venn/values/string.h"
#include "venn/values/zset.h"

enum { DBS = 3, NOW = 1000000 };

typedef struct {
    Executor executor;
    Link tasks;
    Keyspace *keyspace;
    KeyspaceStats *stats;
    Db *db; /* the first */
    Db *other_db;
} World;

static const ValueLimits world_limits = {512, 128, 64, 128, 64, .set_integer_runs = true};

static inline void hold_task(Executor *executor, Task *task) {
    list_append(&((World *)executor)->tasks, &task->link);
}

static inline void world_init(World *world) {
    world->executor.submit = hold_task;
    list_init(&world->tasks);
    world->keyspace = keyspace_new(DBS, &world->executor);
    world->stats = keyspace_stats(world->keyspace);
    world->db = keyspace_db(world->keyspace, 0);
    world->other_db = keyspace_db(world->keyspace, 1);
}

/* Returns how many there were. */
static inline size_t world_run_tasks(World *world) {
    size_t count = 0;
    for (; !list_is_empty(&world->tasks); count++) {
        Task *task = CONTAINER_OF(world->tasks.next, Task, link);
        list_remove(&task->link);
        task->run(task);
        task->finish(task);
    }
    return count;
}

static inline void world_release(World *world) {
    world_run_tasks(world);
    keyspace_free(world->keyspace);
}

/* Runs upkeep until none is due. */
static inline void world_settle(World *world, int64_t now, bool reap) {
    for (size_t steps = 0; keyspace_maintain(world->keyspace, now, reap); steps++) {
        assert_in_range(steps, 0, 10000);
    }
}

static inline const Entry *put_value(Db *db, Slice key, Value value, int64_t deadline) {
    const Entry *entry = db_put(db, key, value, NOW);
    return deadline == NO_DEADLINE ? entry : db_set_deadline(db, key, entry, deadline);
}

static inline const Entry *put_string(Db *db, Slice key, int64_t deadline) {
    return put_value(db, key, string_make_text(SLICE("a value that takes some memory"), 0),
                     deadline);
}

static inline Set set_of(size_t count) {
    Set set = set_new(SLICE("a"), count, &world_limits);
    for (size_t number = 0; number < count; number++) {
        KeyRoom room;
        set_add_one(&set, key_in(&room, number), &world_limits);
    }
    return set;
}
