/* math.random on rand48, so that a seed gives the numbers that it gives in Redis. */
#include "sandbox.h"

#include <math.h>
#include <stdlib.h>

enum { STATE_WORDS = 3, FIRST_SEED = 0x1234abcd };

static void seed(unsigned short state[STATE_WORDS], uint32_t value) {
    state[0] = 0x330e;
    state[1] = (unsigned short)value;
    state[2] = (unsigned short)(value >> 16);
}

static int draw(lua_State *lua) {
    long drawn = nrand48(lua_touserdata(lua, lua_upvalueindex(1)));
    lua_Number fraction = (lua_Number)(drawn % INT32_MAX) / INT32_MAX;
    int count = lua_gettop(lua);
    if (count > 2) {
        return luaL_error(lua, "wrong number of arguments");
    }
    if (count == 0) {
        lua_pushnumber(lua, fraction);
        return 1;
    }
    lua_Number low = count == 2 ? luaL_checkint(lua, 1) : 1;
    lua_Number high = luaL_checkint(lua, count);
    luaL_argcheck(lua, low <= high, count, "interval is empty");
    lua_pushnumber(lua, floor(fraction * (high - low + 1)) + low);
    return 1;
}

static int set_seed(lua_State *lua) {
    seed(lua_touserdata(lua, lua_upvalueindex(1)), (uint32_t)luaL_checkinteger(lua, 1));
    return 0;
}

void random_install(lua_State *lua, int math) {
    seed(lua_newuserdata(lua, STATE_WORDS * sizeof(unsigned short)), FIRST_SEED);
    lua_pushvalue(lua, -1);
    lua_pushcclosure(lua, draw, 1);
    lua_setfield(lua, math, "random");
    lua_pushcclosure(lua, set_seed, 1);
    lua_setfield(lua, math, "randomseed");
}
