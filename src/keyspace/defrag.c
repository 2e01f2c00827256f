/* The allocator can give a page back only when every block on it is free, so after scattered
 * deletions most memory stays resident. A *pass* offers each block of the data to allocator_move.
 *
 * *Waste* is the free room on pages that are in use. Some of it lies around blocks that are no
 * data, and never goes. So what a fruitless pass leaves counts as stuck, and only waste beyond that
 * starts another. */
#include "venn/keyspace/defrag.h"

#include "db.h"
#include "venn/base/allocator.h"
#include "venn/base/clock.h"

enum {
    STEP_KEYS = 32,
    LOOK_EVERY_US = 1000 * 1000,
    RETRY_SKIPPED_US = 30 * 1000 * 1000,
    REST_PER_PASS = 3, /* times what its steps took */
};

typedef enum { STAGE_KEYS, STAGE_MEMBER_DEADLINES, STAGE_NAMES, STAGES } Stage;

/* A key of the shelf that is being scanned. It is looked up anew for each step. */
typedef struct {
    Slice *name;
    size_t step;
    bool has_moved;
} Unfinished;

static size_t waste_of(const AllocatorFigures *figures) {
    return figures->active > figures->allocated ? figures->active - figures->allocated : 0;
}

static size_t read_waste(void) {
    AllocatorFigures figures;
    return allocator_figures(&figures) ? waste_of(&figures) : 0;
}

void defrag_start(Defrag *defrag, int64_t now_us) {
    *defrag = (Defrag){.stats = defrag->stats,
                       .is_running = true,
                       .started_us = now_us,
                       .unfinished = deque_make(sizeof(Unfinished)),
                       .first_waste = read_waste(),
                       .first_used = mem_used()};
}

void defrag_stop(Defrag *defrag, int64_t now_us) {
    if (!defrag->is_running) {
        return;
    }
    for (size_t i = 0; i < defrag->unfinished.count; i++) {
        mem_free(((Unfinished *)deque_at(&defrag->unfinished, i))->name);
    }
    deque_release(&defrag->unfinished);
    defrag->is_running = false;
    defrag->stats.total_us += now_us - defrag->started_us;
}

/* Deletions behind a pass leave waste that it has had no chance to win. */
static void finish(Defrag *defrag, int64_t now_us) {
    defrag_stop(defrag, now_us);
    size_t waste = read_waste();
    bool has_gained = waste < defrag->first_waste - defrag->first_waste / 8;
    bool has_shrunk = mem_used() + waste / 8 < defrag->first_used;
    defrag->stuck = has_gained || has_shrunk ? 0 : waste;
    defrag->stuck_until_us = defrag->has_skipped ? now_us + RETRY_SKIPPED_US : INT64_MAX;
    defrag->look_us = now_us + REST_PER_PASS * defrag->busy_us;
}

static bool is_worth_a_pass(Defrag *defrag, const DefragSettings *settings) {
    AllocatorFigures figures;
    if (!allocator_figures(&figures)) {
        return false;
    }
    size_t waste = waste_of(&figures);
    defrag->stuck = waste < defrag->stuck ? waste : defrag->stuck;
    size_t gain = waste - defrag->stuck;
    return gain >= settings->ignore_bytes && gain > defrag->stuck / 4 &&
           gain >= figures.allocated / 100 * settings->threshold;
}

void defrag_tick(Defrag *defrag, const DefragSettings *settings, int64_t now_us) {
    if (!settings->is_on) {
        defrag_stop(defrag, now_us);
    } else if (!defrag->is_running && now_us >= defrag->look_us) {
        defrag->look_us = now_us + LOOK_EVERY_US;
        defrag->stuck = now_us < defrag->stuck_until_us ? defrag->stuck : 0;
        if (is_worth_a_pass(defrag, settings)) {
            defrag_start(defrag, now_us);
        }
    }
}

typedef struct {
    Defrag *defrag;
    Db *db;
    Shelf *shelf;
} Visit;

/* One step for a key, which may have gone. Returns whether it needs more. */
static bool work_on(const Visit *visit, Slice name, Entry *entry, Unfinished *work) {
    Defrag *defrag = visit->defrag;
    if (!entry) {
        return false;
    }
    if (lock_is_held(db_lock_on(visit->db, name)) || value_has_snapshot(&entry->value)) {
        defrag->has_skipped = true;
        return false;
    }
    size_t before = allocator_moves().moved;
    bool has_more = value_defrag(&entry->value, work->step++);
    work->has_moved |= allocator_moves().moved > before;
    if (!has_more) {
        ++*(work->has_moved ? &defrag->stats.key_hits : &defrag->stats.key_misses);
    }
    return has_more;
}

static void begin_key(void *context, Handle handle) {
    const Visit *visit = context;
    Slice name = shelf_name(visit->shelf, handle);
    Unfinished work = {0};
    if (work_on(visit, name, shelf_entry(visit->shelf, handle), &work)) {
        work.name = slices_clone(&name, 1);
        *(Unfinished *)deque_insert(&visit->defrag->unfinished, 0) = work;
    }
}

/* Returns whether the shelf needs more. */
static bool step_values(Defrag *defrag, Db *db, Shelf *shelf) {
    Visit visit = {defrag, db, shelf};
    Dict *entries = &shelf->entries;
    if (defrag->unfinished.count == 0) {
        defrag->cursor = hashtable_scan(&entries->table, &entries->arena, defrag->cursor, STEP_KEYS,
                                        begin_key, &visit);
    } else {
        Unfinished *work = deque_at(&defrag->unfinished, 0);
        if (!work_on(&visit, *work->name, shelf_get(shelf, *work->name), work)) {
            mem_free(work->name);
            deque_remove(&defrag->unfinished, 0, 1);
        }
    }
    return defrag->cursor != 0 || defrag->unfinished.count > 0;
}

static bool step_shelf(Shelf *shelf, size_t step) {
    bool has_more = skiplist_defrag(&shelf->deadlines, step);
    return dict_defrag(&shelf->entries, step, NULL) || has_more;
}

static bool step_names(Defrag *defrag, Contents *contents) {
    bool has_more = step_shelf(&contents->keys, defrag->cursor);
    has_more |= step_shelf(&contents->timed, defrag->cursor);
    defrag->cursor = has_more ? defrag->cursor + 1 : 0;
    return has_more;
}

static bool step_stage(Defrag *defrag, Db *db) {
    Contents *contents = &db->contents;
    if (defrag->stage == STAGE_NAMES) {
        return step_names(defrag, contents);
    }
    return step_values(defrag, db,
                       defrag->stage == STAGE_KEYS ? &contents->keys : &contents->timed);
}

bool defrag_step(Defrag *defrag, Keyspace *keyspace) {
    if (!defrag->is_running) {
        return false;
    }
    int64_t start_us = clock_steady_us();
    AllocatorMoves before = allocator_moves();
    if (!step_stage(defrag, &keyspace->dbs[defrag->db]) && ++defrag->stage == STAGES) {
        defrag->stage = STAGE_KEYS;
        do {
            defrag->db++;
        } while (defrag->db < keyspace->db_count && db_count(&keyspace->dbs[defrag->db]) == 0);
    }
    defrag->stats.hits += allocator_moves().moved - before.moved;
    defrag->stats.misses += allocator_moves().left - before.left;
    int64_t now_us = clock_steady_us();
    defrag->busy_us += now_us - start_us;
    if (defrag->db == keyspace->db_count) {
        finish(defrag, now_us);
    }
    return defrag->is_running;
}
