/* A set of libraries, in which no two functions have the same name in any letter case. */
#pragma once

#include "library.h"
#include "venn/containers/dict.h"

typedef struct {
    Library **libraries; /* in order of arrival */
    Slice *codes;        /* theirs */
    size_t count;
    Dict functions; /* a name in lower case to its Function * */
} Catalog;

Catalog catalog_make(void);
/* Frees the libraries, and leaves it empty. */
void catalog_clear(Catalog *catalog);

/* Both are NULL when there is none. */
Library *catalog_library(const Catalog *catalog, Slice name);
const Function *catalog_function(const Catalog *catalog, Slice name);

/* The next two either succeed, or change nothing and append the error reply to `why`. */

typedef struct {
    Vm *vm;
    int64_t timeout_ms;
    bool replaces;
} LoadManner;

Library *catalog_load(Catalog *catalog, Slice code, LoadManner manner, Buffer *why);
/* Moves the libraries of `from`. */
bool catalog_merge(Catalog *catalog, Catalog *from, bool replaces, Buffer *why);

void catalog_delete(Catalog *catalog, Library *library);
