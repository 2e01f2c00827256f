#include "venn/engine/carrier.h"

#include "venn/base/log.h"
#include "venn/base/number.h"

#include <assert.h>

#define MARK SLICE("VENN")

void carrier_add(Effect *effect, Effect *carried) {
    assert(carried->count == 1);
    char digits[NUMBER_INTEGER_MAX];
    int64_t size = (int64_t)(MARK.length + reply_pending(&carried->commands));
    Reply *out = &effect->commands;
    effect->count++;
    reply_append(out, SLICE("*2\r\n$4\r\nPING\r\n$"));
    reply_append(out, (Slice){digits, number_format_integer(size, digits)});
    reply_append(out, SLICE("\r\n"));
    reply_append(out, MARK);
    reply_splice(out, &carried->commands);
    reply_append(out, SLICE("\r\n"));
    effect_release(carried);
}

void carrier_tell_replicas(Keyspace *keyspace, const Slice *argv, size_t argc) {
    Buffer payload = {0};
    buffer_append(&payload, MARK);
    request_encode(&payload, argv, argc);
    effects_tell_replicas(keyspace, (Slice[]){SLICE("PING"), buffer_slice(&payload)}, 2);
    buffer_release(&payload);
}

bool carrier_is_marked(const HeldCommand *request) {
    return request->argc == 2 && slice_is_word(request->argv[0], "ping") &&
           slice_starts_with(request->argv[1], MARK);
}

static void warn_of_unknown(CarrierReader *reader, Slice name) {
    enum { NAME_QUOTED_MAX = 64 };
    if (!reader->has_warned) {
        log_write(LOG_WARNING,
                  "Passing over '%.*s', and any other fact that only a newer Venn knows. Keys and "
                  "members are not affected",
                  quoted_prefix(name, NAME_QUOTED_MAX), name.data);
    }
    reader->has_warned = true;
}

const HeldCommand *carrier_open(CarrierReader *reader, const CommandTable *table,
                                const HeldCommand *request) {
    if (request->argc > 2) {
        return request;
    }
    request_batch_trim(&reader->batch);
    if (!carrier_is_marked(request)) {
        return request;
    }
    Slice payload = request->argv[1];
    const Request *carried = request_decode(
        &reader->batch, (Slice){payload.data + MARK.length, payload.length - MARK.length});
    if (!carried) {
        reader->opened = (HeldCommand){NULL, request->argv, request->argc, NULL};
        return &reader->opened;
    }
    CommandEntry *command = command_table_find_carried(table, carried->argv[0]);
    if (!command) {
        warn_of_unknown(reader, carried->argv[0]);
        return request;
    }
    reader->opened = (HeldCommand){command, carried->argv, carried->argc, NULL};
    return &reader->opened;
}

void carrier_reader_release(CarrierReader *reader) {
    request_batch_release(&reader->batch);
}
