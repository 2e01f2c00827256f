/* Replies as Lua values, and Lua values as replies. */
#pragma once

#include "venn/resp/reply.h"
#include "vm.h"

/* Pushes the one reply that the queue holds, and empties it. Returns whether that is an error. */
bool convert_to_lua(lua_State *lua, Reply *reply);

/* Writes the value on top of the stack, and pops it. Runs no Lua code, but may raise an error with
 * part of the reply written. Booleans keep their type only if the script has chosen RESP3. */
void convert_to_reply(lua_State *lua, Reply *reply, int script_protocol);

/* `is_counted` keeps the error from counting twice in the statistics. */
void convert_error(Reply *reply, Slice message, bool is_counted);
