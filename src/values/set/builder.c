#include "builder.h"

#include "strays.h"

static void add_to_table(SetBuilder *builder, const Slice *members, size_t count) {
    Dict *dict = builder->set.pointer;
    if (!arena_has_room(&dict->arena, count)) {
        builder->overflowed = true;
    } else if (builder->distinct) {
        arena_add_all(&dict->arena, members, count);
        builder->count += count;
    } else {
        Handle handles[MEMBER_BATCH];
        bool added[MEMBER_BATCH];
        dict_put_batch(dict, members, count, handles, added);
    }
}

static void take(MemberSink *sink, const MemberBatch *batch) {
    SetBuilder *builder = (SetBuilder *)sink;
    size_t done = 0;
    while (done < batch->count && builder->set.layout != LAYOUT_DICT) {
        set_add_one(&builder->set, batch->members[done++], builder->limits);
        builder->count = value_count(&builder->set);
        if (builder->set.layout == LAYOUT_DICT && builder->expected > builder->count) {
            dict_reindex(builder->set.pointer, builder->expected);
        }
    }
    if (done < batch->count) {
        add_to_table(builder, batch->members + done, batch->count - done);
    }
}

SetBuilder set_builder_make(LayoutId first_layout, bool distinct, const ValueLimits *limits) {
    return (SetBuilder){
        .sink = {take}, .set = set_make(first_layout), .limits = limits, .distinct = distinct};
}

Set set_builder_finish(SetBuilder *builder) {
    if (builder->overflowed) {
        value_free(&builder->set);
    } else if (builder->set.layout == LAYOUT_DICT) {
        Dict *dict = builder->set.pointer;
        if (builder->distinct && builder->count > dict_count(dict)) {
            dict_reindex(dict, builder->count);
        } else {
            dict_fit(dict);
        }
        if (builder->limits) {
            strays_count(&builder->set);
        } else {
            builder->set.strays = STRAYS_MANY;
        }
    }
    return builder->set;
}
