/* A library's code runs once, with no global but a small `redis`. Its functions later see the usual
 * globals through the same proxy, which is redirected for the while. */
#include "library.h"

#include "api.h"
#include "flags.h"
#include "readonly.h"
#include "sandbox.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

#include <ctype.h>

#define ERROR_BAD_NAME                                                                             \
    "ERR Library names can only contain letters, numbers, or underscores(_) and must be at least " \
    "one character long"
#define LOADING_GLOBALS "loading globals"
#define CALLING_GLOBALS "calling globals"

typedef struct {
    Library *library;
    int64_t deadline_us;
    bool is_compiled;
} Loading;

/* Where register_function has its arguments, however they were given. */
enum { NAME = 1, CALLBACK, DESCRIPTION, FLAGS };

static bool is_name(Slice text) {
    for (size_t i = 0; i < text.length; i++) {
        if (!isalnum((unsigned char)text.data[i]) && text.data[i] != '_') {
            return false;
        }
    }
    return text.length > 0;
}

static void require(lua_State *lua, bool condition, const char *error) {
    if (!condition) {
        vm_raise(lua, error);
    }
}

/* Replaces the list of flags on top of the stack with their sum. */
static void sum_flags(lua_State *lua) {
    unsigned flags = 0;
    for (int i = 1; (size_t)i <= lua_objlen(lua, -1); i++) {
        lua_rawgeti(lua, -1, i);
        unsigned flag = flag_named(vm_text(lua, -1));
        require(lua, flag != 0, "ERR unknown flag given");
        flags |= flag;
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    lua_pushinteger(lua, flags);
}

/* Pops the value, whose key is below it, into its place. */
static void place_named_argument(lua_State *lua) {
    require(lua, lua_isstring(lua, -2),
            "ERR named argument key given to redis.register_function is not a string");
    Slice key = lua_type(lua, -2) == LUA_TSTRING ? vm_text(lua, -2) : SLICE("");
    if (slice_is_word(key, "function_name")) {
        require(lua, lua_isstring(lua, -1),
                "ERR function_name argument given to redis.register_function must be a string");
        lua_replace(lua, NAME);
    } else if (slice_is_word(key, "callback")) {
        require(lua, lua_isfunction(lua, -1),
                "ERR callback argument given to redis.register_function must be a function");
        lua_replace(lua, CALLBACK);
    } else if (slice_is_word(key, "description")) {
        require(lua, lua_isstring(lua, -1),
                "ERR description argument given to redis.register_function must be a string");
        lua_replace(lua, DESCRIPTION);
    } else {
        require(lua, slice_is_word(key, "flags"),
                "ERR unknown argument given to redis.register_function");
        require(lua, lua_istable(lua, -1),
                "ERR flags argument to redis.register_function must be a table representing "
                "function flags");
        sum_flags(lua);
        lua_replace(lua, FLAGS);
    }
}

static void place_named_arguments(lua_State *lua) {
    require(lua, lua_istable(lua, 1),
            "ERR calling redis.register_function with a single argument is only applicable to Lua "
            "table (representing named arguments).");
    for (int i = NAME; i <= FLAGS; i++) {
        lua_pushnil(lua);
        lua_insert(lua, 1);
    }
    for (lua_pushnil(lua); lua_next(lua, FLAGS + 1);) {
        place_named_argument(lua);
    }
    require(lua, !lua_isnil(lua, NAME),
            "ERR redis.register_function must get a function name argument");
    require(lua, !lua_isnil(lua, CALLBACK),
            "ERR redis.register_function must get a callback argument");
}

static void place_arguments(lua_State *lua) {
    if (lua_gettop(lua) == 1) {
        place_named_arguments(lua);
    } else {
        require(lua, lua_gettop(lua) == 2,
                "ERR wrong number of arguments to redis.register_function");
        require(lua, lua_isstring(lua, NAME),
                "ERR first argument to redis.register_function must be a string");
        require(lua, lua_isfunction(lua, CALLBACK),
                "ERR second argument to redis.register_function must be a function");
    }
    lua_settop(lua, FLAGS);
}

static Slice keep_text(lua_State *lua, const Library *library, int index) {
    if (lua_isnil(lua, index)) {
        return (Slice){NULL, 0};
    }
    Slice text = vm_text(lua, index);
    lua_rawgeti(lua, LUA_REGISTRYINDEX, library->texts);
    lua_pushvalue(lua, index);
    lua_pushboolean(lua, true);
    lua_rawset(lua, -3);
    lua_pop(lua, 1);
    return text;
}

static void load(lua_State *lua, void *context);

static int register_function(lua_State *lua) {
    require(lua, vm_of(lua)->task == load,
            "ERR redis.register_function can only be called on FUNCTION LOAD command");
    Library *library = ((Loading *)vm_of(lua)->context)->library;
    place_arguments(lua);
    Function function = {library, keep_text(lua, library, NAME),
                         keep_text(lua, library, DESCRIPTION), (unsigned)lua_tointeger(lua, FLAGS),
                         LUA_NOREF};
    require(lua, is_name(function.name), ERROR_BAD_NAME);
    for (size_t i = 0; i < library->count; i++) {
        require(lua, !slice_is_word(function.name, library->functions[i].name.data),
                "ERR Function already exists in the library");
    }
    lua_pushvalue(lua, CALLBACK);
    function.body = luaL_ref(lua, LUA_REGISTRYINDEX);
    library->functions =
        mem_reserve(library->functions, &library->capacity, library->count + 1, sizeof function);
    library->functions[library->count++] = function;
    return 0;
}

static void furnish(lua_State *lua, void *owner) {
    (void)owner;
    sandbox_open(lua);
    api_open_for_functions(lua);
    sandbox_set_api(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, CALLING_GLOBALS);

    lua_newtable(lua);
    readonly_make_strict(lua);
    api_open_common(lua);
    lua_pushcfunction(lua, register_function);
    lua_setfield(lua, -2, "register_function");
    readonly_make_strict(lua);
    sandbox_set_api(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, LOADING_GLOBALS);
}

void library_open_vm(Vm *vm, const size_t *max_memory, void *owner) {
    vm_open(vm, max_memory, furnish, owner);
}

Library *library_new(Vm *vm, Slice code, Buffer *why) {
    Library *library = mem_alloc(sizeof *library);
    *library = (Library){.vm = vm, .texts = LUA_NOREF};
    buffer_append(&library->code, code);
    if (shebang_read_library(&code, &library->name, why)) {
        if (is_name(buffer_slice(&library->name))) {
            return library;
        }
        buffer_printf(why, ERROR_BAD_NAME);
    }
    library_free(library);
    return NULL;
}

static void load(lua_State *lua, void *context) {
    Loading *loading = context;
    Slice code = buffer_slice(&loading->library->code);
    const char *start = memchr(code.data, '\n', code.length);
    lua_newtable(lua);
    loading->library->texts = luaL_ref(lua, LUA_REGISTRYINDEX);
    Slice source = {start, code.length - (size_t)(start - code.data)};
    if (vm_compile(lua, source, "@user_function") != 0) {
        vm_raise(lua, lua_tostring(lua, -1));
    }
    loading->is_compiled = true;
    lua_call(lua, 0, 0);
}

static const char *watch_deadline(void *context) {
    const Loading *loading = context;
    return clock_steady_us() > loading->deadline_us ? "ERR FUNCTION LOAD timeout" : NULL;
}

static void show_globals(lua_State *lua, const char *which) {
    lua_getfield(lua, LUA_REGISTRYINDEX, which);
    readonly_redirect(lua, LUA_GLOBALSINDEX);
}

bool library_run(Library *library, int64_t timeout_ms, Buffer *why) {
    Loading loading = {library, clock_steady_us() + timeout_ms * 1000, false};
    Failure failure;
    show_globals(library->vm->lua, LOADING_GLOBALS);
    bool has_run = vm_protect(library->vm, load, watch_deadline, &loading, &failure);
    show_globals(library->vm->lua, CALLING_GLOBALS);
    if (!has_run) {
        buffer_printf(why, "ERR Error %s: ",
                      loading.is_compiled ? "registering functions" : "compiling function");
        buffer_append(why, buffer_slice(&failure.message));
        buffer_release(&failure.message);
    } else if (library->count == 0) {
        buffer_printf(why, "ERR No functions registered");
    }
    return has_run && library->count > 0;
}

void library_free(Library *library) {
    for (size_t i = 0; i < library->count; i++) {
        luaL_unref(library->vm->lua, LUA_REGISTRYINDEX, library->functions[i].body);
    }
    luaL_unref(library->vm->lua, LUA_REGISTRYINDEX, library->texts);
    buffer_release(&library->name);
    buffer_release(&library->code);
    mem_free(library->functions);
    mem_free(library);
}
