/* The globals that a script sees. */
#pragma once

#include "vm.h"

/* Gives a new interpreter read-only globals, and pushes the table behind them. */
void sandbox_open(lua_State *lua);
/* Pops a table, and makes it `redis` and `server` in the table below it. */
void sandbox_set_api(lua_State *lua);

/* Each of these pushes a library. */
void json_open(lua_State *lua);
void msgpack_open(lua_State *lua);
void struct_open(lua_State *lua);

/* Gives the library at `math` the generator that Redis has. */
void random_install(lua_State *lua, int math);
