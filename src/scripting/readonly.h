/* Read-only tables, so that no script leaves anything behind for the next. Stock Lua has none, so a
 * script gets an empty proxy whose metatable leads to a table that it can never hold. */
#pragma once

#include "vm.h"

/* Replaces the table on top of the stack with its proxy. */
void readonly_wrap(lua_State *lua);
/* Makes the proxy at `proxy` stand for the table on top of the stack, which is popped. */
void readonly_redirect(lua_State *lua, int proxy);
/* Makes reading an absent field of the table on top of the stack an error. */
void readonly_make_strict(lua_State *lua);
/* Teaches the standard functions that bypass metatables about proxies. `base` and `table` are the
 * places of those libraries on the stack. */
void readonly_guard(lua_State *lua, int base, int table);
