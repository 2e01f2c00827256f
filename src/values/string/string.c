/* An integer, or up to eight bytes, lives in the handle and costs no allocation. A short string is
 * bare bytes, whose length the handle has. One that is longer, or has grown, has a block, whose
 * capacity is whatever the allocator gave it. Replies borrow a big block, and a change to one that
 * is lent leaves it to them and goes to a copy. */
#include "venn/values/string.h"

#include "values/common/value_ops.h"
#include "venn/base/allocator.h"
#include "venn/base/mem.h"

#include <xxhash.h>

enum {
    INLINE_MAX = sizeof(int64_t),
    EMBSTR_MAX = 41, /* for key and string together */
};

/* The layout byte is a form, and beside it the flag. Forms up to INLINE_MAX are the length of
 * bytes that the handle holds. */
enum { FORM_INTEGER = INLINE_MAX + 1, FORM_SHORT, FORM_BLOCK, FORM_MASK = 0x0f, NAMED_RAW = 0x10 };

static unsigned form_of(const Value *string) {
    return string->layout & FORM_MASK;
}

static Shared *block_of(const Value *string) {
    return string->pointer;
}

static Value in_block(Shared *block) {
    return (Value){.pointer = block, .type = TYPE_STRING, .layout = FORM_BLOCK};
}

static Value copy_of_bytes(Slice bytes) {
    if (bytes.length <= INLINE_MAX) {
        int64_t word = 0;
        slice_copy_to(&word, bytes);
        return (Value){.integer = word, .type = TYPE_STRING, .layout = (uint8_t)bytes.length};
    }
    if (bytes.length > UINT8_MAX) {
        return in_block(shared_copy_of(bytes));
    }
    char *copy = mem_alloc(bytes.length);
    slice_copy_to(copy, bytes);
    return (Value){.pointer = copy,
                   .type = TYPE_STRING,
                   .layout = FORM_SHORT,
                   .length = (uint8_t)bytes.length};
}

static bool is_allocated(const Value *string) {
    return form_of(string) >= FORM_SHORT;
}

static void string_free(Value *string) {
    if (form_of(string) == FORM_BLOCK) {
        shared_disown(block_of(string));
    } else if (form_of(string) == FORM_SHORT) {
        mem_free(string->pointer);
    }
}

Value string_make_integer(int64_t integer) {
    return (Value){.integer = integer, .type = TYPE_STRING, .layout = FORM_INTEGER};
}

Value string_make_text(Slice bytes, size_t key_length) {
    Value string = copy_of_bytes(bytes);
    if (key_length + bytes.length > EMBSTR_MAX) {
        string.layout |= NAMED_RAW;
    }
    return string;
}

Value string_make(Slice bytes, size_t key_length) {
    int64_t integer = 0;
    return number_parse_integer(bytes, &integer) ? string_make_integer(integer)
                                                 : string_make_text(bytes, key_length);
}

Value string_make_blank(size_t length) {
    Value string = length <= INLINE_MAX ? (Value){.type = TYPE_STRING, .layout = (uint8_t)length}
                                        : in_block(shared_new(length));
    string.layout |= NAMED_RAW;
    return string;
}

void string_rekey(Value *string, size_t key_length) {
    if (form_of(string) != FORM_INTEGER && key_length + string_length(string) > EMBSTR_MAX) {
        string->layout |= NAMED_RAW;
    }
}

Slice string_bytes(const Value *string, StringRoom *room) {
    switch (form_of(string)) {
    case FORM_BLOCK:
        return shared_bytes(block_of(string));
    case FORM_SHORT:
        return (Slice){string->pointer, string->length};
    case FORM_INTEGER:
        return (Slice){room->digits, number_format_integer(string->integer, room->digits)};
    default:
        return (Slice){(const char *)string + offsetof(Value, integer), form_of(string)};
    }
}

Shared *string_lender(const Value *string) {
    return form_of(string) == FORM_BLOCK ? block_of(string) : NULL;
}

bool string_is_lent(const Value *string) {
    return form_of(string) == FORM_BLOCK && shared_is_lent(block_of(string));
}

size_t string_length(const Value *string) {
    StringRoom room;
    return string_bytes(string, &room).length;
}

bool string_as_integer(const Value *string, int64_t *out) {
    if (form_of(string) == FORM_INTEGER) {
        *out = string->integer;
        return true;
    }
    StringRoom room;
    return number_parse_integer(string_bytes(string, &room), out);
}

bool string_as_long_double(const Value *string, long double *out) {
    StringRoom room;
    return number_parse_long_double(string_bytes(string, &room), out);
}

uint64_t string_digest(const Value *string) {
    StringRoom room;
    Slice bytes = string_bytes(string, &room);
    return XXH3_64bits(bytes.data, bytes.length);
}

/* Rebuilds a string that has no block, with zero bytes added to make it `length` long. */
static Value padded_copy(Slice bytes, size_t length) {
    if (length <= INLINE_MAX) {
        Value string = copy_of_bytes(bytes);
        string.layout = (uint8_t)length;
        return string;
    }
    Shared *block = shared_new_cleared(length);
    slice_copy_to(block->bytes, bytes);
    return in_block(block);
}

/* Makes a block the string's own and at least `end` long, and clears what is new before `offset`.
 */
static Shared *block_open(Shared *block, size_t offset, size_t end) {
    Slice old = shared_bytes(block);
    if (shared_is_lent(block)) {
        Shared *lent = block;
        block = shared_new(end > old.length ? end : old.length);
        slice_copy_to(block->bytes, old);
        shared_disown(lent);
    } else if (end > old.length) {
        block = shared_resize(block, end);
    }
    if (offset > old.length) {
        memset(block->bytes + old.length, 0, offset - old.length);
    }
    return block;
}

static void rebuild(Value *string, size_t length_min) {
    StringRoom room;
    Slice old = string_bytes(string, &room);
    Value copy = padded_copy(old, length_min > old.length ? length_min : old.length);
    string_free(string);
    *string = copy;
}

/* Bytes from `offset` to `end` that are new are left for the caller to write. */
static char *make_writable(Value *string, size_t offset, size_t end) {
    if (form_of(string) == FORM_BLOCK) {
        string->pointer = block_open(block_of(string), offset, end);
    } else if (form_of(string) != FORM_SHORT || end > string->length) {
        rebuild(string, end);
    }
    string->layout |= NAMED_RAW;
    return form_of(string) == FORM_BLOCK   ? block_of(string)->bytes
           : form_of(string) == FORM_SHORT ? string->pointer
                                           : (char *)string + offsetof(Value, integer);
}

void string_write(Value *string, size_t offset, Slice bytes) {
    slice_copy_to(make_writable(string, offset, offset + bytes.length) + offset, bytes);
}

char *string_edit(Value *string, size_t length) {
    return make_writable(string, length, length);
}

void string_splice(Value *string, size_t offset, size_t removed, Slice bytes) {
    size_t tail = string_length(string) - offset - removed;
    size_t length = offset + bytes.length + tail;
    char *at = make_writable(string, 0, length) + offset;
    memmove(at + bytes.length, at + removed, tail);
    slice_copy_to(at, bytes);
    if (form_of(string) == FORM_SHORT) {
        string->length = (uint8_t)length;
    } else {
        string->pointer = shared_resize(block_of(string), length);
    }
}

static const char *string_encoding_name(const Value *string) {
    if (form_of(string) == FORM_INTEGER) {
        return "int";
    }
    return string->layout & NAMED_RAW ? "raw" : "embstr";
}

static const char *string_layout_name(const Value *string) {
    if (form_of(string) == FORM_INTEGER) {
        return "integer";
    }
    return is_allocated(string) ? "block" : "inline";
}

static Value string_copy(const Value *string) {
    Value copy = *string;
    if (is_allocated(string)) {
        StringRoom room;
        copy = copy_of_bytes(string_bytes(string, &room));
        copy.layout |= string->layout & NAMED_RAW;
    }
    return copy;
}

static size_t string_count(const Value *string) {
    (void)string;
    return 1;
}

static size_t string_memory(const Value *string) {
    return is_allocated(string) ? mem_size(string->pointer) : 0;
}

static void string_prefetch(ValueLookup *lookups, size_t count, int stage) {
    for (const ValueLookup *lookup = lookups; lookup < lookups + count; lookup++) {
        if (stage == 0 && is_allocated(&lookup->value)) {
            mem_prefetch(lookup->value.pointer);
        }
    }
}

static bool string_is_sound(const Value *string) {
    if (is_allocated(string)) {
        size_t length = string_length(string);
        size_t header = form_of(string) == FORM_BLOCK ? sizeof(Shared) : 0;
        return length > INLINE_MAX && header + length <= mem_size(string->pointer) &&
               (length <= EMBSTR_MAX || (string->layout & NAMED_RAW));
    }
    return form_of(string) <= INLINE_MAX || string->layout == FORM_INTEGER;
}

static bool string_defrag(Value *string, size_t step) {
    (void)step;
    if (is_allocated(string) && !string_is_lent(string)) {
        string->pointer = allocator_move(string->pointer);
    }
    return false;
}

const ValueOps string_ops = {
    .name = "string",
    .encoding_name = string_encoding_name,
    .layout_name = string_layout_name,
    .copy = string_copy,
    .free = string_free,
    .count = string_count,
    .memory = string_memory,
    .prefetch = string_prefetch,
    .is_sound = string_is_sound,
    .defrag = string_defrag,
};
