/* Lists against an array, under seeded random operations. */
#include "support/balance.h"
#include "venn/base/random.h"
#include "venn/values/chain.h"

enum { LENGTH_MAX = 3000, KINDS = 12, LONG_ELEMENT = 5000 };

typedef struct {
    MemberSink sink;
    Chain chain;
    size_t kinds[LENGTH_MAX + 1];
    size_t count;
    size_t next; /* that the sink expects */
    size_t step;
} Model;

/* A few, so that many are equal, and from empty to longer than a chunk. */
static Slice element_of(size_t kind) {
    static char bytes[LONG_ELEMENT + KINDS];
    memset(bytes, 'x', KINDS);
    return (Slice){bytes + kind, kind == 1 ? LONG_ELEMENT : kind * kind * kind / 3};
}

static void compare_batch(MemberSink *sink, const MemberBatch *batch) {
    Model *model = (Model *)sink;
    for (size_t i = 0; i < batch->count; i++, model->next += model->step) {
        assert_true(slice_equals(batch->members[i], element_of(model->kinds[model->next])));
    }
}

static void expect_span(Model *model, RankSpan span, Direction direction) {
    model->next = direction == ASCENDING ? span.start : span.end - 1;
    model->step = direction == ASCENDING ? 1 : SIZE_MAX;
    span_emit(&model->chain, span, direction, &model->sink);
    assert_int_equal(model->next, direction == ASCENDING ? span.end : span.start - 1);
}

static void cut(Model *model, RankSpan span) {
    memmove(&model->kinds[span.start], &model->kinds[span.end],
            (model->count - span.end) * sizeof(size_t));
    model->count -= rank_span_length(span);
}

static void insert(Model *model, size_t index, size_t kind) {
    chain_insert(&model->chain, index, element_of(kind));
    memmove(&model->kinds[index + 1], &model->kinds[index],
            (model->count++ - index) * sizeof(size_t));
    model->kinds[index] = kind;
}

static void remove_equal(Model *model, size_t kind, Direction direction, size_t max) {
    size_t removed = 0;
    for (size_t kept = 0; kept < model->count && removed < max;) {
        size_t index = direction == ASCENDING ? kept : model->count - 1 - kept;
        if (model->kinds[index] == kind) {
            cut(model, (RankSpan){index, index + 1});
            removed++;
        } else {
            kept++;
        }
    }
    assert_int_equal(chain_remove_equal(&model->chain, element_of(kind), direction, max), removed);
}

static void change(Model *model, Random *random) {
    size_t kind = random_below(random, KINDS);
    size_t index = random_below(random, model->count + 1);
    size_t choice = random_below(random, 100);
    RankSpan span = {index, index + random_below(random, model->count - index + 1)};
    if (index == model->count || choice < 85) {
        size_t places[] = {0, model->count, index};
        insert(model, places[choice % 3], kind);
    } else if (choice < 95) {
        chain_replace(&model->chain, index, element_of(kind));
        model->kinds[index] = kind;
    } else if (choice < 99) {
        remove_equal(model, kind, (Direction)(choice % 2),
                     1 + random_below(random, 9) * random_below(random, 3));
    } else {
        span.end = span.start + rank_span_length(span) / (1 + random_below(random, 9));
        span_remove(&model->chain, span);
        cut(model, span);
    }
}

static void list_follows_the_model(void **state) {
    (void)state;
    static Model model;
    for (uint64_t seed = 1; seed <= 5; seed++) {
        Random random = {seed};
        model = (Model){{compare_batch}, .chain = chain_new()};
        for (size_t step = 0; step < LENGTH_MAX; step++) {
            change(&model, &random);
            assert_true(value_is_sound(&model.chain));
            assert_int_equal(value_count(&model.chain), model.count);
            size_t start = random_below(&random, model.count + 1);
            expect_span(&model,
                        (RankSpan){start, start + random_below(&random, model.count - start + 1)},
                        (Direction)(step % 2));
        }
        Value copy = value_copy(&model.chain);
        value_free(&model.chain);
        model.chain = copy;
        for (size_t kind = 0; kind < KINDS && model.count > 0; kind++) {
            expect_span(&model, (RankSpan){0, model.count}, ASCENDING);
            remove_equal(&model, kind, DESCENDING, SIZE_MAX);
            assert_true(value_is_sound(&model.chain));
        }
        assert_true(value_is_spent(&model.chain));
        value_free(&model.chain);
    }
}

/* Short elements, and about as many as one listpack holds, so that the layout keeps changing. */
static void list_keeps_its_elements_between_layouts(void **state) {
    (void)state;
    static Model model;
    model = (Model){{compare_batch}, .chain = chain_new()};
    Random random = {1};
    size_t changes = 0;
    for (size_t step = 0; step < 40000; step++) {
        const char *before = value_layout_name(&model.chain);
        size_t kind = 2 + random_below(&random, 3);
        size_t index = random_below(&random, model.count + 1);
        if (index == model.count || step % 400 < 180) {
            insert(&model, index, kind);
        } else if (step % 4 == 0) {
            remove_equal(&model, kind, (Direction)(step / 4 % 2), 2);
        } else {
            span_remove(&model.chain, (RankSpan){index, index + 1});
            cut(&model, (RankSpan){index, index + 1});
        }
        assert_true(value_is_sound(&model.chain));
        expect_span(&model, (RankSpan){0, model.count}, (Direction)(step % 2));
        changes += before != value_layout_name(&model.chain);
    }
    assert_true(changes > 100);
    value_free(&model.chain);
}

static void short_list_is_one_small_block(void **state) {
    (void)state;
    size_t before = mem_used();
    Chain chain = chain_new();
    for (size_t i = 0; i < 3; i++) {
        chain_expect(&chain, &SLICE("item100000"), 1, &(ValueLimits){.list_listpack_size = 128});
        chain_insert(&chain, i, SLICE("item100000"));
    }
    assert_int_equal(mem_used() - before, value_memory(&chain));
    assert_in_range(value_memory(&chain), 1, 56);
    value_free(&chain);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(list_follows_the_model),
        balanced_test(list_keeps_its_elements_between_layouts),
        balanced_test(short_list_is_one_small_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
