#include "sandbox.h"

#include "guard.h"
#include "readonly.h"

#include <lua-bitop.h>
#include <lualib.h>

static const char *const allowed_globals[] = {
    "_VERSION", "assert", "collectgarbage", "error",  "gcinfo",       "getmetatable",
    "ipairs",   "load",   "loadstring",     "next",   "pairs",        "pcall",
    "rawequal", "rawget", "rawset",         "select", "setmetatable", "tonumber",
    "tostring", "type",   "unpack",         "xpcall",
};

/* Pushes the library that `open` registers as `name`, and returns its place. */
static int open_library(lua_State *lua, lua_CFunction open, const char *name) {
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 0);
    lua_getglobal(lua, name);
    return lua_gettop(lua);
}

static void copy_field(lua_State *lua, int from, const char *name) {
    lua_getfield(lua, from, name);
    lua_setfield(lua, -2, name);
}

/* Pops a library into the table below it. */
static void publish(lua_State *lua, const char *name) {
    readonly_wrap(lua);
    lua_setfield(lua, -2, name);
}

static void publish_global(lua_State *lua, const char *name) {
    lua_getglobal(lua, name);
    publish(lua, name);
}

/* Methods are found in the library itself, which getmetatable("") must not give away. */
static void hide_string_metatable(lua_State *lua, int string) {
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    lua_newtable(lua);
    lua_pushvalue(lua, string);
    publish(lua, "__index");
    publish(lua, "__metatable");
    lua_pop(lua, 2);
}

/* Fills the interpreter's first table of globals, which no script will see. */
static void open_stock_libraries(lua_State *lua) {
    int base = open_library(lua, luaopen_base, "_G");
    int coroutine = base + 1;
    lua_getglobal(lua, LUA_COLIBNAME);
    int table = open_library(lua, luaopen_table, LUA_TABLIBNAME);
    int string = open_library(lua, luaopen_string, LUA_STRLIBNAME);
    int bit = open_library(lua, luaopen_bit, "bit");
    random_install(lua, open_library(lua, luaopen_math, LUA_MATHLIBNAME));
    lua_pushnil(lua);
    lua_setfield(lua, string, "dump");
    hide_string_metatable(lua, string);
    readonly_guard(lua, base, table);
    guard_against_crashes(lua, base, string, bit);
    guard_catchers(lua, base, coroutine);
    lua_settop(lua, base - 1);
}

static void publish_clock(lua_State *lua) {
    int os = open_library(lua, luaopen_os, LUA_OSLIBNAME);
    lua_newtable(lua);
    copy_field(lua, os, "clock");
    lua_remove(lua, os);
    publish(lua, LUA_OSLIBNAME);
}

static void publish_libraries(lua_State *lua) {
    static const char *const stock[] = {LUA_COLIBNAME, LUA_TABLIBNAME, LUA_STRLIBNAME,
                                        LUA_MATHLIBNAME, "bit"};
    for (size_t i = 0; i < COUNT_OF(stock); i++) {
        publish_global(lua, stock[i]);
    }
    publish_clock(lua);
    json_open(lua);
    publish(lua, "cjson");
    msgpack_open(lua);
    publish(lua, "cmsgpack");
    struct_open(lua);
    publish(lua, "struct");
}

void sandbox_open(lua_State *lua) {
    open_stock_libraries(lua);
    lua_newtable(lua);
    for (size_t i = 0; i < COUNT_OF(allowed_globals); i++) {
        copy_field(lua, LUA_GLOBALSINDEX, allowed_globals[i]);
    }
    publish_libraries(lua);
    readonly_make_strict(lua);
    lua_pushvalue(lua, -1);
    readonly_wrap(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, "_G");
    lua_replace(lua, LUA_GLOBALSINDEX);
}

void sandbox_set_api(lua_State *lua) {
    readonly_wrap(lua);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, -3, "redis");
    lua_setfield(lua, -2, "server");
}
