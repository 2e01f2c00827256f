/* A definition is a string on a shelf of its own, which holds its words as a request. */
#include "db.h"
#include "venn/resp/request.h"
#include "venn/values/string.h"

void keyspace_set_keeper(Keyspace *keyspace, DefinitionKeeper *keeper) {
    keyspace->keeper = keeper;
}

void db_tell_keeper(Db *db, const Slice *key) {
    if (db->keyspace->keeper) {
        db->keyspace->keeper->changed(db->keyspace->keeper, db, key);
    }
}

static Handle find(const Db *db, Slice key) {
    return dict_find(&db->contents.views.entries, key);
}

void db_define(Db *db, Definition definition) {
    Buffer text = {0};
    request_encode(&text, definition.words, definition.count);
    Slice key = definition.words[1];
    Shelf *views = &db->contents.views;
    Handle handle = shelf_put(views, key);
    if (db->keyspace->indexes_slots && views->slots.count < dict_count(&views->entries)) {
        shelf_index_slot(views, handle);
    }
    value_free(&shelf_entry(views, handle)->value);
    shelf_entry(views, handle)->value = string_make_text(buffer_slice(&text), 0);
    shelf_set_deadline(views, handle, db_peek(db, key) ? NO_DEADLINE : definition.deadline);
    buffer_release(&text);
    db->keyspace->author->changes++;
    db_tell_keeper(db, &key);
}

/* The name may be the shelf's own, or the keeper's. */
bool db_end_definition(Db *db, Slice key) {
    Handle handle = find(db, key);
    if (handle == NO_HANDLE) {
        return false;
    }
    Buffer name = {0};
    buffer_append(&name, key);
    Value text = shelf_remove(&db->contents.views, handle);
    value_free(&text);
    key = buffer_slice(&name);
    db_tell_keeper(db, &key);
    buffer_release(&name);
    return true;
}

bool db_undefine(Db *db, Slice key) {
    bool was_defined = db_has_views(db) && db_end_definition(db, key);
    db->keyspace->author->changes += was_defined;
    return was_defined;
}

int64_t db_swap_view_deadline(Db *db, Slice key, int64_t deadline) {
    Handle handle = find(db, key);
    if (handle == NO_HANDLE) {
        return NO_DEADLINE;
    }
    int64_t kept = entry_deadline(shelf_entry(&db->contents.views, handle));
    shelf_set_deadline(&db->contents.views, handle, deadline);
    return kept;
}

size_t db_reap_definition(Db *db, Handle handle, int64_t now) {
    (void)now;
    Slice key = shelf_name(&db->contents.views, handle);
    if (keyspace_keeps_expired(db->keyspace) || lock_is_held(db_lock_on(db, key))) {
        return 0;
    }
    effects_record_command(db, (Slice[]){SLICE("DEL"), key}, 2);
    return db_end_definition(db, key);
}

void db_reap_view(Db *db, Slice key, int64_t now) {
    Handle handle = dict_find(&db->contents.keys.entries, key);
    if (handle != NO_HANDLE) {
        if (entry_is_expired(entry_at(db, handle), now)) {
            db_reap(db, handle);
        }
    } else if (entry_is_expired(shelf_entry(&db->contents.views, find(db, key)), now)) {
        db_reap_definition(db, find(db, key), now);
    }
}

int64_t db_view_deadline(const Db *db, Slice key) {
    const Entry *entry = db_peek(db, key);
    return entry_deadline(entry ? entry : shelf_get(&db->contents.views, key));
}

bool db_has_due(const Db *db, int64_t now) {
    return shelf_count_due(&db->contents.keys, now) > 0 ||
           shelf_count_due(&db->contents.timed, now) > 0 ||
           shelf_count_due(&db->contents.views, now) > 0;
}

static void visit_one(const Db *db, Handle handle, DefinitionVisitor *visit, void *context) {
    const Shelf *views = &db->contents.views;
    StringRoom room;
    RequestBatch batch = {0};
    const Request *request =
        request_decode(&batch, string_bytes(&shelf_entry(views, handle)->value, &room));
    visit(context, db,
          (Definition){request->argv, request->argc,
                       db_view_deadline(db, shelf_name(views, handle))});
    request_batch_release(&batch);
}

void db_each_definition(const Db *db, const Slice *key, DefinitionVisitor *visit, void *context) {
    Handle handle = key ? find(db, *key) : NO_HANDLE;
    if (handle != NO_HANDLE) {
        visit_one(db, handle, visit, context);
    }
    const Arena *arena = &db->contents.views.entries.arena;
    for (Handle position = 0; !key && arena_walk(arena, &position, &handle, 1) > 0;) {
        visit_one(db, handle, visit, context);
    }
}
