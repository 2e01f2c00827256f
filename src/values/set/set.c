/* Changes to a set, and the rules that take it from one layout to the next:
 *
 *     intset ---> listpack ---> table of strings
 *        |           |               ^
 *        +-----------+-> integer runs+
 *
 * Clients see both of the last two as "hashtable". No removal takes a set back at once, but
 * strays.c leads from a table of integers to runs. */
#include "builder.h"
#include "strays.h"
#include "venn/base/buffer.h"
#include "venn/base/mem.h"

Set set_make(LayoutId layout) {
    Set set = {.type = TYPE_SET, .layout = (uint8_t)layout};
    if (layout == LAYOUT_INTSET) {
        set.pointer = intset_new();
    } else if (layout == LAYOUT_INTRUNS) {
        set.pointer = intruns_new();
    } else if (layout == LAYOUT_LISTPACK) {
        set.pointer = listpack_new(false);
    } else {
        SetTable *table = mem_alloc(sizeof *table);
        *table = (SetTable){.dict = dict_make(0)};
        set.pointer = table;
    }
    return set;
}

static bool is_integer(Slice member) {
    int64_t integer;
    return number_parse_integer(member, &integer);
}

static bool are_integers(const Slice *members, size_t count) {
    size_t i = 0;
    while (i < count && is_integer(members[i])) {
        i++;
    }
    return i == count;
}

Set set_new(Slice first, size_t expected, const ValueLimits *limits) {
    bool integer = is_integer(first);
    if (integer && expected <= limits->set_intset_entries) {
        return set_make(LAYOUT_INTSET);
    }
    if (expected <= limits->set_listpack_entries) {
        return set_make(LAYOUT_LISTPACK);
    }
    return set_make(integer && limits->set_integer_runs ? LAYOUT_INTRUNS : LAYOUT_DICT);
}

/* A copy in another layout, which can hold all the members. */
static Set relaid(const Set *set, LayoutId layout) {
    static const ValueLimits none = {SIZE_MAX, SIZE_MAX, SIZE_MAX, .set_integer_runs = true};
    SetBuilder builder = set_builder_make(layout, true, &none);
    if (set->layout == LAYOUT_INTRUNS && layout == LAYOUT_DICT) {
        ((SetTable *)builder.set.pointer)->returns = set->returns;
    }
    members_emit(set, &builder.sink);
    return set_builder_finish(&builder);
}

Set set_converted(const Set *set) {
    return relaid(set, LAYOUT_DICT);
}

static void convert(Set *set, LayoutId layout) {
    Set converted = relaid(set, layout);
    value_free(set);
    *set = converted;
}

bool set_holds_only_integers(const Set *set) {
    bool has_text = set->layout == LAYOUT_LISTPACK || set->layout == LAYOUT_DICT;
    MemberBatch batch;
    for (Walk walk = {0}; has_text && members_walk(set, &walk, &batch);) {
        if (!are_integers(batch.members, batch.count)) {
            return false;
        }
    }
    return true;
}

/* Takes a compact set to the "hashtable" layout that suits it and the members that follow. */
static void outgrow(Set *set, bool integers_follow, const ValueLimits *limits) {
    bool runs = limits->set_integer_runs && integers_follow && set_holds_only_integers(set);
    convert(set, runs ? LAYOUT_INTRUNS : LAYOUT_DICT);
}

static size_t digits_of(int64_t integer) {
    char digits[NUMBER_INTEGER_MAX];
    return number_format_integer(integer, digits);
}

static bool intset_fits_listpack(const Intset *set, Slice newcomer, const ValueLimits *limits) {
    size_t count = intset_count(set);
    size_t longest = limits->set_listpack_value;
    return count < limits->set_listpack_entries && newcomer.length <= longest &&
           listpack_has_room(NULL, count + 1, count * NUMBER_INTEGER_MAX + newcomer.length) &&
           (count == 0 || (digits_of(intset_at(set, 0)) <= longest &&
                           digits_of(intset_at(set, count - 1)) <= longest));
}

static bool add_to_intset(Set *set, Slice member, const ValueLimits *limits) {
    Intset *intset = set->pointer;
    int64_t integer;
    if (!number_parse_integer(member, &integer)) {
        convert(set, intset_fits_listpack(intset, member, limits) ? LAYOUT_LISTPACK : LAYOUT_DICT);
        return set_add_one(set, member, limits);
    }
    bool added = intset_add(&intset, integer);
    set->pointer = intset;
    if (added && intset_count(intset) > limits->set_intset_entries) {
        outgrow(set, true, limits);
    }
    return added;
}

/* A few long members, such as tokens or addresses, would take several times the room in a table. */
static bool may_stay_packed(const Listpack *list, Slice member) {
    enum { MEMBERS_MAX = 8, BYTES_MAX = 2048 };
    return listpack_count(list) < MEMBERS_MAX && listpack_end(list) + member.length <= BYTES_MAX;
}

static bool add_to_listpack(Set *set, Slice member, const ValueLimits *limits) {
    Listpack *list = set->pointer;
    if (listpack_find(list, member, NULL) < listpack_end(list)) {
        return false;
    }
    set->outgrown |= member.length > limits->set_listpack_value;
    if (listpack_count(list) >= limits->set_listpack_entries ||
        (set->outgrown && !may_stay_packed(list, member)) ||
        !listpack_has_room(list, 1, member.length)) {
        outgrow(set, is_integer(member), limits);
        return set_add_one(set, member, limits);
    }
    listpack_insert(&list, listpack_end(list), member, 0);
    set->pointer = list;
    return true;
}

bool set_add_one(Set *set, Slice member, const ValueLimits *limits) {
    if (set->layout == LAYOUT_INTSET) {
        return add_to_intset(set, member, limits);
    }
    if (set->layout == LAYOUT_LISTPACK) {
        return add_to_listpack(set, member, limits);
    }
    if (set->layout == LAYOUT_INTRUNS) {
        int64_t integer;
        if (number_parse_integer(member, &integer)) {
            return intruns_add(set->pointer, integer);
        }
        convert(set, LAYOUT_DICT);
    }
    bool added;
    dict_put(set->pointer, member, &added);
    if (added && counts_strays(set)) {
        strays_note_added(set, member);
    }
    return added;
}

static size_t add_batch(Set *set, const Slice *members, size_t count) {
    Dict *dict = set->pointer;
    Handle handles[DICT_BATCH];
    bool added[DICT_BATCH];
    size_t before = dict_count(dict);
    dict_put_batch(dict, members, count, handles, added);
    for (size_t i = 0; i < count && counts_strays(set); i++) {
        if (added[i]) {
            strays_note_added(set, members[i]);
        }
    }
    return dict_count(dict) - before;
}

size_t set_add(Set *set, const Slice *members, size_t count, const ValueLimits *limits) {
    if ((set->layout == LAYOUT_INTSET && count > limits->set_intset_entries) ||
        (set->layout == LAYOUT_LISTPACK && count > limits->set_listpack_entries)) {
        outgrow(set, is_integer(members[0]), limits);
    }
    size_t added = 0;
    for (size_t done = 0, step; done < count; done += step) {
        step = set->layout == LAYOUT_DICT ? count - done : 1;
        step = step < DICT_BATCH ? step : DICT_BATCH;
        added += step > 1 ? add_batch(set, members + done, step)
                          : set_add_one(set, members[done], limits);
    }
    return added;
}

bool set_would_convert(const Set *set, const Slice *members, size_t count,
                       const ValueLimits *limits) {
    bool bound_for_table =
        set->layout == LAYOUT_INTRUNS ||
        (set->layout == LAYOUT_INTSET && value_count(set) >= limits->set_listpack_entries);
    return bound_for_table && !are_integers(members, count);
}

bool set_contains(const Set *set, Slice member) {
    if (set->layout == LAYOUT_DICT) {
        return dict_find(set->pointer, member) != NO_HANDLE;
    }
    int64_t integer;
    if (set->layout == LAYOUT_INTRUNS) {
        return number_parse_integer(member, &integer) && intruns_contains(set->pointer, integer);
    }
    return members_contain(set, member);
}

static bool remove_integer(Set *set, Slice member) {
    int64_t integer;
    if (!number_parse_integer(member, &integer)) {
        return false;
    }
    if (set->layout == LAYOUT_INTRUNS) {
        return intruns_remove(set->pointer, integer);
    }
    Intset *intset = set->pointer;
    bool removed = intset_remove(&intset, integer);
    set->pointer = intset;
    return removed;
}

static bool remove_from_listpack(Set *set, Slice member) {
    Listpack *list = set->pointer;
    size_t position = listpack_find(list, member, NULL);
    if (position == listpack_end(list)) {
        return false;
    }
    listpack_remove(&list, position, 1);
    set->pointer = list;
    return true;
}

static bool remove_from_dict(Set *set, Slice member) {
    Dict *dict = set->pointer;
    Handle handle = dict_find(dict, member);
    if (handle == NO_HANDLE) {
        return false;
    }
    if (counts_strays(set)) {
        strays_note_removed(set, member);
    }
    dict_remove(dict, handle);
    dict_tidy_after(dict, 1, NULL, NULL);
    return true;
}

size_t set_remove(Set *set, const Slice *members, size_t count) {
    size_t removed = 0;
    for (size_t i = 0; i < count; i++) {
        removed += set->layout == LAYOUT_DICT       ? remove_from_dict(set, members[i])
                   : set->layout == LAYOUT_LISTPACK ? remove_from_listpack(set, members[i])
                                                    : remove_integer(set, members[i]);
    }
    return removed;
}

typedef struct {
    MemberSink sink;
    Set *set;
    MemberSink *next;
} Popper;

/* Removes the drawn members one by one. That may move those still to come, so they are copied. A
 * repeat is dropped, which leaves each draw uniform over the members that remain. */
static void pop_drawn(MemberSink *sink, const MemberBatch *batch) {
    Popper *popper = (Popper *)sink;
    Slice *copies = slices_clone(batch->members, batch->count);
    MemberBatch popped;
    popped.count = 0;
    for (size_t i = 0; i < batch->count; i++) {
        if (set_remove(popper->set, &copies[i], 1) > 0) {
            batch_add(&popped, copies[i], 1);
        }
    }
    popper->next->take(popper->next, &popped);
    mem_free(copies);
}

void set_pop(Set *set, size_t count, Random *random, const ValueLimits *limits, MemberSink *sink) {
    /* Where few stay, they make a new set. The ratio is Redis's, as it shows in the encoding. */
    enum { POPPED_PER_KEPT = 5 };
    if (count / POPPED_PER_KEPT < value_count(set) - count) {
        Popper popper = {{pop_drawn}, set, sink};
        for (size_t kept = value_count(set) - count; value_count(set) > kept;) {
            members_draw(set, value_count(set) - kept, random, &popper.sink);
        }
        return;
    }
    LayoutId first = set->layout == LAYOUT_INTSET ? LAYOUT_INTSET : LAYOUT_LISTPACK;
    SetBuilder kept = set_builder_make(first, true, limits);
    members_partition(set, count, random, sink, &kept.sink);
    value_free(set);
    *set = set_builder_finish(&kept);
}

/* Only an intset has an order that is fixed in Redis. */
void set_emit_as_popped(const Set *set, Random *random, MemberSink *sink) {
    if (set->layout == LAYOUT_INTSET) {
        members_emit(set, sink);
    } else {
        members_partition(set, value_count(set), random, sink, NULL);
    }
}
