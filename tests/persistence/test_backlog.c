#include "support/test.h"
#include "venn/base/mem.h"
#include "venn/base/random.h"
#include "venn/persistence/backlog.h"

enum { PIECE_MAX = 50000 };

static char byte_at(uint64_t offset) {
    return (char)(offset * 2654435761U >> 13);
}

static void expect_read(const Backlog *backlog, uint64_t offset, size_t max) {
    Reply out = reply_make(2);
    size_t available = offset < backlog->end ? backlog->end - offset : 0;
    assert_int_equal(backlog_read(backlog, offset, max, &out), max < available ? max : available);
    for (Slice part; reply_peek(&out, &part, 1, SIZE_MAX) > 0; reply_consume(&out, part.length)) {
        size_t wrong = 0;
        for (size_t i = 0; i < part.length; i++) {
            wrong += part.data[i] != byte_at(offset++);
        }
        assert_int_equal(wrong, 0);
    }
    reply_release(&out);
}

static void every_kept_offset_gives_its_own_bytes(void **state) {
    (void)state;
    static char piece[PIECE_MAX];
    size_t memory = mem_used();
    Random random = {9};
    uint64_t made = (UINT64_C(1) << 40) - 7;
    Backlog backlog = backlog_make(made);
    Reply source = reply_make(2);
    for (int round = 0; round < 500; round++) {
        size_t length = random_below(&random, round % 2 ? PIECE_MAX : 20);
        for (size_t i = 0; i < length; i++) {
            piece[i] = byte_at(made++);
        }
        reply_append(&source, (Slice){piece, length});
        backlog_take(&backlog, &source, random_below(&random, PIECE_MAX));
        assert_int_equal(backlog.end + reply_pending(&source), made);
        size_t kept = backlog.end - backlog.start;
        expect_read(&backlog, backlog.start + random_below(&random, kept + 3),
                    random_below(&random, PIECE_MAX));
        uint64_t cut = round % 50 ? backlog.start + random_below(&random, kept / 4 + 1) : made;
        backlog_trim(&backlog, cut);
        assert_int_equal(backlog.start, cut < backlog.end ? cut : backlog.end);
        assert_in_range(backlog_memory(&backlog), 0, backlog.end - backlog.start + PIECE_MAX);
    }
    reply_release(&source);
    backlog_release(&backlog);
    assert_int_equal(mem_used(), memory);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_kept_offset_gives_its_own_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
