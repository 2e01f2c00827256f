/* What a type supplies to value.c. */
#pragma once

#include "venn/values/span.h"

/* Each stage may read what the one before it asked for. */
enum { PREFETCH_STAGES = 3 };

typedef struct {
    const char *name;
    const char *(*encoding_name)(const Value *value);
    const char *(*layout_name)(const Value *value);
    Value (*copy)(const Value *value);
    void (*free)(Value *value);
    size_t (*count)(const Value *value);
    size_t (*memory)(const Value *value);
    bool (*has_room)(const Value *value, size_t members); /* NULL without a limit on them */
    void (*prefetch)(ValueLookup *lookups, size_t count, int stage); /* all of one layout */
    bool (*is_sound)(const Value *value);
    bool (*defrag)(Value *value, size_t step);
    /* NULL unless the members have names. */
    size_t (*remove)(Value *value, const Slice *members, size_t count);
    void (*copy_member)(Value *to, const Value *from, Slice member, const ValueLimits *limits);
    /* May be NULL. Told that members are to have deadlines. */
    void (*note_deadlines)(Value *value);
    /* NULL unless the members are in order. */
    void (*emit_span)(const Value *value, RankSpan span, Direction direction, MemberSink *sink);
    void (*remove_span)(Value *value, RankSpan span);
    bool may_be_empty;
} ValueOps;

extern const ValueOps string_ops;
extern const ValueOps set_ops;
extern const ValueOps zset_ops;
extern const ValueOps hash_ops;
extern const ValueOps chain_ops;
extern const ValueOps stream_ops;
