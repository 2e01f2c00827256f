/* A growing run of bytes that belongs to Lua, so it counts against the cap and an error frees it.
 * Unlike a luaL_Buffer, it lets the stack above it be used meanwhile. */
#pragma once

#include "vm.h"

typedef struct {
    lua_State *lua;
    int slot;
    char *data;
    size_t length;
    size_t capacity;
    char first[256];
} Scratch;

/* Pushes one value, which must stay in its place while the bytes are used. */
void scratch_begin(Scratch *scratch, lua_State *lua);
/* Adds `length` bytes for the caller to fill. */
char *scratch_extend(Scratch *scratch, size_t length);
void scratch_append(Scratch *scratch, Slice bytes);

static inline Slice scratch_slice(const Scratch *scratch) {
    return (Slice){scratch->data, scratch->length};
}
