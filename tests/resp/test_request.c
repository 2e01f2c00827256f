/* Input is compared by its transcript: "[a|b|]" for a request with arguments a and b, then the
 * reason for any protocol error. The expected ones follow what Redis 8.8 does. */
#include "resp/replies.h"
#include "venn/base/random.h"
#include "venn/resp/request.h"

enum { LINE_LIMIT = 64 * 1024 };

static const RequestLimits USUAL = {REQUEST_BATCH_MAX, 512 * 1024 * 1024, false};
static const RequestLimits STRANGER = {REQUEST_BATCH_MAX, 512 * 1024 * 1024, true};

typedef struct {
    const RequestLimits *limits;
    RequestBatch batch;
    RequestProgress progress;
    size_t consumed;
    Buffer transcript;
} Connection;

static void transcript_add_request(Buffer *transcript, const Request *request) {
    buffer_append(transcript, SLICE("["));
    for (size_t i = 0; i < request->argc; i++) {
        buffer_append(transcript, request->argv[i]);
        buffer_append(transcript, SLICE("|"));
    }
    buffer_append(transcript, SLICE("]"));
}

static void transcript_add_error(Buffer *transcript, const RequestBatch *batch) {
    Slice prefix = SLICE("ERR Protocol error: ");
    assert_int_equal(batch->count, 0);
    assert_memory_equal(batch->error, prefix.data, prefix.length);
    assert_int_equal(batch->error[batch->error_length], '\0');
    buffer_append(transcript,
                  (Slice){batch->error + prefix.length, batch->error_length - prefix.length});
}

/* Parses what is left of the first `arrived` bytes, from a new address on every call. */
static void connection_receive(Connection *connection, Slice stream, size_t arrived) {
    RequestBatch *batch = &connection->batch;
    while (!batch->error[0]) {
        Slice unread = {stream.data + connection->consumed, arrived - connection->consumed};
        Slice input = slice_isolate(unread);
        request_parse(batch, &connection->progress, input, connection->limits);
        assert_slice_equal(input, unread);
        assert_true(batch->count <= connection->limits->max_requests);
        for (size_t i = 0; i < batch->count; i++) {
            transcript_add_request(&connection->transcript, &batch->requests[i]);
            connection->consumed += batch->requests[i].size;
        }
        slice_free(input);
        if (batch->error[0]) {
            transcript_add_error(&connection->transcript, batch);
        }
        if (batch->count == 0) {
            return;
        }
    }
}

/* The stream arrives as `first` bytes, then `step` at a time. */
static Buffer transcribe(const RequestLimits *limits, Slice stream, size_t first, size_t step) {
    Connection connection = {.limits = limits};
    for (size_t arrived = first; arrived < stream.length; arrived += step) {
        connection_receive(&connection, stream, arrived);
    }
    connection_receive(&connection, stream, stream.length);
    request_batch_release(&connection.batch);
    return connection.transcript;
}

static void assert_reads_in_steps(const RequestLimits *limits, Slice stream, size_t first,
                                  size_t step, Slice expected) {
    Buffer transcript = transcribe(limits, stream, first, step);
    assert_slice_equal(buffer_slice(&transcript), expected);
    buffer_release(&transcript);
}

/* Whole, split in two at every byte, and a byte at a time. */
static void assert_reads_under(const RequestLimits *limits, Slice stream, Slice expected) {
    for (size_t split = 0; split < stream.length; split++) {
        assert_reads_in_steps(limits, stream, split, stream.length, expected);
    }
    assert_reads_in_steps(limits, stream, 0, 1, expected);
}

#define assert_reads(stream, expected) assert_reads_under(&USUAL, SLICE(stream), SLICE(expected))

static void both_forms_can_share_a_pipeline(void **state) {
    (void)state;
    assert_reads(
        "*2\r\n$4\r\nECHO\r\n$12\r\nhello, world\r\nPING\r\nECHO 'a b' \"\\x00\"\n*1\r\n$0\r\n\r\n",
        "[ECHO|hello, world|][PING|][ECHO|a b|\0|][|]");
}

static void bulks_hold_any_bytes(void **state) {
    (void)state;
    assert_reads("*1\r\n$8\r\n\r\n\0$1\r\n\xff\r\n", "[\r\n\0$1\r\n\xff|]");
}

static void blank_lines_and_counts_below_one_are_empty_requests(void **state) {
    (void)state;
    assert_reads("\n\r\n \t\n*0\r\n*-1\r\n*-9223372036854775808\r\nPING\n", "[][][][][][][PING|]");
}

static void bytes_after_a_cr_or_a_bulk_are_not_checked(void **state) {
    (void)state;
    assert_reads("*1\rx$4\r\0PINGzzPING\n", "[PING|][PING|]");
}

static void bare_lf_does_not_end_a_header(void **state) {
    (void)state;
    assert_reads("*1\n$4\nPING\n", "");
    assert_reads("*1\r\n$4\nPING\r\n", "invalid bulk length");
}

static void nul_hides_the_end_of_a_count_or_inline_line_but_not_of_a_length(void **state) {
    (void)state;
    assert_reads("ECHO a\0b\r\nPING\r\n", "");
    assert_reads("*1\0\r\n$4\r\nPING\r\n", "");
    assert_reads("*1\r\n$4\0\r\nPING\r\n", "invalid bulk length");
}

static void assert_header_refused(const char *before, const char *number, Slice reason) {
    Buffer stream = {0};
    buffer_printf(&stream, "%s%s\r\n$1\r\na\r\n", before, number);
    assert_reads_under(&USUAL, buffer_slice(&stream), reason);
    buffer_release(&stream);
}

static void counts_and_lengths_are_strict_integers(void **state) {
    (void)state;
    static const char *const numbers[] = {"",   "x",  "1x",         "12x",
                                          "+1", "01", "00",         "-0",
                                          " 1", "1 ", "2147483648", "18446744073709551617"};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        assert_header_refused("*", numbers[i], SLICE("invalid multibulk length"));
        assert_header_refused("*1\r\n$", numbers[i], SLICE("invalid bulk length"));
    }
    assert_reads("*1\r\n$-1\r\n", "invalid bulk length");
}

static void wrong_type_byte_is_quoted_once_its_line_is_whole(void **state) {
    (void)state;
    assert_reads("*1\r\n:1\r", "");
    assert_reads("*1\r\n:1\r\na\r\n", "expected '$', got ':'");
    assert_reads("*1\r\n\r\n", "expected '$', got '\r'");
    assert_reads("*1\r\n\0\r\n", "expected '$', got '\0'");
}

static void requests_before_an_error_are_delivered_and_none_after(void **state) {
    (void)state;
    assert_reads("PING\n*x\r\nPING\n", "[PING|]invalid multibulk length");
    assert_reads("PING\nECHO \"a\nPING\n", "[PING|]unbalanced quotes in request");
}

static void bulk_limit_is_inclusive(void **state) {
    (void)state;
    assert_reads("*1\r\n$536870912\r\n", "");
    assert_reads("*1\r\n$536870913\r\n", "invalid bulk length");
    RequestLimits tiny = {.max_requests = 1, .max_bulk = 3};
    assert_reads_under(&tiny, SLICE("*1\r\n$3\r\nabc\r\n*1\r\n$4\r\nabcd\r\n"),
                       SLICE("[abc|]invalid bulk length"));
}

static void strangers_have_smaller_limits(void **state) {
    (void)state;
    assert_reads_under(&STRANGER, SLICE("*10\r\n$16384\r\n"), SLICE(""));
    assert_reads_under(&STRANGER, SLICE("*11\r\n$1\r\na\r\n"),
                       SLICE("unauthenticated multibulk length"));
    assert_reads_under(&STRANGER, SLICE("*1\r\n$16385\r\n"), SLICE("unauthenticated bulk length"));
    assert_reads_under(&STRANGER, SLICE("*2147483648\r\n"), SLICE("invalid multibulk length"));
    assert_reads_under(&STRANGER, SLICE("*1\r\n$536870913\r\n"), SLICE("invalid bulk length"));
}

static void assert_line_limited(Slice before, Slice line_start, Slice reason) {
    Buffer stream = {0};
    buffer_append(&stream, before);
    buffer_append(&stream, line_start);
    buffer_printf(&stream, "%0*d", (int)(LINE_LIMIT - line_start.length), 0);
    assert_reads_in_steps(&USUAL, buffer_slice(&stream), 0, 1000, SLICE(""));
    buffer_append(&stream, SLICE("0"));
    assert_reads_in_steps(&USUAL, buffer_slice(&stream), 0, 1000, reason);
    buffer_release(&stream);
}

static void unfinished_lines_are_limited(void **state) {
    (void)state;
    assert_line_limited(SLICE(""), SLICE("a"), SLICE("too big inline request"));
    assert_line_limited(SLICE(""), SLICE("a\0\n"), SLICE("too big inline request"));
    assert_line_limited(SLICE(""), SLICE("*"), SLICE("too big mbulk count string"));
    /* Redis 8.8 has this message, but here it stops answering instead. */
    assert_line_limited(SLICE("*1\r\n"), SLICE("$"), SLICE("too big bulk count string"));
}

static void batch_stops_at_its_limit_and_points_into_the_input(void **state) {
    (void)state;
    RequestBatch batch = {0};
    RequestProgress progress = {0};
    Slice input = SLICE("*1\r\n$1\r\na\r\nb\nc\n");
    request_parse(&batch, &progress, input, &(RequestLimits){.max_requests = 2, .max_bulk = 1});
    assert_int_equal(batch.count, 2);
    assert_ptr_equal(batch.requests[0].argv[0].data, input.data + 8);
    assert_ptr_equal(batch.requests[1].argv[0].data, input.data + 11);
    request_batch_release(&batch);
}

static void declared_sizes_take_no_memory(void **state) {
    (void)state;
    size_t before = mem_used();
    RequestBatch batch = {0};
    RequestProgress progress = {0};
    request_parse(&batch, &progress, SLICE("*2147483647\r\n$536870912\r\nabc"), &USUAL);
    assert_string_equal(batch.error, "");
    assert_in_range(mem_used() - before, 0, 16 * 1024);
    request_batch_release(&batch);
    assert_int_equal(mem_used(), before);
}

/* Spoiling the bytes that were already checked shows that they are not read again. */
static void unfinished_request_is_checked_only_once(void **state) {
    (void)state;
    RequestBatch batch = {0};
    RequestProgress progress = {0};
    request_parse(&batch, &progress, SLICE("*3\r\n$1\r\na\r\n$"), &USUAL);
    request_parse(&batch, &progress, SLICE("*x\r\n#1\r\na\r\n$1\r\nb\r\n"), &USUAL);
    assert_string_equal(batch.error, "");
    assert_int_equal(progress.arguments_left, 1);

    progress = (RequestProgress){0};
    request_parse(&batch, &progress, SLICE("abc"), &USUAL);
    request_parse(&batch, &progress, SLICE("a\ncd"), &USUAL);
    assert_int_equal(batch.count, 0);
    request_batch_release(&batch);
}

static void trim_gives_back_the_room_of_a_huge_request(void **state) {
    (void)state;
    Buffer stream = {0};
    buffer_append(&stream, SLICE("*100000\r\n"));
    for (int i = 0; i < 100000; i++) {
        buffer_append_bulk(&stream, SLICE(""));
    }
    size_t before = mem_used();
    RequestBatch batch = {0};
    RequestProgress progress = {0};
    request_parse(&batch, &progress, buffer_slice(&stream), &USUAL);
    assert_int_equal(batch.requests[0].argc, 100000);
    request_batch_trim(&batch);
    assert_in_range(mem_used() - before, 0, 64 * 1024);
    request_parse(&batch, &progress, SLICE("PING\n"), &USUAL);
    assert_slice_equal(batch.requests[0].argv[0], SLICE("PING"));
    request_batch_release(&batch);
    buffer_release(&stream);
}

static void stream_add_request(Buffer *stream, Buffer *transcript, Random *random) {
    bool is_inline = random_below(random, 3) == 0;
    size_t count = random_below(random, (uint64_t)1 << random_below(random, 10));
    if (!is_inline) {
        buffer_printf(stream, "*%zu\r\n", count);
    }
    buffer_append(transcript, SLICE("["));
    for (size_t i = 0; i < count; i++) {
        /* A few arguments have lengths of up to five digits, which an inline line has no room for.
         */
        int width =
            (int)random_below(random, !is_inline && i == 0 ? 1U << random_below(random, 16) : 20);
        size_t start = transcript->length;
        buffer_printf(transcript, "%*zu|", width, i);
        Slice argument = {transcript->data + start, transcript->length - start - 1};
        if (is_inline) {
            buffer_printf(stream, "'%.*s' ", (int)argument.length, argument.data);
        } else {
            buffer_append_bulk(stream, argument);
        }
    }
    buffer_append(transcript, SLICE("]"));
    buffer_append(stream, is_inline ? SLICE("\r\n") : SLICE(""));
}

static void random_pipelines_survive_the_growth_of_scratch_space(void **state) {
    (void)state;
    Random random = {1};
    for (int round = 0; round < 40; round++) {
        Buffer stream = {0};
        Buffer expected = {0};
        for (int i = 0; i < 50; i++) {
            stream_add_request(&stream, &expected, &random);
        }
        RequestLimits limits = USUAL;
        limits.max_requests = 1 + random_below(&random, REQUEST_BATCH_MAX);
        size_t step = round % 2 ? stream.length : 1 + random_below(&random, 2000);
        assert_reads_in_steps(&limits, buffer_slice(&stream), 0, step, buffer_slice(&expected));
        buffer_release(&stream);
        buffer_release(&expected);
    }
}

static void damaged_input_reads_the_same_however_it_is_split(void **state) {
    (void)state;
    static const char damage[] = "*$\r\n\0\"'\\ -019a";
    Random random = {2};
    for (int round = 0; round < 1000; round++) {
        char bytes[] = "*2\r\n$1\r\na\r\n$10\r\n0123456789\r\nb \"c\\n\"\r\n*1\r\n$0\r\n\r\n";
        Slice stream = {bytes, sizeof bytes - 1};
        for (int i = 0; i <= round % 3; i++) {
            char byte = damage[random_below(&random, sizeof damage - 1)];
            bytes[random_below(&random, stream.length)] = byte;
        }
        Buffer whole = transcribe(&USUAL, stream, stream.length, 1);
        assert_reads_under(&USUAL, stream, buffer_slice(&whole));
        buffer_release(&whole);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_forms_can_share_a_pipeline),
        cmocka_unit_test(bulks_hold_any_bytes),
        cmocka_unit_test(blank_lines_and_counts_below_one_are_empty_requests),
        cmocka_unit_test(bytes_after_a_cr_or_a_bulk_are_not_checked),
        cmocka_unit_test(bare_lf_does_not_end_a_header),
        cmocka_unit_test(nul_hides_the_end_of_a_count_or_inline_line_but_not_of_a_length),
        cmocka_unit_test(counts_and_lengths_are_strict_integers),
        cmocka_unit_test(wrong_type_byte_is_quoted_once_its_line_is_whole),
        cmocka_unit_test(requests_before_an_error_are_delivered_and_none_after),
        cmocka_unit_test(bulk_limit_is_inclusive),
        cmocka_unit_test(strangers_have_smaller_limits),
        cmocka_unit_test(unfinished_lines_are_limited),
        cmocka_unit_test(batch_stops_at_its_limit_and_points_into_the_input),
        cmocka_unit_test(declared_sizes_take_no_memory),
        cmocka_unit_test(unfinished_request_is_checked_only_once),
        cmocka_unit_test(trim_gives_back_the_room_of_a_huge_request),
        cmocka_unit_test(random_pipelines_survive_the_growth_of_scratch_space),
        cmocka_unit_test(damaged_input_reads_the_same_however_it_is_split),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
