/* A function library: its code, and the functions that running the code has registered. */
#pragma once

#include "vm.h"

typedef struct Library Library;

/* Its texts are Lua's, and live as long as its library. */
typedef struct {
    Library *library;
    Slice name;
    Slice description; /* `data` is NULL if it has none */
    unsigned flags;
    int body; /* in the registry */
} Function;

struct Library {
    Vm *vm;
    Buffer name;
    Buffer code;
    Function *functions;
    size_t count;
    size_t capacity;
    int texts; /* a table in the registry, which keeps the functions' */
};

/* Opens the interpreter that all libraries share. */
void library_open_vm(Vm *vm, const size_t *max_memory, void *owner);

/* Reads the first line. NULL, with the error reply appended to `why`, if that is wrong. */
Library *library_new(Vm *vm, Slice code, Buffer *why);
/* Runs the code, for at most `timeout_ms`. */
bool library_run(Library *library, int64_t timeout_ms, Buffer *why);
void library_free(Library *library);
