/* The records of a snapshot. */
#include "aux.h"
#include "format.h"
#include "module.h"
#include "skim.h"
#include "types.h"
#include "venn/base/log.h"
#include "venn/keyspace/eviction.h"
#include "venn/keyspace/write.h"
#include "venn/persistence/rdb.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the records before a key have said of it. */
typedef struct {
    int64_t deadline;
    Usage usage;
} KeyNotes;

typedef struct {
    RdbSource source;
    Load *load;
    bool keeps_expired;
    bool from_valkey;
    unsigned version;
    Db *db;
    KeyNotes notes;
    RdbExtras extras;
    Buffer key;
    bool in_key; /* so that a fault is the key's */
    uint64_t empty_keys;
    char cause[256];
} Reader;

__attribute__((format(printf, 2, 3))) static void refuse(Reader *reader, const char *format, ...) {
    if (!reader->source.fault) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(reader->cause, sizeof reader->cause, format, arguments);
        va_end(arguments);
        source_fail(&reader->source, reader->cause);
    }
}

/* 0 unless the magic is `name` and digits. */
static unsigned version_after(Slice magic, Slice name) {
    if (magic.length < name.length || memcmp(magic.data, name.data, name.length) != 0) {
        return 0;
    }
    unsigned version = 0;
    for (size_t i = name.length; i < magic.length; i++) {
        if (magic.data[i] < '0' || magic.data[i] > '9') {
            return 0;
        }
        version = version * 10 + (unsigned)(magic.data[i] - '0');
    }
    return version;
}

/* Any version is read: a new one adds types and opcodes, and leaves the old ones as they are. */
static void read_magic(Reader *reader) {
    Slice magic = source_take(&reader->source, RDB_MAGIC_SIZE);
    unsigned valkey_version = version_after(magic, SLICE("VALKEY"));
    reader->from_valkey = valkey_version > 0;
    reader->version = reader->from_valkey ? valkey_version : version_after(magic, SLICE("REDIS"));
    if (reader->version == 0) {
        refuse(reader, "this is not an RDB file");
    }
}

static void refuse_unknown(Reader *reader, uint8_t code) {
    refuse(reader, "a record has the unknown type %u, in a file of %s's RDB version %u", code,
           reader->from_valkey ? "Valkey" : "Redis", reader->version);
}

static void read_select(Reader *reader) {
    uint64_t index = rdb_read_length(&reader->source);
    size_t count = keyspace_db_count(reader->load->keyspace);
    if (index < count) {
        reader->db = keyspace_db(reader->load->keyspace, index);
    } else {
        refuse(reader, "it holds database %" PRIu64 ", but `databases` is %zu", index, count);
    }
}

/* The keyspace takes no deadline below 1, which is just as much in the past. */
static void note_deadline(Reader *reader, int64_t deadline) {
    reader->notes.deadline = deadline > 0 ? deadline : 1;
}

static void skip_lengths(RdbSource *source, int count) {
    for (; count > 0; count--) {
        rdb_read_length(source);
    }
}

static void install(Reader *reader, Slice key, Holding holding) {
    const Entry *entry = db_install(reader->db, key, holding, reader->load->now);
    db_set_usage(reader->db, entry, reader->notes.usage, reader->load->now);
    reader->load->keys_loaded++;
}

/* Returns whether anything is left. */
static bool drop_expired(Holding *holding, Load *load) {
    size_t due = deadlines_count_due(&holding->member_deadlines, load->now);
    bool is_expired = holding->deadline != NO_DEADLINE && holding->deadline < load->now;
    load->has_left_out |= is_expired || due > 0;
    if (is_expired || (due > 0 && due == value_count(&holding->value))) {
        return false;
    }
    if (due > 0) {
        deadlines_reap(&holding->member_deadlines, due, &holding->value, NULL);
    }
    return true;
}

/* Returns whether the database has taken it. */
static bool place(Reader *reader, Slice key, Holding *holding) {
    if (db_peek(reader->db, key)) {
        refuse(reader, "the key comes twice in database %zu", db_index(reader->db));
    } else if (!reader->keeps_expired && !reader->load->position.is_known &&
               !drop_expired(holding, reader->load)) {
        reader->load->keys_expired++;
    } else if (!db_has_room(reader->db, 1)) {
        refuse(reader, "database %zu passes its size limit", db_index(reader->db));
    } else {
        install(reader, key, *holding);
        return true;
    }
    return false;
}

static void read_value(Reader *reader, const RdbType *type, uint8_t code) {
    if (!type->codec) {
        refuse(reader, "it holds a %s, a type that Venn lacks", type->name);
        return;
    }
    bool only_checks = reader->load->only_checks;
    if (only_checks && rdb_skim(&reader->source, code, reader->from_valkey)) {
        return;
    }
    Slice key = buffer_slice(&reader->key);
    RdbReading reading = {code, key.length, reader->load->limits, reader->from_valkey,
                          &reader->extras.deadlines};
    Holding holding = {type->codec->read(&reader->source, reading),
                       .deadline = reader->notes.deadline};
    rdb_take_extras(&reader->source, &reader->extras, &holding);
    if (holding.value.type == TYPE_NONE) {
        reader->empty_keys++; /* old versions of Redis could leave one behind */
    } else if (reader->source.fault || only_checks || !place(reader, key, &holding)) {
        holding_free(&holding);
    }
}

static void read_key(Reader *reader, uint8_t code) {
    const RdbType *type = rdb_type_of_code(code, reader->from_valkey);
    if (!type) {
        refuse_unknown(reader, code);
        return;
    }
    rdb_read_kept_string(&reader->source, &reader->key);
    if (reader->source.fault) {
        return;
    }
    read_value(reader, type, code);
    reader->in_key = reader->source.fault != NULL;
    reader->notes = (KeyNotes){0};
}

static void read_library(Reader *reader) {
    const Load *load = reader->load;
    char digits[NUMBER_INTEGER_MAX];
    Slice code = rdb_spell(rdb_read_string(&reader->source), digits);
    Buffer why = {0};
    if (!load->take_library) {
        refuse(reader, "it holds a function library, which this reader does not take");
    } else if (!reader->source.fault && !load->take_library(load->library_context, code, &why)) {
        Slice cause = log_user_data(buffer_slice(&why));
        refuse(reader, "a function library does not load: %.*s", quoted_length(cause), cause.data);
    }
    buffer_release(&why);
}

static void read_record(Reader *reader, uint8_t first) {
    RdbSource *source = &reader->source;
    switch (first) {
    case OPCODE_SELECT:
        read_select(reader);
        break;
    case OPCODE_DEADLINE:
        note_deadline(reader, source_signed(source, 8));
        break;
    case OPCODE_DEADLINE_SECONDS:
        note_deadline(reader, source_signed(source, 4) * 1000);
        break;
    case OPCODE_IDLE:
        reader->notes.usage.idle_seconds = rdb_read_length(source);
        break;
    case OPCODE_FREQUENCY:
        reader->notes.usage.frequency = source_byte(source);
        reader->notes.usage.has_frequency = true;
        break;
    case OPCODE_DB_SIZES:
    case OPCODE_SLOT_SIZES:
        skip_lengths(source, first == OPCODE_DB_SIZES ? 2 : 3);
        break;
    case OPCODE_AUX:
        rdb_read_aux(source, &reader->extras, reader->load);
        break;
    case OPCODE_MODULE_DATA:
        rdb_skip_module_data(source);
        break;
    case OPCODE_FUNCTION:
        read_library(reader);
        break;
    case OPCODE_EARLY_FUNCTION:
        refuse(reader, "it holds a function in the format of Redis 7.0's release candidates");
        break;
    case OPCODE_HASH_TEMPLATE:
        if (reader->from_valkey) {
            refuse_unknown(reader, first);
        }
        refuse(reader, "it holds a template for compact hashes, a type that Venn lacks");
        break;
    case OPCODE_EXTENSION:
        refuse(reader, "it holds %s, which Venn lacks",
               reader->from_valkey ? "a slot import" : "a module's data for a key");
        break;
    default:
        read_key(reader, first);
    }
}

static void read_checksum(Reader *reader) {
    uint64_t computed = source_crc(&reader->source);
    uint64_t stored = source_unsigned(&reader->source, RDB_CHECKSUM_SIZE);
    if (stored != 0 && stored != computed) {
        refuse(reader, "the checksum is wrong, so the file is damaged somewhere");
    }
}

static void read_snapshot(Reader *reader) {
    read_magic(reader);
    for (;;) {
        uint8_t first = source_byte(&reader->source);
        if (reader->source.fault || first == OPCODE_END) {
            break;
        }
        read_record(reader, first);
    }
    rdb_take_extras(&reader->source, &reader->extras, &(Holding){0}); /* none may be left */
    if (reader->version >= RDB_VERSION_CHECKSUMS) {
        read_checksum(reader);
    }
}

static void quote(Buffer *out, Slice key) {
    enum { QUOTED_MAX = 200 };
    buffer_printf(out, "\"");
    for (size_t i = 0; i < key.length && i < QUOTED_MAX; i++) {
        unsigned char byte = (unsigned char)key.data[i];
        bool plain = byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
        buffer_printf(out, plain ? "%c" : "\\x%02x", byte);
    }
    buffer_printf(out, key.length > QUOTED_MAX ? "\"..." : "\"");
}

static void describe_fault(const Reader *reader, const char *path) {
    Buffer *error = &reader->load->error;
    buffer_printf(error, "%s, offset %" PRIu64, path, reader->source.fault_offset);
    if (reader->in_key) {
        buffer_printf(error, ", key ");
        quote(error, log_user_data(buffer_slice(&reader->key)));
    }
    buffer_printf(error, ": %s", reader->source.fault);
}

/* Leaves `*source` after the snapshot, for the caller to release. */
static bool load_source(Load *load, RdbSource *source, const char *name, bool is_log_base) {
    Reader reader = {.source = *source,
                     .load = load,
                     .keeps_expired = is_log_base || load->keeps_expired,
                     .db = keyspace_db(load->keyspace, 0)};
    read_snapshot(&reader);
    if (reader.source.fault) {
        describe_fault(&reader, name);
    } else if (reader.empty_keys > 0) {
        log_write(LOG_WARNING, "%s: left out %" PRIu64 " keys that have no members", name,
                  reader.empty_keys);
    }
    buffer_release(&reader.key);
    bool loaded = !reader.source.fault;
    reader.source.fault = NULL;
    *source = reader.source;
    return loaded;
}

/* `*size` is that of the file, and becomes that of the snapshot. */
static bool load_from(Load *load, int fd, const char *path, bool is_log_base, uint64_t *size) {
    RdbSource source = source_of_file(fd, *size, load);
    bool loaded = load_source(load, &source, path, is_log_base);
    *size = source_offset(&source);
    source_release(&source);
    return loaded;
}

bool rdb_load_inflow(Load *load, RdbInflow *inflow, const char *name, Buffer *rest) {
    RdbSource source = source_of_inflow(inflow);
    bool loaded = load_source(load, &source, name, false);
    buffer_append(rest, source_take(&source, source_left(&source)));
    source_release(&source);
    return loaded;
}

/* `fd` may be what a failed open has just returned. */
static bool measure(Load *load, int fd, const char *path, uint64_t *size) {
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0) {
        buffer_printf(&load->error, "%s: %s", path, strerror(errno));
        return false;
    }
    *size = (uint64_t)status.st_size;
    return true;
}

bool rdb_load_open(Load *load, int fd, const char *path) {
    if (!measure(load, fd, path, &load->bytes_total)) {
        return false;
    }
    uint64_t size = load->bytes_total;
    load->bytes_done = 0;
    bool loaded = load_from(load, fd, path, false, &size);
    if (loaded && size < load->bytes_total) {
        log_write(LOG_WARNING, "%s: ignored %" PRIu64 " bytes after the end of the snapshot", path,
                  load->bytes_total - size);
    }
    return loaded;
}

bool rdb_load(Load *load, const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool loaded = rdb_load_open(load, fd, path);
    if (fd >= 0) {
        close(fd);
    }
    return loaded;
}

bool rdb_load_log_base(Load *load, int fd, const char *path, uint64_t *size) {
    return measure(load, fd, path, size) && load_from(load, fd, path, true, size);
}
