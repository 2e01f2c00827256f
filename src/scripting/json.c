/* cjson works in buffers of its own, which no cap sees, whose sizes are ints, and which it would
 * leak if Lua ran out of memory under it. So the most that a call can take is worked out first, and
 * if that fits, the call runs uncapped. */
#include "sandbox.h"

#include <limits.h>
#include <lua-cjson.h>
#include <math.h>

enum {
    DEPTH_MAX = 1000,
    BUFFER_MAX = INT_MAX / 4,
    ESCAPE_SIZE = 6, /* as in \u0000 */
    SCALAR_SIZE = 32,
    HOLE_SIZE = sizeof "null," - 1,
    ITEM_MEMORY = 128, /* of a decoded table, or of a place in one */
};

#define ORIGINAL lua_upvalueindex(1)
#define SPARSE_SETTING lua_upvalueindex(2)

static void require_room(lua_State *lua, size_t buffer, size_t beside) {
    vm_require_room(lua, buffer <= BUFFER_MAX ? buffer + beside : SIZE_MAX);
}

/* The nulls that are written for an array with gaps. Too sparse a one is refused or an object. */
static size_t count_holes(lua_State *lua, lua_Number last, size_t items) {
    lua_pushvalue(lua, SPARSE_SETTING);
    lua_call(lua, 0, 3);
    lua_Number ratio = lua_tonumber(lua, -2);
    bool too_sparse = ratio > 0 && last > (lua_Number)items * ratio && last > lua_tonumber(lua, -1);
    lua_pop(lua, 3);
    return too_sparse ? 0 : (size_t)fmin(last, INT_MAX) - items;
}

static size_t scalar_size(lua_State *lua, int index) {
    return SCALAR_SIZE +
           (lua_type(lua, index) == LUA_TSTRING ? ESCAPE_SIZE * lua_objlen(lua, index) : 0);
}

/* Adds the value on top of the stack. A table may occur many times over, so the sum is checked on
 * the way. */
static void measure(lua_State *lua, int depth, size_t *size) {
    *size += scalar_size(lua, -1);
    require_room(lua, *size, 0);
    if (!lua_istable(lua, -1)) {
        return;
    }
    if (depth > DEPTH_MAX || !lua_checkstack(lua, 4)) {
        luaL_error(lua, "Cannot serialise, excessive nesting (%d)", depth);
    }
    size_t items = 0;
    lua_Number last = 0;
    bool is_array = true;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), items++) {
        lua_Number index = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        is_array = is_array && index >= 1 && index == floor(index);
        last = index > last ? index : last;
        *size += is_array ? 0 : scalar_size(lua, -2);
        measure(lua, depth + 1, size);
    }
    if (is_array && last > (lua_Number)items) {
        *size += HOLE_SIZE * count_holes(lua, last, items);
    }
}

static int proceed_uncapped(lua_State *lua) {
    Vm *vm = vm_of(lua);
    lua_pushvalue(lua, ORIGINAL);
    lua_insert(lua, 1);
    vm->is_capped = false;
    int status = lua_pcall(lua, 1, 1, 0);
    vm->is_capped = true;
    return status == 0 ? 1 : luaL_error(lua, "%s", vm_text(lua, -1).data);
}

static int encode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    size_t size = 0;
    measure(lua, 1, &size);
    require_room(lua, size, 0);
    return proceed_uncapped(lua);
}

static int decode(lua_State *lua) {
    luaL_argcheck(lua, lua_gettop(lua) == 1, 1, "expected 1 argument");
    Slice text = vm_check_text(lua, 1);
    size_t items = text.length;
    if (items * (ITEM_MEMORY + 2) > vm_room(vm_of(lua))) {
        items = 0;
        for (size_t i = 0; i < text.length; i++) {
            items += text.data[i] == ',' || text.data[i] == '[' || text.data[i] == '{';
        }
    }
    require_room(lua, text.length, text.length + items * ITEM_MEMORY);
    return proceed_uncapped(lua);
}

static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper) {
    lua_getfield(lua, -1, name);
    lua_getfield(lua, -2, "encode_sparse_array");
    lua_pushcclosure(lua, wrapper, 2);
    lua_setfield(lua, -2, name);
}

/* A kept buffer would stay outside the cap, so the setting is only remembered. */
static int keep_buffer(lua_State *lua) {
    if (!lua_isnoneornil(lua, 1)) {
        lua_pushboolean(lua, lua_toboolean(lua, 1));
        lua_replace(lua, lua_upvalueindex(1));
    }
    lua_pushvalue(lua, lua_upvalueindex(1));
    return 1;
}

static void drop_buffer(lua_State *lua) {
    lua_getfield(lua, -1, "encode_keep_buffer");
    lua_pushboolean(lua, false);
    lua_call(lua, 1, 0);
    lua_pushboolean(lua, true);
    lua_pushcclosure(lua, keep_buffer, 1);
    lua_setfield(lua, -2, "encode_keep_buffer");
}

static int new_instance(lua_State *lua) {
    json_open(lua);
    return 1;
}

void json_open(lua_State *lua) {
    lua_getfield(lua, LUA_REGISTRYINDEX, "cjson.new");
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        lua_pushcfunction(lua, luaopen_cjson);
        lua_call(lua, 0, 1);
        lua_getfield(lua, -1, "new");
        lua_replace(lua, -2);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, LUA_REGISTRYINDEX, "cjson.new");
    }
    lua_call(lua, 0, 1);
    drop_buffer(lua);
    wrap(lua, "encode", encode);
    wrap(lua, "decode", decode);
    lua_pushcfunction(lua, new_instance);
    lua_setfield(lua, -2, "new");
}
