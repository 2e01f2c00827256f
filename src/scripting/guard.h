/* A guard stands in for a library's C function and checks its arguments. It then runs the original
 * in its own frame, so that errors name the same function and line. */
#pragma once

#include "vm.h"

/* Replaces the function on top of the stack, which has one upvalue at most. */
static inline void guard_wrap(lua_State *lua, lua_CFunction guard) {
    if (!lua_getupvalue(lua, -1, 1)) {
        lua_pushnil(lua);
    }
    lua_insert(lua, -2);
    lua_pushcclosure(lua, guard, 2);
}

/* The same for a field. `table` counts from the bottom. */
static inline void guard_field(lua_State *lua, int table, const char *name, lua_CFunction guard) {
    lua_getfield(lua, table, name);
    guard_wrap(lua, guard);
    lua_setfield(lua, table, name);
}

static inline int guard_proceed(lua_State *lua) {
    return lua_tocfunction(lua, lua_upvalueindex(2))(lua);
}

/* Each of these takes the places of libraries on the stack. */

/* Turns the arguments that would crash stock Lua into errors. */
void guard_against_crashes(lua_State *lua, int base, int string, int bit);
/* Keeps what catches errors from catching a halt. */
void guard_catchers(lua_State *lua, int base, int coroutine);
