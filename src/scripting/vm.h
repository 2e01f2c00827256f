/* One Lua interpreter, whose memory is capped and whose code can be halted.
 *
 * Lua reports errors, running out of memory among them, by longjmp. So a function that takes a
 * lua_State holds no C memory in its locals: what it needs belongs to Lua, or to someone outside
 * vm_protect. */
#pragma once

#include "venn/base/buffer.h"

#include <lauxlib.h>
#include <lua.h>

typedef void VmTask(lua_State *lua, void *context);
/* Called every few microseconds of Lua code. Returns NULL, or the error with which to halt it. */
typedef const char *VmWatcher(void *context);

/* Told to the caller of a task that has failed, who releases `message`. */
typedef struct {
    Buffer message;  /* as an error reply */
    char place[96];  /* as in "@user_script:1", or empty */
    bool is_counted; /* in the statistics, as the error of a command that the script ran */
} Failure;

typedef struct {
    lua_State *lua;
    void *owner;
    const size_t *limit;
    size_t used;
    size_t live;       /* what was left by the last full collection */
    size_t settled;    /* and by the last one between tasks */
    size_t collect_at; /* past this, all garbage is collected at the next instruction */
    bool is_capped;

    VmTask *task;
    VmWatcher *watch;
    void *context;
    Failure *failure;
    const char *halt;
} Vm;

/* Runs `furnish` with `owner`, whatever the limit. The interpreter must not move afterwards. */
void vm_open(Vm *vm, const size_t *limit, VmTask *furnish, void *owner);
void vm_close(Vm *vm);
/* Runs a task under the cap, and returns whether it ended without an error. `watch` may be NULL. */
bool vm_protect(Vm *vm, VmTask *task, VmWatcher *watch, void *context, Failure *failure);

static inline Vm *vm_of(lua_State *lua) {
    void *vm;
    lua_getallocf(lua, &vm);
    return vm;
}

/* The bytes that are left under the cap. */
size_t vm_room(const Vm *vm);
/* Raises an error unless that many are left, if need be after a collection. */
void vm_require_room(lua_State *lua, size_t bytes);

/* As luaL_loadbuffer, but never for bytecode, which Lua does not verify. */
int vm_compile(lua_State *lua, Slice source, const char *name);

/* Pushes {field = text}. */
void vm_push_tagged(lua_State *lua, const char *field, Slice text);
/* Raises {err = message}, which becomes the error reply as it stands. */
int vm_raise(lua_State *lua, const char *message);
/* For whatever can catch an error: raises it again if it is a halt. */
void vm_pass_halt_on(lua_State *lua);

/* Pushes a table's own field, and returns its type. `table` counts from the bottom. */
static inline int vm_push_field(lua_State *lua, int table, Slice name) {
    lua_pushlstring(lua, name.data, name.length);
    lua_rawget(lua, table);
    return lua_type(lua, -1);
}

/* Empty for what is neither a string nor a number. A number turns into a string in its place. */
static inline Slice vm_text(lua_State *lua, int index) {
    size_t length = 0;
    const char *data = lua_tolstring(lua, index, &length);
    return (Slice){data ? data : "", length};
}

static inline Slice vm_check_text(lua_State *lua, int index) {
    size_t length = 0;
    const char *data = luaL_checklstring(lua, index, &length);
    return (Slice){data, length};
}

static inline void vm_push_text(lua_State *lua, Slice text) {
    lua_pushlstring(lua, text.length > 0 ? text.data : "", text.length);
}

/* Drops the fraction. What does not fit gives the lowest integer, as it does in Redis on x86. */
static inline int64_t vm_truncate(lua_Number number) {
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

/* Marks an error table that a command has made. */
#define FIELD_COUNTED "ignore_error_stats_update"
