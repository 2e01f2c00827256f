/* The input comes from Venn's own reply writer, so it is whole and well formed. */
#include "convert.h"
#include "venn/base/number.h"

#include <stdlib.h>

enum { CRLF_SIZE = 2, VERBATIM_FORMAT_SIZE = 3 };

static Slice take(const char **at, size_t length) {
    Slice taken = {*at, length};
    *at += length + CRLF_SIZE;
    return taken;
}

static Slice take_line(const char **at) {
    size_t length = 0;
    while ((*at)[length] != '\r') {
        length++;
    }
    return take(at, length);
}

static int64_t integer_of(Slice line) {
    int64_t integer = 0;
    number_parse_integer(line, &integer);
    return integer;
}

/* Replaces the value on top of the stack with {field = value}. */
static void tag(lua_State *lua, const char *field) {
    lua_createtable(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setfield(lua, -2, field);
}

static void push_value(lua_State *lua, const char **at);

static void push_array(lua_State *lua, const char **at, int count) {
    luaL_checkstack(lua, 4, "the reply is too deep");
    lua_createtable(lua, count, 0);
    for (int i = 1; i <= count; i++) {
        push_value(lua, at);
        lua_rawseti(lua, -2, i);
    }
}

static void push_keyed(lua_State *lua, const char **at, int count, bool is_map) {
    luaL_checkstack(lua, 5, "the reply is too deep");
    lua_newtable(lua);
    for (int i = 0; i < count; i++) {
        push_value(lua, at);
        if (is_map) {
            push_value(lua, at);
        } else {
            lua_pushboolean(lua, true);
        }
        lua_rawset(lua, -3);
    }
    tag(lua, is_map ? "map" : "set");
}

static void push_verbatim(lua_State *lua, Slice body) {
    size_t start = VERBATIM_FORMAT_SIZE + 1;
    vm_push_tagged(lua, "string", (Slice){body.data + start, body.length - start});
    vm_push_text(lua, (Slice){body.data, VERBATIM_FORMAT_SIZE});
    lua_setfield(lua, -2, "format");
    tag(lua, "verbatim_string");
}

static void push_sized(lua_State *lua, const char **at, char type, int64_t size) {
    if (size < 0) {
        lua_pushboolean(lua, false);
    } else if (type == '$') {
        vm_push_text(lua, take(at, (size_t)size));
    } else if (type == '=') {
        push_verbatim(lua, take(at, (size_t)size));
    } else if (type == '%' || type == '~') {
        push_keyed(lua, at, (int)size, type == '%');
    } else {
        push_array(lua, at, (int)size);
    }
}

static void push_value(lua_State *lua, const char **at) {
    char type = *(*at)++;
    Slice line = take_line(at);
    switch (type) {
    case ':':
        lua_pushnumber(lua, (lua_Number)integer_of(line));
        break;
    case '+':
    case '(':
        vm_push_tagged(lua, type == '+' ? "ok" : "big_number", line);
        break;
    case '-':
        vm_push_tagged(lua, "err", line);
        lua_pushboolean(lua, true);
        lua_setfield(lua, -2, FIELD_COUNTED);
        break;
    case ',':
        lua_pushnumber(lua, strtod(line.data, NULL));
        tag(lua, "double");
        break;
    case '#':
        lua_pushboolean(lua, line.data[0] == 't');
        break;
    case '_':
        lua_pushnil(lua);
        break;
    default:
        push_sized(lua, at, type, integer_of(line));
    }
}

/* Pushes a copy of the queue in one piece, and consumes it. */
static const char *push_joined(lua_State *lua, Reply *reply) {
    vm_require_room(lua, reply_pending(reply));
    char *joined = lua_newuserdata(lua, reply_pending(reply));
    Slice part;
    for (char *end = joined; reply_peek(reply, &part, 1, SIZE_MAX) > 0; end += part.length) {
        slice_copy_to(end, part);
        reply_consume(reply, part.length);
    }
    return joined;
}

bool convert_to_lua(lua_State *lua, Reply *reply) {
    Slice first;
    reply_peek(reply, &first, 1, SIZE_MAX);
    bool is_error = first.data[0] == '-';
    /* While such a reply is converted, the collector would go over it again and again in vain. If
     * memory runs out meanwhile, the full collection that follows starts it again. */
    bool outweighs_heap = reply_pending(reply) > vm_of(lua)->used;
    if (outweighs_heap) {
        lua_gc(lua, LUA_GCSTOP, 0);
    }
    const char *at = first.length == reply_pending(reply) ? first.data : push_joined(lua, reply);
    push_value(lua, &at);
    if (outweighs_heap) {
        lua_gc(lua, LUA_GCRESTART, 0);
    }
    reply_release(reply);
    return is_error;
}
