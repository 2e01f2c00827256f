#include "convert.h"
#include "scratch.h"

enum { DEPTH_MAX = 1000 };

typedef struct {
    lua_State *lua;
    Reply *reply;
    int script_protocol;
    int depth;
} Writer;

static void write_value(Writer *writer);

void convert_error(Reply *reply, Slice message, bool is_counted) {
    ReplyErrorObserver *observer = reply->on_error;
    reply->on_error = is_counted ? NULL : observer;
    reply_error_bytes(reply, message);
    reply->on_error = observer;
}

/* The string on top of the stack, without the bytes that would end a line, and NUL-ended. */
static Slice as_line(lua_State *lua, Scratch *room) {
    Slice text = vm_text(lua, -1);
    scratch_begin(room, lua);
    scratch_append(room, (Slice){text.data, text.length + 1});
    for (size_t i = 0; i < text.length; i++) {
        if (text.data[i] == '\r' || text.data[i] == '\n') {
            room->data[i] = ' ';
        }
    }
    return (Slice){room->data, text.length};
}

/* Each of these is given the place of a table, and finds the field that names its form on top of
 * the stack. It returns false if the table is not of that form after all. */

static bool write_error(Writer *writer, int table) {
    Slice message = slice_of(lua_tostring(writer->lua, -1));
    vm_push_field(writer->lua, table, SLICE(FIELD_COUNTED));
    convert_error(writer->reply, message, lua_toboolean(writer->lua, -1));
    return true;
}

static bool write_status(Writer *writer, int table) {
    (void)table;
    Scratch room;
    reply_status(writer->reply, as_line(writer->lua, &room).data);
    return true;
}

static bool write_double(Writer *writer, int table) {
    (void)table;
    reply_double(writer->reply, lua_tonumber(writer->lua, -1));
    return true;
}

static bool write_big_number(Writer *writer, int table) {
    (void)table;
    Scratch room;
    reply_big_number(writer->reply, as_line(writer->lua, &room));
    return true;
}

static bool write_verbatim(Writer *writer, int table) {
    lua_State *lua = writer->lua;
    if (vm_push_field(lua, table + 1, SLICE("format")) != LUA_TSTRING ||
        vm_push_field(lua, table + 1, SLICE("string")) != LUA_TSTRING) {
        return false;
    }
    reply_verbatim_as(writer->reply, lua_tostring(lua, -2), vm_text(lua, -1));
    return true;
}

static void write_keyed(Writer *writer, bool is_map) {
    lua_State *lua = writer->lua;
    size_t count = 0;
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        count++;
    }
    (is_map ? reply_map : reply_set)(writer->reply, count);
    for (lua_pushnil(lua); lua_next(lua, -2);) {
        lua_pushvalue(lua, -2);
        write_value(writer);
        if (is_map) {
            write_value(writer);
        } else {
            lua_pop(lua, 1);
        }
    }
}

static bool write_map(Writer *writer, int table) {
    (void)table;
    write_keyed(writer, true);
    return true;
}

static bool write_set(Writer *writer, int table) {
    (void)table;
    write_keyed(writer, false);
    return true;
}

/* It ends at the first nil. */
static void write_array(Writer *writer, int table) {
    lua_State *lua = writer->lua;
    int count = 0;
    for (lua_rawgeti(lua, table, 1); !lua_isnil(lua, -1); lua_rawgeti(lua, table, ++count + 1)) {
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    reply_array(writer->reply, (size_t)count);
    for (int i = 1; i <= count; i++) {
        lua_rawgeti(lua, table, i);
        write_value(writer);
    }
}

static void write_table(Writer *writer) {
    static const struct {
        const char *field;
        int type;
        bool (*write)(Writer *writer, int table);
    } forms[] = {
        {"err", LUA_TSTRING, write_error},
        {"ok", LUA_TSTRING, write_status},
        {"double", LUA_TNUMBER, write_double},
        {"big_number", LUA_TSTRING, write_big_number},
        {"verbatim_string", LUA_TTABLE, write_verbatim},
        {"map", LUA_TTABLE, write_map},
        {"set", LUA_TTABLE, write_set},
    };
    lua_State *lua = writer->lua;
    int table = lua_gettop(lua);
    if (++writer->depth > DEPTH_MAX || !lua_checkstack(lua, 8)) {
        vm_raise(lua, "ERR reached lua stack limit");
    }
    bool is_written = false;
    for (size_t i = 0; i < COUNT_OF(forms) && !is_written; i++) {
        is_written = vm_push_field(lua, table, slice_of(forms[i].field)) == forms[i].type &&
                     forms[i].write(writer, table);
        lua_settop(lua, table);
    }
    if (!is_written) {
        write_array(writer, table);
    }
    writer->depth--;
}

static void write_boolean(const Writer *writer, bool value) {
    if (writer->script_protocol == 3) {
        reply_bool(writer->reply, value);
    } else if (value) {
        reply_integer(writer->reply, 1);
    } else {
        reply_null(writer->reply);
    }
}

/* Pops it. A few tables that hold each other many times over can stand for an endless reply, so
 * none is entered once the reply is bound to be refused. */
static void write_value(Writer *writer) {
    lua_State *lua = writer->lua;
    int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        reply_bulk(writer->reply, vm_text(lua, -1));
    } else if (type == LUA_TNUMBER) {
        reply_integer(writer->reply, vm_truncate(lua_tonumber(lua, -1)));
    } else if (type == LUA_TBOOLEAN) {
        write_boolean(writer, lua_toboolean(lua, -1));
    } else if (type == LUA_TTABLE && !reply_is_past_cap(writer->reply)) {
        write_table(writer);
    } else {
        reply_null(writer->reply);
    }
    lua_pop(lua, 1);
}

void convert_to_reply(lua_State *lua, Reply *reply, int script_protocol) {
    write_value(&(Writer){lua, reply, script_protocol, 0});
}
