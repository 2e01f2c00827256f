#include "scratch.h"

void scratch_begin(Scratch *scratch, lua_State *lua) {
    lua_pushnil(lua);
    scratch->lua = lua;
    scratch->slot = lua_gettop(lua);
    scratch->data = scratch->first;
    scratch->length = 0;
    scratch->capacity = sizeof scratch->first;
}

char *scratch_extend(Scratch *scratch, size_t length) {
    if (length > scratch->capacity - scratch->length) {
        size_t capacity = 2 * scratch->length + length;
        vm_require_room(scratch->lua, capacity);
        luaL_checkstack(scratch->lua, 1, "no room for a buffer");
        char *data = lua_newuserdata(scratch->lua, capacity);
        scratch->data = memcpy(data, scratch->data, scratch->length);
        scratch->capacity = capacity;
        lua_replace(scratch->lua, scratch->slot);
    }
    scratch->length += length;
    return scratch->data + scratch->length - length;
}

void scratch_append(Scratch *scratch, Slice bytes) {
    slice_copy_to(scratch_extend(scratch, bytes.length), bytes);
}
