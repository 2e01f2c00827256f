/* A connection's input gives the same requests and the same error, however it is cut into reads.
 * The first byte chooses the size of a read and the limits. */
#include "fuzz/fuzz.h"
#include "venn/base/mem.h"
#include "venn/resp/request.h"

static void write_down(Buffer *transcript, const Request *request) {
    buffer_printf(transcript, "%zu words in %zu bytes:", request->argc, request->size);
    for (size_t i = 0; i < request->argc; i++) {
        buffer_printf(transcript, " %zu ", request->argv[i].length);
        buffer_append(transcript, request->argv[i]);
    }
}

static Buffer transcribe(Slice input, size_t step, const RequestLimits *limits) {
    Buffer transcript = {0};
    RequestBatch batch = {0};
    RequestProgress progress = {0};
    for (size_t used = 0, arrived = 0;
         !batch.error_length && (batch.count || arrived < input.length);) {
        if (batch.count == 0) {
            arrived = input.length - arrived > step ? arrived + step : input.length;
        }
        /* A copy of the exact size lets ASan see a read past what has arrived. */
        char *copy = memcpy(mem_alloc(arrived - used + !(arrived - used)), input.data + used,
                            arrived - used);
        request_parse(&batch, &progress, (Slice){copy, arrived - used}, limits);
        for (size_t i = 0; i < batch.count; i++) {
            write_down(&transcript, &batch.requests[i]);
            used += batch.requests[i].size;
        }
        assert_true(used <= arrived);
        mem_free(copy);
    }
    buffer_append(&transcript, (Slice){batch.error, batch.error_length});
    request_batch_release(&batch);
    return transcript;
}

FUZZ(input) {
    if (input.length == 0) {
        return;
    }
    unsigned choice = (unsigned char)*input.data;
    Slice stream = {input.data + 1, input.length - 1};
    RequestLimits limits = {REQUEST_BATCH_MAX, .max_bulk = 1 << 20,
                            .unauthenticated = choice >= 128};
    Buffer whole = transcribe(stream, SIZE_MAX, &limits);
    limits.max_requests = 1 + choice % 3;
    Buffer pieces = transcribe(stream, 1 + choice % 32, &limits);
    assert_true(slice_equals(buffer_slice(&whole), buffer_slice(&pieces)));
    buffer_release(&whole);
    buffer_release(&pieces);
}
