#include "venn/values/hash.h"

#include "values/common/layout.h"
#include "venn/base/mem.h"
#include "venn/containers/listpack.h"

static bool set_in_table(FieldDict *fields, Slice field, Slice bytes) {
    bool added;
    Handle handle = dict_put(&fields->dict, field, &added);
    FieldValue *value = dict_payload_to_write(&fields->dict, handle);
    if (!added) {
        field_drop(fields, value);
    }
    field_store(fields, value, bytes);
    return added;
}

static void outgrow(Hash *hash) {
    FieldDict *fields = mem_alloc(sizeof *fields);
    *fields = (FieldDict){dict_make(sizeof(FieldValue)), 0};
    MemberBatch batch;
    for (Walk walk = {0}; members_walk(hash, &walk, &batch);) {
        for (size_t i = 0; i < batch.count; i++) {
            set_in_table(fields, batch.members[i], batch.values[i]);
        }
    }
    value_free(hash);
    *hash = (Hash){.pointer = fields, .type = TYPE_HASH, .layout = LAYOUT_FIELDS};
}

static bool is_packed(const Hash *hash) {
    return hash->layout != LAYOUT_FIELDS;
}

Hash hash_new(void) {
    return (Hash){.pointer = listpack_new(false), .type = TYPE_HASH, .layout = LAYOUT_PAIRS};
}

/* A few fields would take several times the room in a table, however long one of them is. So they
 * stay packed past Redis's limit, under the table's name. */
static bool may_stay_packed(const Listpack *list, size_t more_bytes) {
    enum { FIELDS_MAX = 16, BYTES_MAX = 4096 };
    return listpack_count(list) / 2 < FIELDS_MAX && listpack_end(list) + more_bytes <= BYTES_MAX;
}

/* Gives a packed hash the name and the layout that it needs for these pairs. */
static void make_room(Hash *hash, const Slice *pairs, size_t count, const ValueLimits *limits) {
    size_t bytes = 0;
    for (size_t i = 0; i < 2 * count; i++) {
        hash->outgrown |= pairs[i].length > limits->hash_listpack_value;
        bytes += pairs[i].length;
    }
    if (count > limits->hash_listpack_entries ||
        (hash->outgrown && !may_stay_packed(hash->pointer, bytes)) ||
        !listpack_has_room(hash->pointer, 2 * count, bytes)) {
        outgrow(hash);
    }
}

void hash_expect(Hash *hash, const Slice *pairs, size_t count, const ValueLimits *limits) {
    if (is_packed(hash)) {
        make_room(hash, pairs, count, limits);
    }
}

void hash_reserve(Hash *hash, size_t count, const ValueLimits *limits) {
    if (count > limits->hash_listpack_entries) {
        outgrow(hash);
    }
}

void hash_note_deadlines(Hash *hash) {
    if (is_packed(hash)) {
        hash->layout = LAYOUT_TIMED_PAIRS;
    }
}

bool hash_get(const Hash *hash, Slice field, StringRoom *room, Slice *value) {
    if (!hash) {
        return false;
    }
    if (!is_packed(hash)) {
        const FieldValue *found = dict_get(hash->pointer, field);
        if (found) {
            *value = field_bytes(found);
        }
        return found != NULL;
    }
    size_t position = listpack_find_key(hash->pointer, field);
    if (position == listpack_end(hash->pointer)) {
        return false;
    }
    ListpackEntry entry = listpack_at(hash->pointer, listpack_skip(hash->pointer, position, 1));
    *value = listpack_member(&entry, room->digits);
    return true;
}

static bool set_packed(Hash *hash, Slice field, Slice value) {
    Listpack *list = hash->pointer;
    size_t position = listpack_find_key(list, field);
    bool added = position == listpack_end(list);
    listpack_put_pair(&list, position, field, value);
    hash->pointer = list;
    return added;
}

bool hash_set(Hash *hash, Slice field, Slice value, const ValueLimits *limits) {
    hash_expect(hash, (Slice[]){field, value}, 1, limits);
    if (!is_packed(hash)) {
        return set_in_table(hash->pointer, field, value);
    }
    bool added = set_packed(hash, field, value);
    if (listpack_count(hash->pointer) / 2 > limits->hash_listpack_entries) {
        outgrow(hash);
    }
    return added;
}

static bool remove_packed(Hash *hash, Slice field) {
    Listpack *list = hash->pointer;
    size_t position = listpack_find_key(list, field);
    bool found = position < listpack_end(list);
    if (found) {
        listpack_remove(&list, position, 2);
        hash->pointer = list;
    }
    return found;
}

static bool remove_from_table(FieldDict *fields, Slice field) {
    Handle handle = dict_find(&fields->dict, field);
    if (handle != NO_HANDLE) {
        field_drop(fields, dict_payload(&fields->dict, handle));
        dict_remove(&fields->dict, handle);
        dict_tidy_after(&fields->dict, 1, NULL, NULL);
    }
    return handle != NO_HANDLE;
}

size_t hash_remove(Hash *hash, const Slice *fields, size_t count) {
    size_t removed = 0;
    for (size_t i = 0; i < count; i++) {
        removed += is_packed(hash) ? remove_packed(hash, fields[i])
                                   : remove_from_table(hash->pointer, fields[i]);
    }
    return removed;
}
