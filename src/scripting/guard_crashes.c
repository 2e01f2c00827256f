#include "guard.h"
#include "scratch.h"

/* Lua counts the results in an int. */
static int guard_unpack(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TTABLE);
    int64_t first = luaL_optint(lua, 2, 1);
    int64_t last = luaL_optint(lua, 3, (int)lua_objlen(lua, 1));
    if (last - first >= LUAI_MAXCSTACK) {
        return luaL_error(lua, "too many results to unpack");
    }
    return guard_proceed(lua);
}

/* The matcher recurses once for each repetition and capture in the pattern, without a limit. */
static int guard_pattern(lua_State *lua) {
    enum { DEPTH_MAX = 5000 };
    Slice pattern = vm_text(lua, 2);
    size_t depth = 0;
    for (size_t i = 0; pattern.length > DEPTH_MAX && i < pattern.length; i++) {
        depth += strchr("?*+-()", pattern.data[i]) != NULL;
    }
    return depth > DEPTH_MAX ? luaL_error(lua, "pattern too complex") : guard_proceed(lua);
}

static int guard_find(lua_State *lua) {
    bool is_plain = lua_toboolean(lua, 4);
    return is_plain ? guard_proceed(lua) : guard_pattern(lua);
}

/* The library negates a negative width, which overflows for the lowest. Numbers wrap to 32 bits on
 * their way in, so it is asked what this one becomes. */
static int guard_tohex(lua_State *lua) {
    enum { DIGITS_MAX = 8 };
    if (lua_isnumber(lua, 2)) {
        lua_getfield(lua, LUA_REGISTRYINDEX, "tobit");
        lua_pushvalue(lua, 2);
        lua_call(lua, 1, 1);
        lua_Number width = lua_tonumber(lua, -1);
        lua_pushnumber(lua, width < -DIGITS_MAX ? -DIGITS_MAX : width);
        lua_replace(lua, 2);
    }
    return guard_proceed(lua);
}

static int push_compiled(lua_State *lua, Slice source, const char *name) {
    if (vm_compile(lua, source, name) == 0) {
        return 1;
    }
    lua_pushnil(lua);
    lua_insert(lua, -2);
    return 2;
}

static int load_string(lua_State *lua) {
    Slice source = vm_check_text(lua, 1);
    return push_compiled(lua, source, luaL_optstring(lua, 2, source.data));
}

/* All pieces are read first: a collection in the reader would free what the parser is using. */
static int load_pieces(lua_State *lua) {
    luaL_checktype(lua, 1, LUA_TFUNCTION);
    const char *name = luaL_optstring(lua, 2, "=(load)");
    Scratch source;
    scratch_begin(&source, lua);
    for (size_t before = SIZE_MAX; source.length != before; lua_pop(lua, 1)) {
        before = source.length;
        lua_pushvalue(lua, 1);
        lua_call(lua, 0, 1);
        scratch_append(&source, vm_text(lua, -1));
    }
    return push_compiled(lua, scratch_slice(&source), name);
}

void guard_against_crashes(lua_State *lua, int base, int string, int bit) {
    static const char *const matchers[] = {"match", "gmatch", "gfind", "gsub"};
    for (size_t i = 0; i < COUNT_OF(matchers); i++) {
        guard_field(lua, string, matchers[i], guard_pattern);
    }
    guard_field(lua, string, "find", guard_find);
    guard_field(lua, base, "unpack", guard_unpack);
    lua_getfield(lua, bit, "tobit");
    lua_setfield(lua, LUA_REGISTRYINDEX, "tobit");
    guard_field(lua, bit, "tohex", guard_tohex);
    lua_pushcfunction(lua, load_string);
    lua_setfield(lua, base, "loadstring");
    lua_pushcfunction(lua, load_pieces);
    lua_setfield(lua, base, "load");
}
