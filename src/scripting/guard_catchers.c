#include "guard.h"

/* As in Redis, pcall gives the text of an error table. */
static int guard_pcall(lua_State *lua) {
    int results = guard_proceed(lua);
    vm_pass_halt_on(lua);
    if (!lua_toboolean(lua, -results) && lua_istable(lua, -1)) {
        bool has_text = vm_push_field(lua, lua_gettop(lua), SLICE("err")) == LUA_TSTRING;
        lua_remove(lua, has_text ? -2 : -1);
    }
    return results;
}

/* A halt is raised in the hook, where no hook could halt the script's own handler in turn. */
static int handle_unless_halted(lua_State *lua) {
    if (!vm_of(lua)->halt) {
        lua_pushvalue(lua, lua_upvalueindex(1));
        lua_insert(lua, 1);
        lua_call(lua, lua_gettop(lua) - 1, 1);
    }
    return 1;
}

static int guard_xpcall(lua_State *lua) {
    luaL_checkany(lua, 2);
    lua_settop(lua, 2);
    lua_pushcclosure(lua, handle_unless_halted, 1);
    int results = guard_proceed(lua);
    vm_pass_halt_on(lua);
    return results;
}

/* Lua grows the coroutine's stack for the arguments before anything there can catch an error, and
 * would end the process if that met the cap. */
static int resume(lua_State *lua, lua_State *coroutine) {
    if (coroutine) {
        Vm *vm = vm_of(lua);
        vm_require_room(lua, 1);
        vm->is_capped = false;
        lua_checkstack(coroutine, lua_gettop(lua) + 1);
        vm->is_capped = true;
    }
    int results = guard_proceed(lua);
    vm_pass_halt_on(lua);
    return results;
}

static int guard_resume(lua_State *lua) {
    return resume(lua, lua_tothread(lua, 1));
}

static int guard_wrapped(lua_State *lua) {
    return resume(lua, lua_tothread(lua, lua_upvalueindex(1)));
}

static int guard_wrapper(lua_State *lua) {
    guard_proceed(lua);
    guard_wrap(lua, guard_wrapped);
    return 1;
}

void guard_catchers(lua_State *lua, int base, int coroutine) {
    guard_field(lua, base, "pcall", guard_pcall);
    guard_field(lua, base, "xpcall", guard_xpcall);
    guard_field(lua, coroutine, "resume", guard_resume);
    guard_field(lua, coroutine, "wrap", guard_wrapper);
}
