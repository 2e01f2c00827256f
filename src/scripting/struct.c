/* The struct library: values to bytes and back, by a format such as ">I2s". */
#include "sandbox.h"
#include "scratch.h"

#include <ctype.h>
#include <limits.h>

enum { INTEGER_SIZE_MAX = 32, NATIVE_ALIGNMENT = 8 };

typedef struct {
    lua_State *lua;
    const char *rest;
    bool big_endian;
    size_t alignment;
    char letter; /* of the current field */
    size_t size; /* 0 if its value decides */
} Format;

static Format format_begin(lua_State *lua) {
    return (Format){lua, luaL_checkstring(lua, 1), .alignment = 1};
}

static size_t read_count(Format *format, size_t otherwise) {
    size_t count = isdigit((unsigned char)*format->rest) ? 0 : otherwise;
    for (; isdigit((unsigned char)*format->rest); format->rest++) {
        count = count * 10 + (size_t)(*format->rest - '0');
        if (count > INT_MAX) {
            luaL_error(format->lua, "integral size overflow");
        }
    }
    return count;
}

static size_t read_size(Format *format) {
    static const char letters[] = "xbBhHlLTfds";
    static const unsigned char sizes[] = {1, 1, 1, 2, 2, 8, 8, 8, 4, 8, 0};
    const char *fixed = strchr(letters, format->letter);
    if (fixed) {
        return sizes[fixed - letters];
    }
    if (format->letter == 'c') {
        return read_count(format, 1);
    }
    if (format->letter != 'i' && format->letter != 'I') {
        luaL_argerror(format->lua, 1,
                      lua_pushfstring(format->lua, "invalid format option '%c'", format->letter));
    }
    size_t size = read_count(format, sizeof(int32_t));
    if (size > INTEGER_SIZE_MAX) {
        luaL_error(format->lua, "integral size %d is larger than limit of %d", (int)size,
                   INTEGER_SIZE_MAX);
    }
    return size;
}

static void read_alignment(Format *format) {
    format->alignment = read_count(format, NATIVE_ALIGNMENT);
    if (__builtin_popcountl(format->alignment) != 1) {
        luaL_error(format->lua, "alignment %d is not a power of 2", (int)format->alignment);
    }
}

/* Moves to the next field, if there is one. */
static bool format_next(Format *format) {
    while (*format->rest) {
        format->letter = *format->rest++;
        if (format->letter == '<' || format->letter == '>') {
            format->big_endian = format->letter == '>';
        } else if (format->letter == '!') {
            read_alignment(format);
        } else if (format->letter != ' ') {
            format->size = read_size(format);
            return true;
        }
    }
    return false;
}

static size_t padding_at(const Format *format, size_t offset) {
    size_t unit = format->size < format->alignment ? format->size : format->alignment;
    return unit == 0 || format->letter == 'c' ? 0 : (unit - (offset & (unit - 1))) & (unit - 1);
}

static bool is_text(const Format *format) {
    return format->letter == 'c' || format->letter == 's';
}

/* Where the field keeps its byte of the given significance. */
static size_t place_of(const Format *format, size_t significance) {
    return format->big_endian ? format->size - 1 - significance : significance;
}

typedef union {
    uint64_t bits;
    double wide;
    uint32_t narrow_bits;
    float narrow;
} Bits;

static uint64_t bits_of(const Format *format, lua_Number number) {
    if (format->letter == 'f') {
        return (Bits){.narrow = (float)number}.narrow_bits;
    }
    if (format->letter == 'd') {
        return (Bits){.wide = number}.bits;
    }
    return number >= 0x1p63 && number < 0x1p64 ? (uint64_t)number : (uint64_t)vm_truncate(number);
}

static lua_Number number_of(const Format *format, uint64_t bits) {
    if (format->letter == 'f') {
        return (Bits){.narrow_bits = (uint32_t)bits}.narrow;
    }
    if (format->letter == 'd') {
        return (Bits){.bits = bits}.wide;
    }
    if (isupper((unsigned char)format->letter)) {
        return (lua_Number)bits;
    }
    size_t spare = format->size > 0 && format->size < sizeof bits ? 64 - 8 * format->size : 0;
    return (lua_Number)((int64_t)(bits << spare) >> spare);
}

static void pack_field(const Format *format, Scratch *out, int argument) {
    if (is_text(format)) {
        Slice text = vm_check_text(format->lua, argument);
        luaL_argcheck(format->lua, text.length >= format->size, argument + 1, "string too short");
        scratch_append(out, (Slice){text.data, format->size > 0 ? format->size : text.length});
        scratch_append(out, (Slice){"", format->letter == 's'});
        return;
    }
    uint64_t bits = bits_of(format, luaL_checknumber(format->lua, argument));
    char *field = scratch_extend(out, format->size);
    for (size_t i = 0; i < format->size; i++, bits >>= 8) {
        field[place_of(format, i)] = (char)bits;
    }
}

static int pack(lua_State *lua) {
    Format format = format_begin(lua);
    lua_pushnil(lua); /* what a missing argument finds */
    Scratch out;
    scratch_begin(&out, lua);
    for (int argument = 2; format_next(&format);) {
        size_t zeros = padding_at(&format, out.length) + (format.letter == 'x');
        memset(scratch_extend(&out, zeros), 0, zeros);
        if (format.letter != 'x') {
            pack_field(&format, &out, argument++);
        }
    }
    vm_push_text(lua, scratch_slice(&out));
    return 1;
}

/* "c0" takes its length from the value before it, in whose place it goes. */
static size_t pop_length(lua_State *lua, int bottom) {
    if (lua_gettop(lua) == bottom || !lua_isnumber(lua, -1)) {
        luaL_error(lua, "format 'c0' needs a previous size");
    }
    size_t length = (size_t)vm_truncate(lua_tonumber(lua, -1));
    lua_pop(lua, 1);
    return length;
}

/* Pushes any value of the field at the start of `data`, and returns the bytes that it takes. */
static size_t unpack_field(const Format *format, Slice data) {
    lua_State *lua = format->lua;
    luaL_argcheck(lua, format->size <= data.length, 2, "data string too short");
    if (format->letter == 's') {
        size_t length = strnlen(data.data, data.length);
        if (length == data.length) {
            luaL_error(lua, "unfinished string in data");
        }
        vm_push_text(lua, (Slice){data.data, length});
        return length + 1;
    }
    if (format->letter == 'c') {
        vm_push_text(lua, (Slice){data.data, format->size});
    } else if (format->letter != 'x') {
        uint64_t bits = 0;
        for (size_t i = format->size; i-- > 0;) {
            bits = bits << 8 | (unsigned char)data.data[place_of(format, i)];
        }
        lua_pushnumber(lua, number_of(format, bits));
    }
    return format->size;
}

static int unpack(lua_State *lua) {
    Format format = format_begin(lua);
    Slice data = vm_check_text(lua, 2);
    lua_Integer start = luaL_optinteger(lua, 3, 1);
    luaL_argcheck(lua, start >= 1, 3, "offset must be 1 or greater");
    size_t offset = (size_t)start - 1;
    int bottom = lua_gettop(lua);
    while (format_next(&format)) {
        luaL_checkstack(lua, 2, "too many results");
        offset += padding_at(&format, offset);
        luaL_argcheck(lua, offset <= data.length, 2, "data string too short");
        if (format.letter == 'c' && format.size == 0) {
            format.size = pop_length(lua, bottom);
        }
        offset += unpack_field(&format, (Slice){data.data + offset, data.length - offset});
    }
    lua_pushnumber(lua, (lua_Number)offset + 1);
    return lua_gettop(lua) - bottom;
}

static int size(lua_State *lua) {
    Format format = format_begin(lua);
    size_t total = 0;
    while (format_next(&format)) {
        luaL_argcheck(lua, !is_text(&format) || format.size > 0, 1,
                      format.letter == 's' ? "option 's' has no fixed size"
                                           : "option 'c0' has no fixed size");
        total += padding_at(&format, total) + format.size;
    }
    lua_pushnumber(lua, (lua_Number)total);
    return 1;
}

void struct_open(lua_State *lua) {
    static const luaL_Reg functions[] = {
        {"pack", pack}, {"unpack", unpack}, {"size", size}, {NULL, NULL}};
    lua_newtable(lua);
    luaL_register(lua, NULL, functions);
}
