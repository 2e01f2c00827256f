#include "db.h"

Reply *effect_begin(Effect *effect, size_t argc, const char *name, Slice key) {
    effect->count++;
    effect->commands.protocol = 2;
    reply_array(&effect->commands, argc);
    reply_text(&effect->commands, name);
    reply_bulk(&effect->commands, key);
    return &effect->commands;
}

void effect_release(Effect *effect) {
    reply_release(&effect->commands);
    effect->count = 0;
}

static void write_command(Reply *out, const Slice *argv, size_t argc) {
    reply_array(out, argc);
    for (size_t i = 0; i < argc; i++) {
        reply_bulk(out, argv[i]);
    }
}

void effects_start(Keyspace *keyspace) {
    keyspace->effects.recorded = true;
    keyspace->effects.db = NULL;
}

void effects_stop(Keyspace *keyspace) {
    keyspace->effects.recorded = false;
    keyspace->effects.in_transaction = false;
    reply_release(&keyspace->effects.stream);
}

bool effects_are_recorded(const Keyspace *keyspace) {
    return keyspace->effects.recorded;
}

Reply *effects_stream(Keyspace *keyspace) {
    return &keyspace->effects.stream;
}

/* A group's MULTI is written with its first effect, since it may have none. */
static Reply *prepare_stream(Db *db) {
    Effects *effects = &db->keyspace->effects;
    if (effects->group_depth > 0 && !effects->in_transaction) {
        effects->in_transaction = true;
        effects->group_start = reply_pending(&effects->stream);
        write_command(&effects->stream, &SLICE("MULTI"), 1);
    }
    if (effects->db != db) {
        effects->db = db;
        reply_array(&effects->stream, 2);
        reply_text(&effects->stream, "SELECT");
        reply_bulk_integer(&effects->stream, (int64_t)db->index);
    }
    return &effects->stream;
}

void effects_record_command(Db *db, const Slice *argv, size_t argc) {
    if (db->keyspace->effects.recorded) {
        write_command(prepare_stream(db), argv, argc);
    }
}

void effects_record(Db *db, Effect *effect) {
    if (db->keyspace->effects.recorded && effect->count > 0) {
        db->keyspace->effects.group_depth += effect->count > 1;
        reply_splice(prepare_stream(db), &effect->commands);
        if (effect->count > 1) {
            effects_end_group(db->keyspace);
        }
    }
    effect_release(effect);
}

void effects_begin_group(Keyspace *keyspace) {
    keyspace->effects.group_depth++;
}

void effects_end_group(Keyspace *keyspace) {
    Effects *effects = &keyspace->effects;
    if (--effects->group_depth == 0 && effects->in_transaction) {
        effects->in_transaction = false;
        write_command(&effects->stream, &SLICE("EXEC"), 1);
    }
}

size_t effects_before_group(const Keyspace *keyspace) {
    const Effects *effects = &keyspace->effects;
    return effects->in_transaction ? effects->group_start : reply_pending(&effects->stream);
}

void effects_abandon_group(Keyspace *keyspace) {
    reply_truncate(&keyspace->effects.stream, effects_before_group(keyspace));
    keyspace->effects.in_transaction = false;
    keyspace->effects.recorded = false;
}

void keyspace_ignore_deadlines(Keyspace *keyspace, bool ignore) {
    keyspace->ignores_deadlines = ignore;
}

bool db_deadline_is_past(const Db *db, int64_t deadline, int64_t now) {
    return deadline <= (db->keyspace->ignores_deadlines ? 0 : now);
}
