/* The `redis` table. Its functions find the Scripting as their interpreter's owner. */
#pragma once

#include "vm.h"

/* Each of these pushes a new table. */

/* What a library has while it loads too: the log and the version. */
void api_open_common(lua_State *lua);
void api_open_for_functions(lua_State *lua);
void api_open_for_scripts(lua_State *lua);
