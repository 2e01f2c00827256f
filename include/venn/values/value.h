/* What a key holds, whatever its type. Reading a value never writes to it, so any number of
 * threads may read one that nobody changes. */
#pragma once

#include "venn/base/slice.h"

typedef enum {
    TYPE_NONE,
    TYPE_STRING,
    TYPE_SET,
    TYPE_ZSET,
    TYPE_HASH,
    TYPE_LIST,
    TYPE_STREAM,
    TYPE_COUNT,
} ValueType;

/* A small handle that owns what it points at. A change may rewrite it, which leaves earlier
 * copies of the handle dangling. All zeros is no value. Only `type` is for other layers. */
typedef struct __attribute__((packed, aligned(4))) {
    union {
        void *pointer;
        int64_t integer;
    };
    uint8_t type;
    uint8_t layout;
    bool outgrown; /* Redis would have left this compact layout, and the encoding's name says so */
    union {
        uint8_t strays;  /* in a set's table: how many members are no integers, roughly */
        uint8_t returns; /* in integer runs: how often they have had to be built again */
        uint8_t length;  /* of a short string */
    };
} Value;

/* A set that has had many is one of strings, and no longer counts them. */
enum { STRAYS_NONE, STRAYS_SOME, STRAYS_MANY };

/* A copy of the handle, or no value for NULL. */
static inline Value value_handle(const Value *value) {
    Value none = {0};
    return value ? *value : none;
}

/* When a collection leaves its compact encoding. */
typedef struct {
    size_t set_intset_entries;
    size_t set_listpack_entries;
    size_t set_listpack_value;
    size_t zset_listpack_entries;
    size_t zset_listpack_value;
    bool set_integer_runs; /* whether a big set of integers is laid out as integer runs */
    size_t hll_sparse_bytes;
    size_t hash_listpack_entries;
    size_t hash_listpack_value;
    size_t list_listpack_size; /* elements or, wrapped from -1 to -5, a class of bytes */
    size_t stream_node_entries;
    size_t stream_node_bytes;
    size_t stream_idmp_seconds;
    size_t stream_idmp_messages;
} ValueLimits;

/* As TYPE prints it. */
const char *value_type_name(ValueType type);
/* As OBJECT ENCODING prints it. */
const char *value_encoding_name(const Value *value);
/* The true layout, which one encoding may have several of. */
const char *value_layout_name(const Value *value);

Value value_copy(const Value *value);
void value_free(Value *value);

/* The members of a collection; 1 for a string; 0 for NULL. */
size_t value_count(const Value *value);
/* Whether it is a collection that has lost its last member, and cannot stand without one. */
bool value_is_spent(const Value *value);
/* Bytes allocated. O(1). */
size_t value_memory(const Value *value);
/* The work of going through `members` of its members, counted in short members. 0 for NULL. */
size_t value_cost(const Value *value, size_t members);
/* Whether `members` more stay within the size limit of one value. True for NULL. */
bool value_has_room(const Value *value, size_t members);

/* Whether its members have names, so that members.h and value_remove apply. */
bool value_names_members(const Value *value);
/* Returns how many were there. */
size_t value_remove(Value *value, const Slice *members, size_t count);
/* Gives a member of `from`, with any score or value, to a value of the same type or of none. */
void value_copy_member(Value *to, const Value *from, Slice member, const ValueLimits *limits);

/* Members are to have deadlines, which in Redis changes the name of a hash's encoding. */
void value_note_deadlines(Value *value);

/* Whether a snapshot holds blocks of it. */
bool value_has_snapshot(const Value *value);
/* Offers the blocks of one small part to allocator_move. Steps count up from 0 while this returns
 * true, and the value may be changed or replaced between them. Nobody else is reading it, and no
 * snapshot holds it. Bytes that a reply has borrowed stay where they are. */
bool value_defrag(Value *value, size_t step);

/* One member that a command is about to look up. The unions are the layout's scratch. */
typedef struct {
    Value value;
    union {
        uint32_t record;
        bool is_integer;
    };
    Slice member; /* `data` is NULL if there is none */
    union {
        uint64_t hash;
        int64_t integer;
    };
} ValueLookup;

enum { VALUE_LOOKUPS_MAX = 64 };

/* Starts loading what the lookups will touch. */
void values_prefetch(ValueLookup *lookups, size_t count);

bool value_is_sound(const Value *value);
