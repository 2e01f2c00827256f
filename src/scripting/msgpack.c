/* The cmsgpack library. msgpack-c writes the format. Its reader is not used, since that allocates
 * whatever lengths the input declares, outside the cap. */
#include "sandbox.h"
#include "scratch.h"

#include <msgpack.h>

enum { PACK_DEPTH_MAX = 16 };

static int write_bytes(void *scratch, const char *data, size_t length) {
    scratch_append(scratch, (Slice){data, length});
    return 0;
}

static void pack_number(msgpack_packer *packer, lua_Number number) {
    int64_t integer = vm_truncate(number);
    if ((lua_Number)integer == number) {
        msgpack_pack_int64(packer, integer);
    } else if ((lua_Number)(float)number == number) {
        msgpack_pack_float(packer, (float)number);
    } else {
        msgpack_pack_double(packer, number);
    }
}

/* Counts the pairs of the table on top of the stack, and tells whether its keys are 1 to that. */
static bool is_sequence(lua_State *lua, size_t *count) {
    bool all_indexes = true;
    int64_t last = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1), ++*count) {
        lua_Number key = lua_type(lua, -2) == LUA_TNUMBER ? lua_tonumber(lua, -2) : 0;
        int64_t index = vm_truncate(key);
        all_indexes = all_indexes && index >= 1 && (lua_Number)index == key;
        last = index > last ? index : last;
    }
    return all_indexes && (size_t)last == *count;
}

static void pack_value(lua_State *lua, msgpack_packer *packer, int depth);

static void pack_table(lua_State *lua, msgpack_packer *packer, int depth) {
    luaL_checkstack(lua, 4, "in cmsgpack.pack");
    size_t count = 0;
    if (is_sequence(lua, &count)) {
        msgpack_pack_array(packer, count);
        for (size_t i = 1; i <= count; i++) {
            lua_rawgeti(lua, -1, (int)i);
            pack_value(lua, packer, depth + 1);
        }
        return;
    }
    msgpack_pack_map(packer, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        pack_value(lua, packer, depth + 1);
        pack_value(lua, packer, depth + 1);
    }
}

/* Pops it. What has no form, or is nested too deep, becomes nil. */
static void pack_value(lua_State *lua, msgpack_packer *packer, int depth) {
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        Slice text = vm_text(lua, -1);
        msgpack_pack_str(packer, text.length);
        msgpack_pack_str_body(packer, text.data, text.length);
    } else if (type == LUA_TNUMBER) {
        pack_number(packer, lua_tonumber(lua, -1));
    } else if (type == LUA_TBOOLEAN) {
        (lua_toboolean(lua, -1) ? msgpack_pack_true : msgpack_pack_false)(packer);
    } else if (type == LUA_TTABLE && depth < PACK_DEPTH_MAX) {
        pack_table(lua, packer, depth);
    } else {
        msgpack_pack_nil(packer);
    }
    lua_pop(lua, 1);
}

static int pack(lua_State *lua) {
    int count = lua_gettop(lua);
    luaL_argcheck(lua, count > 0, 0, "MessagePack pack needs input.");
    Scratch out;
    scratch_begin(&out, lua);
    msgpack_packer packer;
    msgpack_packer_init(&packer, &out, write_bytes);
    for (int i = 1; i <= count; i++) {
        lua_pushvalue(lua, i);
        pack_value(lua, &packer, 0);
    }
    vm_push_text(lua, scratch_slice(&out));
    return 1;
}

/* The first bytes of values. Each of the later ones starts a run of forms of doubling width. */
enum {
    FIXMAP = 0x80,
    FIXARRAY = 0x90,
    FIXSTR = 0xa0,
    NIL = 0xc0,
    FALSE = 0xc2,
    TRUE = 0xc3,
    FLOAT32 = 0xca,
    FLOAT64 = 0xcb,
    UINT8 = 0xcc,
    INT8 = 0xd0,
    FIXEXT = 0xd4,
    STR8 = 0xd9,
    ARRAY16 = 0xdc,
    MAP16 = 0xde,
    NEGATIVE_FIXINT = 0xe0,
};

static Slice take(lua_State *lua, Slice *input, size_t length) {
    if (length > input->length) {
        luaL_error(lua, "Missing bytes in input.");
    }
    *input = (Slice){input->data + length, input->length - length};
    return (Slice){input->data - length, length};
}

static uint64_t take_number(lua_State *lua, Slice *input, unsigned width) {
    Slice bytes = take(lua, input, width);
    uint64_t number = 0;
    for (size_t i = 0; i < width; i++) {
        number = number << 8 | (unsigned char)bytes.data[i];
    }
    return number;
}

/* As in Redis, the upper half of the unsigned 64-bit numbers wraps. */
static lua_Number take_numeric(lua_State *lua, Slice *input, unsigned first) {
    if (first == FLOAT32) {
        union {
            uint32_t bits;
            float value;
        } number = {(uint32_t)take_number(lua, input, sizeof number)};
        return number.value;
    }
    if (first == FLOAT64) {
        union {
            uint64_t bits;
            double value;
        } number = {take_number(lua, input, sizeof number)};
        return number.value;
    }
    static const unsigned widths[] = {1, 2, 4, 8};
    unsigned width = widths[(first - UINT8) % COUNT_OF(widths)];
    uint64_t bits = take_number(lua, input, width);
    uint64_t sign = first < INT8 ? 0 : UINT64_C(1) << (8 * width - 1) % 64;
    return (lua_Number)(int64_t)((bits ^ sign) - sign);
}

static void unpack_value(lua_State *lua, Slice *input);

static void unpack_table(lua_State *lua, Slice *input, uint64_t count, bool is_map) {
    lua_newtable(lua);
    for (uint64_t i = 1; i <= count; i++) {
        if (is_map) {
            unpack_value(lua, input);
        } else {
            lua_pushnumber(lua, (lua_Number)i);
        }
        unpack_value(lua, input);
        lua_rawset(lua, -3);
    }
}

static void unpack_sized(lua_State *lua, Slice *input, unsigned first) {
    if (first < ARRAY16) {
        vm_push_text(lua, take(lua, input, take_number(lua, input, 1U << (first - STR8))));
    } else {
        unsigned width = 2U << (first - (first < MAP16 ? ARRAY16 : MAP16));
        unpack_table(lua, input, take_number(lua, input, width), first >= MAP16);
    }
}

/* Each level takes places on Lua's stack, whose limit so bounds the recursion. */
static void unpack_value(lua_State *lua, Slice *input) {
    luaL_checkstack(lua, 3, "too many values at once, or too deep a one");
    unsigned first = (unsigned)take_number(lua, input, 1);
    if (first < FIXMAP || first >= NEGATIVE_FIXINT) {
        lua_pushnumber(lua, (int8_t)first);
    } else if (first < FIXSTR) {
        unpack_table(lua, input, first & 0xf, first < FIXARRAY);
    } else if (first < NIL) {
        vm_push_text(lua, take(lua, input, first - FIXSTR));
    } else if (first == NIL) {
        lua_pushnil(lua);
    } else if (first == FALSE || first == TRUE) {
        lua_pushboolean(lua, first == TRUE);
    } else if (first >= FLOAT32 && first < FIXEXT) {
        lua_pushnumber(lua, take_numeric(lua, input, first));
    } else if (first >= STR8) {
        unpack_sized(lua, input, first);
    } else {
        luaL_error(lua, "Bad data format in input.");
    }
}

static int unpack_values(lua_State *lua, Slice *input, int limit) {
    int count = 0;
    for (; input->length > 0 && count < limit; count++) {
        unpack_value(lua, input);
    }
    return count;
}

static int unpack_all(lua_State *lua) {
    Slice input = vm_check_text(lua, 1);
    return unpack_values(lua, &input, INT32_MAX);
}

/* The values follow the offset of the next one, which is -1 at the end. */
static int unpack_some(lua_State *lua, int limit, int offset) {
    Slice whole = vm_check_text(lua, 1);
    if (limit == 0 && offset == 0) {
        return unpack_all(lua);
    }
    if (offset < 0 || limit < 0) {
        return luaL_error(lua, "Invalid request to unpack with offset of %d and limit of %d.",
                          offset, limit);
    }
    if ((size_t)offset > whole.length) {
        return luaL_error(lua, "Start offset %d greater than input length %d.", offset,
                          (int)whole.length);
    }
    Slice input = {whole.data + offset, whole.length - (size_t)offset};
    int count = unpack_values(lua, &input, limit);
    lua_pushinteger(lua, input.length > 0 ? input.data - whole.data : -1);
    lua_insert(lua, -count - 1);
    return count + 1;
}

static int unpack_one(lua_State *lua) {
    return unpack_some(lua, 1, luaL_optint(lua, 2, 0));
}

static int unpack_limit(lua_State *lua) {
    int limit = luaL_checkint(lua, 2);
    return unpack_some(lua, limit, luaL_optint(lua, 3, 0));
}

void msgpack_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack},
        {"unpack", unpack_all},
        {"unpack_one", unpack_one},
        {"unpack_limit", unpack_limit},
        {NULL, NULL},
    };
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
}
