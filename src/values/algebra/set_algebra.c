/* Algebra whose result is a plain set. Redis builds such a result member by member, so its
 * encoding depends on the way there. The choices of a first layout below give the same ones. */
#include "integer_algebra.h"
#include "values/set/builder.h"
#include "venn/base/mem.h"

/* With more members than this, a set is a "hashtable" however it was built. */
static size_t compact_max(const ValueLimits *limits) {
    return limits->set_intset_entries > limits->set_listpack_entries ? limits->set_intset_entries
                                                                     : limits->set_listpack_entries;
}

/* A merge builds a tree for each intset, which takes longer than looking a few members up. */
static bool merges_integers(const Algebra *algebra, const ValueLimits *limits) {
    enum { MERGED_MIN = 12 };
    return limits->set_integer_runs && sources_are_integers(algebra) &&
           sources_total(algebra->sources, algebra->count) >= MERGED_MIN;
}

/* Adds the members of `set`, and frees it. */
static Set rebuild(Set set, LayoutId first_layout, const ValueLimits *limits) {
    SetBuilder builder = set_builder_make(first_layout, true, limits);
    members_emit(&set, &builder.sink);
    value_free(&set);
    return set_builder_finish(&builder);
}

static Set merged(const Algebra *algebra) {
    return (Set){.pointer = integer_algebra(algebra), .type = TYPE_SET, .layout = LAYOUT_INTRUNS};
}

/* An intset if a set of integers may be one, and otherwise what `first_layout` leads to. */
static Set settle_integers(Set runs, LayoutId first_layout, const ValueLimits *limits) {
    size_t count = value_count(&runs);
    if (count > compact_max(limits)) {
        return runs;
    }
    if (count > limits->set_intset_entries) {
        return rebuild(runs, first_layout, limits);
    }
    int64_t *integers = mem_alloc(count * sizeof *integers);
    intruns_read(runs.pointer, INT64_MIN, integers, count);
    Set set = {
        .pointer = intset_from_sorted(integers, count), .type = TYPE_SET, .layout = LAYOUT_INTSET};
    mem_free(integers);
    value_free(&runs);
    return set;
}

static Set intersect(Algebra *algebra, const ValueLimits *limits) {
    sources_sort(algebra);
    bool from_intset = algebra->sources[0].value.layout == LAYOUT_INTSET;
    LayoutId first_layout = from_intset ? LAYOUT_INTSET : LAYOUT_LISTPACK;
    if (merges_integers(algebra, limits)) {
        return settle_integers(merged(algebra), first_layout, limits);
    }
    SetBuilder builder = set_builder_make(first_layout, true, limits);
    filter_intersection(algebra, SIZE_MAX, SIZE_MAX, &builder.sink);
    Set set = set_builder_finish(&builder);
    if (set.layout != LAYOUT_INTSET && value_count(&set) <= limits->set_intset_entries &&
        set_holds_only_integers(&set)) {
        return rebuild(set, LAYOUT_INTSET, limits);
    }
    return set;
}

/* The largest source, if it is a table that is too big for the result to be anything else. */
static const Source *find_big_table(const Algebra *algebra, const ValueLimits *limits) {
    const Source *largest = algebra->sources;
    for (size_t i = 1; i < algebra->count; i++) {
        if (value_count(&algebra->sources[i].value) > value_count(&largest->value)) {
            largest = &algebra->sources[i];
        }
    }
    bool is_big = value_count(&largest->value) > compact_max(limits);
    return is_big && largest->value.layout == LAYOUT_DICT ? largest : NULL;
}

/* Copies the largest source's pages whole. If the others are small, its table is copied too. If
 * there is one other, it is sifted through the source's table, and the result is indexed once. */
static Set unite_with(const Algebra *algebra, const Source *largest, const ValueLimits *limits) {
    size_t size = value_count(&largest->value);
    bool others_are_small = sources_total(algebra->sources, algebra->count) - size < size / 8;
    bool sifts = algebra->count == 2 && !others_are_small;
    SetBuilder builder = set_builder_make(LAYOUT_DICT, sifts, limits);
    const Dict *source = largest->value.pointer;
    Dict *result = builder.set.pointer;
    result->arena = arena_copy(&source->arena);
    builder.count = size;
    if (others_are_small) {
        result->table = hashtable_copy(&source->table);
    } else if (!sifts) {
        dict_reindex(result, sources_union_estimate(algebra));
    }
    for (const Source *other = algebra->sources; other < algebra->sources + algebra->count;
         other++) {
        if (other != largest && sifts) {
            Source pair[] = {*other, *largest};
            filter_difference(&(Algebra){DIFFERENCE, .sources = pair, .count = 2}, SIZE_MAX,
                              SIZE_MAX, &builder.sink);
        } else if (other != largest) {
            members_emit(&other->value, &builder.sink);
        }
    }
    return set_builder_finish(&builder);
}

static Set unite(const Algebra *algebra, LayoutId first_layout, const ValueLimits *limits) {
    if (merges_integers(algebra, limits)) {
        return settle_integers(merged(algebra), LAYOUT_INTSET, limits);
    }
    const Source *largest = find_big_table(algebra, limits);
    if (largest) {
        return unite_with(algebra, largest, limits);
    }
    SetBuilder builder = set_builder_make(first_layout, algebra->count == 1, limits);
    builder.expected = algebra->count == 1 ? 0 : sources_union_estimate(algebra);
    for (size_t i = 0; i < algebra->count; i++) {
        members_emit(&algebra->sources[i].value, &builder.sink);
    }
    return set_builder_finish(&builder);
}

typedef struct {
    MemberSink sink;
    Set *set;
} Remover;

static void remove_batch(MemberSink *sink, const MemberBatch *batch) {
    set_remove(((Remover *)sink)->set, batch->members, batch->count);
}

static Set copy_and_remove(const Algebra *algebra, const ValueLimits *limits) {
    Set set = value_copy(&algebra->sources[0].value);
    /* A compact source may be over the limits, if they have been lowered since it was made. */
    if (value_count(&set) <= compact_max(limits) || set.layout == LAYOUT_INTSET ||
        set.layout == LAYOUT_LISTPACK) {
        set = rebuild(set, LAYOUT_INTSET, limits);
    }
    Remover remover = {{remove_batch}, &set};
    for (size_t i = 1; i < algebra->count; i++) {
        members_emit(&algebra->sources[i].value, &remover.sink);
    }
    return set;
}

/* Redis starts from a copy of the first source, and so keeps that copy's encoding, when the
 * sources are small enough on average. */
static bool keeps_first_encoding(const Algebra *algebra) {
    size_t present = 0;
    for (size_t i = 0; i < algebra->count; i++) {
        present += algebra->sources[i].value.type != TYPE_NONE;
    }
    return value_count(&algebra->sources[0].value) * present / 2 >
           sources_total(algebra->sources, algebra->count);
}

static Set subtract(const Algebra *algebra, const ValueLimits *limits) {
    enum { COPIED_PER_REMOVAL = 8 };
    size_t size = value_count(&algebra->sources[0].value);
    size_t others = sources_total(algebra->sources + 1, algebra->count - 1);
    bool keeps_encoding = keeps_first_encoding(algebra);
    if (merges_integers(algebra, limits) && (!keeps_encoding || size > compact_max(limits))) {
        Set runs = merged(algebra);
        return keeps_encoding ? runs : settle_integers(runs, LAYOUT_INTSET, limits);
    }
    if (keeps_encoding ||
        (others < size / COPIED_PER_REMOVAL && size - others > compact_max(limits))) {
        return copy_and_remove(algebra, limits);
    }
    SetBuilder builder = set_builder_make(LAYOUT_INTSET, true, limits);
    filter_difference(algebra, SIZE_MAX, SIZE_MAX, &builder.sink);
    return set_builder_finish(&builder);
}

Set algebra_to_set(Algebra *algebra, const ValueLimits *limits) {
    if (algebra->operation == INTERSECTION) {
        return intersect(algebra, limits);
    }
    return algebra->operation == UNION ? unite(algebra, LAYOUT_INTSET, limits)
                                       : subtract(algebra, limits);
}

bool algebra_emit_set(Algebra *algebra, const ValueLimits *limits, MemberSink *sink) {
    if (algebra->operation == INTERSECTION) {
        sources_sort(algebra);
    }
    bool integers = sources_are_integers(algebra);
    if (integers || algebra->operation == UNION) {
        Set set = integers ? merged(algebra) : unite(algebra, LAYOUT_LISTPACK, limits);
        bool fits = set.type != TYPE_NONE;
        members_emit(&set, sink);
        value_free(&set);
        return fits;
    }
    if (algebra->operation == INTERSECTION) {
        filter_intersection(algebra, SIZE_MAX, SIZE_MAX, sink);
    } else {
        filter_difference(algebra, SIZE_MAX, SIZE_MAX, sink);
    }
    return true;
}
