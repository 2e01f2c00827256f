#include "rdb_deadlines.h"
#include "rdb_format.h"
#include "rdb_types.h"
#include "venn/persistence/crc64.h"
#include "venn/persistence/rdb.h"

enum { VERSION_SIZE = 2, TRAILER_SIZE = VERSION_SIZE + RDB_CHECKSUM_SIZE };

void rdb_dump(Holding holding, bool compress, Buffer *payload) {
    size_t start = payload->length;
    RdbSink sink = {.bytes = *payload, .compress = compress, .fd = -1};
    const RdbCodec *codec = rdb_codec_of(&holding.value);
    sink_byte(&sink, codec->written_code);
    codec->write(&sink, &holding.value);
    rdb_write_deadlines(&sink, &holding.member_deadlines);
    sink_number(&sink, RDB_VERSION_WRITTEN, VERSION_SIZE);
    Slice written = {sink.bytes.data + start, sink.bytes.length - start};
    sink_number(&sink, crc64_extend(0, written), RDB_CHECKSUM_SIZE);
    buffer_release(&sink.packed);
    *payload = sink.bytes;
}

static bool trailer_is_right(Slice payload) {
    if (payload.length < TRAILER_SIZE) {
        return false;
    }
    RdbSource source = source_of_bytes(payload);
    source_take(&source, payload.length - TRAILER_SIZE);
    uint64_t version = source_unsigned(&source, VERSION_SIZE);
    if (version > RDB_VERSION_REDIS && version != RDB_VERSION_VALKEY) {
        return false;
    }
    uint64_t checksum = bytes_load64(source.at);
    return checksum == 0 || checksum == source_crc(&source);
}

RestoreOutcome rdb_restore(Slice payload, size_t key_length, const ValueLimits *limits,
                           Holding *holding) {
    *holding = (Holding){0};
    if (!trailer_is_right(payload)) {
        return RESTORE_BAD_TRAILER;
    }
    RdbSource source = source_of_bytes((Slice){payload.data, payload.length - TRAILER_SIZE});
    uint8_t code = source_byte(&source);
    const RdbType *type = rdb_type_of_code(code);
    if (!type || !type->codec) {
        return type ? RESTORE_UNKNOWN_TYPE : RESTORE_BAD_DATA;
    }
    holding->value = type->codec->read(&source, (RdbReading){code, key_length, limits});
    /* As in Redis, any other bytes may follow the value. */
    RdbDeadlines deadlines = {0};
    rdb_read_trailing_deadlines(&source, &deadlines);
    holding->member_deadlines = rdb_take_deadlines(&source, &deadlines, &holding->value);
    source_release(&source);
    if (source.fault || holding->value.type == TYPE_NONE) {
        holding_free(holding);
        return RESTORE_BAD_DATA;
    }
    return RESTORE_DONE;
}
