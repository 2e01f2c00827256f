/* A snapshot is an ordinary value whose containers are views: directories of their own over blocks
 * that they share with the live value. So no reading function knows of snapshots. */
#include "venn/values/snapshot.h"

#include "values/common/layout.h"

#include <assert.h>

struct Snapshot {
    Value value;
    union {
        Dict dict;
        SetTable set;
        RankedDict ranked;
        FieldDict fields;
    };
    Share *members; /* NULL for a compact layout, which is copied whole */
    Share *table;
    Share *order;
    SkipRuns *runs; /* until towers stand on them */
};

bool value_can_snapshot(const Value *value) {
    return value_names_members(value);
}

static void view_dict(Snapshot *snapshot, Dict *live) {
    snapshot->members = arena_snapshot(&live->arena, &snapshot->dict.arena);
    snapshot->table = hashtable_snapshot(&live->table, &snapshot->dict.table);
    snapshot->value.pointer = &snapshot->dict;
}

static void view_order(Snapshot *snapshot, Skiplist *live, SnapshotNeeds needs) {
    snapshot->ranked.order = (Skiplist){.count = live->count, .bytes = live->bytes};
    if (needs == SNAPSHOT_ORDER) {
        snapshot->order = skiplist_snapshot(live, &snapshot->runs);
    }
}

Snapshot *snapshot_take(const Value *live, SnapshotNeeds needs) {
    assert(value_can_snapshot(live));
    MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
    Snapshot *snapshot = mem_zalloc(sizeof *snapshot);
    snapshot->value = *live;
    if (has_dict(live)) {
        view_dict(snapshot, live->pointer);
    } else if (live->layout == LAYOUT_INTRUNS) {
        IntRuns *view;
        snapshot->members = intruns_snapshot(live->pointer, &view);
        snapshot->value.pointer = view;
    } else {
        snapshot->value = value_copy(live);
    }
    if (live->layout == LAYOUT_SKIPLIST) {
        view_order(snapshot, &((RankedDict *)live->pointer)->order, needs);
    } else if (live->layout == LAYOUT_DICT) {
        snapshot->set.strays = ((const SetTable *)live->pointer)->strays;
    } else if (live->layout == LAYOUT_FIELDS) {
        snapshot->fields.outside_bytes = ((const FieldDict *)live->pointer)->outside_bytes;
    }
    mem_count_as(outer);
    return snapshot;
}

Value snapshot_value(const Snapshot *snapshot) {
    return snapshot->value;
}

void snapshot_prepare(Snapshot *snapshot) {
    if (snapshot->runs) {
        skiplist_build_towers(&snapshot->ranked.order, snapshot->runs, snapshot->order);
        snapshot->runs = NULL;
    }
}

void snapshot_release(Snapshot *snapshot) {
    MemPurpose outer = mem_count_as(MEM_SNAPSHOTS);
    if (!snapshot->members) {
        value_free(&snapshot->value);
    }
    share_close(snapshot->order);
    share_close(snapshot->table);
    share_close(snapshot->members);
    mem_free(snapshot);
    mem_count_as(outer);
}

size_t value_retired_memory(const Value *live) {
    if (!value_can_snapshot(live)) {
        return 0;
    }
    if (!has_dict(live)) {
        return live->layout == LAYOUT_INTRUNS ? intruns_retired(live->pointer) : 0;
    }
    const Dict *dict = live->pointer;
    size_t bytes = sharing_retired(&dict->arena) + sharing_retired(&dict->table);
    if (live->layout == LAYOUT_SKIPLIST) {
        bytes += sharing_retired(&((const RankedDict *)live->pointer)->order);
    }
    return bytes;
}

/* Every snapshot of a dict has a share in its arena, and that is the last to close. */
bool value_has_snapshot(const Value *value) {
    if (!value_can_snapshot(value)) {
        return false;
    }
    return has_dict(value)
               ? sharing_is_open(&((const Dict *)value->pointer)->arena)
               : value->layout == LAYOUT_INTRUNS && intruns_has_snapshot(value->pointer);
}
