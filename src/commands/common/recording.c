#include "recording.h"

#include "venn/engine/access.h"
#include "venn/values/string.h"

static bool add_string(void *context, Access access) {
    Effect *effect = context;
    if (!access.writes) {
        return false;
    }
    const Entry *entry = db_peek(access.db, access.key);
    if (!entry) {
        effect_begin(effect, 2, "DEL", access.key);
        return false;
    }
    bool expires = entry->has_deadline;
    Reply *words = effect_begin(effect, expires ? 5 : 3, "SET", access.key);
    StringRoom room;
    reply_bulk(words, string_bytes(&entry->value, &room));
    if (expires) {
        reply_text(words, "PXAT");
        reply_bulk_integer(words, entry_deadline(entry));
    }
    return false;
}

void effect_as_strings(const Call *call) {
    access_any(call, add_string, call->effect);
}

void effect_as_deadline(const Call *call) {
    Slice key = call->args.argv[1];
    const Entry *entry = db_peek(call->db, key);
    if (entry && entry->has_deadline) {
        reply_bulk_integer(effect_begin(call->effect, 3, "PEXPIREAT", key), entry_deadline(entry));
    } else {
        effect_begin(call->effect, 2, entry ? "PERSIST" : "DEL", key);
    }
}

void effect_as_deletion(const Call *call) {
    effect_begin(call->effect, 2, "DEL", call->args.argv[1]);
}

void record_words(Reply *words, const Slice *items, size_t count) {
    for (size_t i = 0; i < count; i++) {
        reply_bulk(words, items[i]);
    }
}

void record_span(Reply *words, RankSpan span) {
    reply_bulk_integer(words, (int64_t)span.start);
    reply_bulk_integer(words, (int64_t)span.end - 1);
}

static void record_members(MemberSink *sink, const MemberBatch *batch) {
    const MemberRecorder *recorder = (MemberRecorder *)sink;
    if (recorder->effect && batch->count > 0) {
        size_t argc = 2 + batch->count * (recorder->with_scores ? 2 : 1);
        Reply *words = effect_begin(recorder->effect, argc, recorder->command, recorder->key);
        for (size_t i = 0; i < batch->count; i++) {
            if (recorder->with_scores) {
                reply_double(words, batch->scores[i]);
            }
            reply_bulk(words, batch->members[i]);
        }
    }
    if (recorder->next) {
        recorder->next->take(recorder->next, batch);
    }
}

MemberRecorder member_recorder(Effect *effect, const char *command, Slice key, bool with_scores,
                               MemberSink *next) {
    return (MemberRecorder){{record_members}, effect, command, key, with_scores, next};
}

void record_stored(Effect *effect, Slice key, const Value *result) {
    effect_begin(effect, 2, "DEL", key);
    bool scored = result->type == TYPE_ZSET;
    MemberRecorder recorder = member_recorder(effect, scored ? "ZADD" : "SADD", key, scored, NULL);
    members_emit(result, &recorder.sink);
}
