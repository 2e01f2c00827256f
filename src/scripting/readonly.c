#include "readonly.h"

#include "guard.h"

static const char refusal[] = "Attempt to modify a readonly table";

/* Its address marks a proxy's metatable. No script can make such a key. */
static char proxy_mark;

static int refuse_assignment(lua_State *lua) {
    return luaL_error(lua, refusal);
}

static void push_proxy(lua_State *lua) {
    lua_newtable(lua);
    lua_createtable(lua, 0, 4);
    lua_pushcfunction(lua, refuse_assignment);
    lua_setfield(lua, -2, "__newindex");
    lua_pushlightuserdata(lua, &proxy_mark);
    lua_pushboolean(lua, true);
    lua_rawset(lua, -3);
    lua_setmetatable(lua, -2);
}

/* What getmetatable gives for any proxy: one that stands for nothing, and is its own such. */
static void push_decoy(lua_State *lua) {
    lua_getfield(lua, LUA_REGISTRYINDEX, "decoy");
    if (lua_isnil(lua, -1)) {
        lua_pop(lua, 1);
        push_proxy(lua);
        lua_getmetatable(lua, -1);
        lua_pushvalue(lua, -2);
        lua_setfield(lua, -2, "__metatable");
        lua_newtable(lua);
        lua_setfield(lua, -2, "__index");
        lua_pop(lua, 1);
        lua_pushvalue(lua, -1);
        lua_setfield(lua, LUA_REGISTRYINDEX, "decoy");
    }
}

void readonly_wrap(lua_State *lua) {
    push_proxy(lua);
    lua_getmetatable(lua, -1);
    push_decoy(lua);
    lua_setfield(lua, -2, "__metatable");
    lua_pop(lua, 1);
    lua_insert(lua, -2);
    readonly_redirect(lua, lua_gettop(lua) - 1);
}

void readonly_redirect(lua_State *lua, int proxy) {
    lua_getmetatable(lua, proxy);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 1);
}

static int refuse_absent(lua_State *lua) {
    return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'",
                      lua_isstring(lua, 2) ? lua_tostring(lua, 2) : luaL_typename(lua, 2));
}

void readonly_make_strict(lua_State *lua) {
    lua_createtable(lua, 0, 1);
    lua_pushcfunction(lua, refuse_absent);
    lua_setfield(lua, -2, "__index");
    lua_setmetatable(lua, -2);
}

static bool first_is_proxy(lua_State *lua) {
    if (!lua_istable(lua, 1) || !lua_getmetatable(lua, 1)) {
        return false;
    }
    lua_pushlightuserdata(lua, &proxy_mark);
    lua_rawget(lua, -2);
    bool is_marked = lua_toboolean(lua, -1);
    lua_pop(lua, 2);
    return is_marked;
}

static int guard_writer(lua_State *lua) {
    if (first_is_proxy(lua)) {
        lua_pushstring(lua, refusal);
        return lua_error(lua);
    }
    return guard_proceed(lua);
}

/* For a function that does not return its first argument. */
static int guard_reader(lua_State *lua) {
    if (first_is_proxy(lua)) {
        luaL_getmetafield(lua, 1, "__index");
        lua_replace(lua, 1);
    }
    return guard_proceed(lua);
}

static int guard_pairs(lua_State *lua) {
    bool is_proxy = first_is_proxy(lua);
    int results = guard_proceed(lua);
    if (is_proxy) {
        lua_getfield(lua, LUA_REGISTRYINDEX, "next");
        lua_replace(lua, -results - 1);
    }
    return results;
}

void readonly_guard(lua_State *lua, int base, int table) {
    guard_field(lua, base, "rawset", guard_writer);
    guard_field(lua, base, "setmetatable", guard_writer);
    guard_field(lua, table, "insert", guard_writer);
    guard_field(lua, base, "rawget", guard_reader);
    guard_field(lua, base, "next", guard_reader);
    guard_field(lua, base, "pairs", guard_pairs);
    lua_getfield(lua, base, "next");
    lua_setfield(lua, LUA_REGISTRYINDEX, "next");
}
