/* One string in a set of ids, a *stray*, makes it a table, which is several times as big and far
 * slower in algebra. When the last has gone, a scan builds integer runs beside the table in short
 * steps. Writes go to both meanwhile, so it ends however busy the set is.
 *
 * Each next stray would cost a conversion of the whole set. So the set first waits, four times as
 * long each time, and a stray that keeps coming back soon leaves it a table. */
#include "strays.h"

enum {
    MEMBERS_MIN = 128, /* fewer take less room in a table */
    STEP_MEMBERS = 256,
    FIRST_WAIT_MS = 1000,
    RETURNS_MAX = 7, /* four and a half hours */
};

/* Counting on in a set of strings would cost every STORE and every load a pass over all of it. */
static void add_stray(Set *set) {
    enum { COUNTED_ALWAYS = 255, MEMBERS_PER_STRAY = 16 };
    SetTable *table = set->pointer;
    bool are_many = ++table->strays > COUNTED_ALWAYS &&
                    table->strays > dict_count(&table->dict) / MEMBERS_PER_STRAY;
    set->strays = are_many ? STRAYS_MANY : STRAYS_SOME;
}

void strays_count(Set *set) {
    set->strays = STRAYS_NONE;
    ((SetTable *)set->pointer)->strays = 0;
    MemberBatch batch;
    for (Walk walk = {0}; counts_strays(set) && members_walk(set, &walk, &batch);) {
        for (size_t i = 0; i < batch.count && counts_strays(set); i++) {
            int64_t integer;
            if (!number_parse_integer(batch.members[i], &integer)) {
                add_stray(set);
            }
        }
    }
}

static void give_up_runs(SetTable *table) {
    intruns_free(table->runs);
    table->runs = NULL;
    table->cursor = 0;
    table->has_waited = false;
}

void strays_note_added(Set *set, Slice member) {
    SetTable *table = set->pointer;
    int64_t integer;
    if (!number_parse_integer(member, &integer)) {
        add_stray(set);
        if (table->has_waited) {
            give_up_runs(table);
        }
    } else if (table->runs) {
        intruns_add(table->runs, integer);
    }
}

void strays_note_removed(Set *set, Slice member) {
    SetTable *table = set->pointer;
    int64_t integer;
    if (!number_parse_integer(member, &integer)) {
        assert(table->strays > 0);
        set->strays = --table->strays > 0 ? STRAYS_SOME : STRAYS_NONE;
    } else if (table->runs) {
        intruns_remove(table->runs, integer);
    }
}

bool set_table_may_return(const Set *set) {
    return set->layout == LAYOUT_DICT && dict_count(set->pointer) >= MEMBERS_MIN;
}

static void add_to_runs(void *context, Handle handle) {
    SetTable *table = context;
    int64_t integer = 0;
    number_parse_integer(dict_key(&table->dict, handle), &integer);
    intruns_add(table->runs, integer);
}

SetReturn set_return_step(Set *set, const ValueLimits *limits) {
    if (set->type != TYPE_SET || set->layout != LAYOUT_DICT) {
        return (SetReturn){.is_over = true};
    }
    SetTable *table = set->pointer;
    if (!limits->set_integer_runs) {
        set->strays = STRAYS_MANY;
    }
    if (!set_may_return(set)) {
        give_up_runs(table);
        return (SetReturn){.is_over = true};
    }
    if (!table->has_waited) {
        table->has_waited = true;
        return (SetReturn){.wait_ms = (int64_t)FIRST_WAIT_MS << 2 * table->returns};
    }
    if (!table->runs) {
        table->runs = intruns_new();
        table->returns = (uint8_t)(table->returns + (table->returns < RETURNS_MAX));
    }
    table->cursor = (uint32_t)hashtable_scan(&table->dict.table, &table->dict.arena, table->cursor,
                                             STEP_MEMBERS, add_to_runs, table);
    if (table->cursor != 0) {
        return (SetReturn){0};
    }
    assert(intruns_count(table->runs) == dict_count(&table->dict));
    SetReturn done = {.is_over = true, .table = *set};
    *set = (Set){.pointer = table->runs,
                 .type = TYPE_SET,
                 .layout = LAYOUT_INTRUNS,
                 .returns = table->returns};
    table->runs = NULL;
    return done;
}
