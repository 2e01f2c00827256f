#include "resp/replies.h"
#include "venn/base/random.h"

enum { KB = 1024, PARTS_MAX = 64 };

static const char ZEROS[2048 * KB];

static void queue_holds_memory_only_while_bytes_are_pending(void **state) {
    (void)state;
    size_t before = mem_used();
    Reply reply = reply_make(3);
    assert_int_equal(reply_memory(&reply), 0);
    reply_ok(&reply);
    assert_in_range(reply_memory(&reply), 1, 2 * KB);
    assert_reply_drains(&reply, SLICE("+OK\r\n"));
    assert_int_equal(mem_used(), before);
}

static void release_drops_everything_but_the_protocol(void **state) {
    (void)state;
    size_t before = mem_used();
    Reply reply = reply_make(3);
    reply_bulk(&reply, (Slice){ZEROS, sizeof ZEROS});
    reply_consume(&reply, 3);
    reply_release(&reply);
    assert_int_equal(mem_used(), before);
    reply_null(&reply);
    assert_reply_drains(&reply, SLICE("_\r\n"));
}

static void peeked_bytes_stay_put_while_more_are_written(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    reply_ok(&reply);
    Slice before;
    Slice after;
    assert_int_equal(reply_peek(&reply, &before, 1, SIZE_MAX), 1);
    reply_bulk(&reply, (Slice){ZEROS, sizeof ZEROS});
    assert_int_equal(reply_peek(&reply, &after, 1, before.length), 1);
    assert_ptr_equal(after.data, before.data);
    assert_slice_equal(after, SLICE("+OK\r\n"));
    reply_release(&reply);
}

static void chunks_double_up_to_a_limit(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    while (reply_pending(&reply) < 1024 * (size_t)KB) {
        reply_ok(&reply);
    }
    Slice parts[PARTS_MAX];
    size_t count = reply_peek(&reply, parts, PARTS_MAX, SIZE_MAX);
    size_t size = 2 * KB;
    for (size_t i = 0; i + 1 < count; i++, size = size < 256 * KB ? 2 * size : size) {
        assert_in_range(parts[i].length, size - 64, size);
    }
    assert_int_equal(size, 256 * KB);
    reply_release(&reply);
}

static void huge_bulk_is_freed_as_it_is_sent(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    reply_bulk(&reply, (Slice){ZEROS, sizeof ZEROS});
    reply_consume(&reply, sizeof ZEROS / 2);
    assert_in_range(reply_memory(&reply), reply_pending(&reply), sizeof ZEROS / 2 + 512 * KB);
    reply_release(&reply);
}

static void long_tail_is_linked_rather_than_copied(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    Reply tail = reply_make(2);
    reply_array(&reply, 1);
    reply_bulk(&tail, (Slice){ZEROS, 100 * KB});
    Slice start;
    assert_int_equal(reply_peek(&tail, &start, 1, SIZE_MAX), 1);
    reply_splice(&reply, &tail);
    Slice parts[2];
    assert_int_equal(reply_peek(&reply, parts, 2, SIZE_MAX), 2);
    assert_ptr_equal(parts[1].data, start.data);
    reply_release(&reply);
}

static void short_tails_share_a_chunk(void **state) {
    (void)state;
    Reply reply = reply_make(2);
    Reply tail = reply_make(2);
    for (int i = 0; i < 100; i++) {
        reply_ok(&tail);
        reply_splice(&reply, &tail);
    }
    assert_in_range(reply_memory(&reply), 1, 2 * KB);
    reply_release(&reply);
}

/* A queue, beside a flat copy of all that was ever written to it. */
typedef struct {
    Reply reply;
    Buffer written;
    size_t consumed;
    Random random;
} Model;

/* Small sizes are as likely as large ones. */
static size_t model_draw_size(Model *model) {
    uint64_t bound = (uint64_t)1 << random_below(&model->random, 19);
    return random_below(&model->random, bound);
}

static void model_write(Model *model, Reply *reply) {
    size_t length = model_draw_size(model);
    char *bytes = mem_alloc(length);
    uint64_t start = random_next(&model->random);
    for (size_t i = 0; i < length; i++) {
        bytes[i] = (char)((start + i) % 251);
    }
    reply_bulk(reply, (Slice){bytes, length});
    buffer_append_bulk(&model->written, (Slice){bytes, length});
    mem_free(bytes);
}

static void model_splice(Model *model) {
    Reply tail = reply_make(2);
    for (uint64_t left = random_below(&model->random, 3); left > 0; left--) {
        model_write(model, &tail);
    }
    reply_splice(&model->reply, &tail);
    assert_int_equal(reply_pending(&tail), 0);
    assert_int_equal(reply_memory(&tail), 0);
}

static void model_send(Model *model) {
    Slice parts[4];
    size_t max_parts = 1 + random_below(&model->random, COUNT_OF(parts));
    size_t max_bytes = 4 * model_draw_size(model);
    size_t count = reply_peek(&model->reply, parts, max_parts, max_bytes);
    size_t sent = 0;
    for (size_t i = 0; i < count; i++) {
        assert_true(parts[i].length > 0);
        assert_slice_equal(
            parts[i], ((Slice){model->written.data + model->consumed + sent, parts[i].length}));
        sent += parts[i].length;
    }
    assert_true(count <= max_parts && sent <= max_bytes);
    assert_true(count == max_parts || sent == max_bytes || sent == reply_pending(&model->reply));
    reply_consume(&model->reply, sent);
    model->consumed += sent;
}

static void random_writes_splices_and_sends_match_a_flat_buffer(void **state) {
    (void)state;
    size_t before = mem_used();
    Model model = {.reply = reply_make(2), .random = {1}};
    for (int step = 0; step < 3000; step++) {
        uint64_t choice = random_below(&model.random, 4);
        if (choice == 0) {
            model_write(&model, &model.reply);
        } else if (choice == 1) {
            model_splice(&model);
        } else {
            model_send(&model);
        }
        assert_int_equal(reply_pending(&model.reply), model.written.length - model.consumed);
        assert_true(reply_memory(&model.reply) >= reply_pending(&model.reply));
    }
    reply_release(&model.reply);
    buffer_release(&model.written);
    assert_int_equal(mem_used(), before);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(queue_holds_memory_only_while_bytes_are_pending),
        cmocka_unit_test(release_drops_everything_but_the_protocol),
        cmocka_unit_test(peeked_bytes_stay_put_while_more_are_written),
        cmocka_unit_test(chunks_double_up_to_a_limit),
        cmocka_unit_test(huge_bulk_is_freed_as_it_is_sent),
        cmocka_unit_test(long_tail_is_linked_rather_than_copied),
        cmocka_unit_test(short_tails_share_a_chunk),
        cmocka_unit_test(random_writes_splices_and_sends_match_a_flat_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
