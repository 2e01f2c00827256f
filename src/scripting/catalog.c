#include "catalog.h"

#include "venn/base/mem.h"

#include <ctype.h>

enum { SHORT_NAME_MAX = 128 };

/* A name in lower case. Only a long one allocates. */
typedef struct {
    char small[SHORT_NAME_MAX];
    Buffer large;
} Folded;

static Slice fold(Slice name, Folded *room) {
    room->large = (Buffer){0};
    char *out =
        name.length <= SHORT_NAME_MAX ? room->small : buffer_reserve(&room->large, name.length);
    for (size_t i = 0; i < name.length; i++) {
        out[i] = (char)tolower((unsigned char)name.data[i]);
    }
    return (Slice){out, name.length};
}

static Handle find_function(const Catalog *catalog, Slice name) {
    Folded room;
    Handle handle = dict_find(&catalog->functions, fold(name, &room));
    buffer_release(&room.large);
    return handle;
}

Catalog catalog_make(void) {
    return (Catalog){.functions = dict_make(sizeof(Function *))};
}

static void forget_libraries(Catalog *catalog) {
    mem_free(catalog->libraries);
    mem_free(catalog->codes);
    dict_release(&catalog->functions);
    *catalog = catalog_make();
}

void catalog_clear(Catalog *catalog) {
    for (size_t i = 0; i < catalog->count; i++) {
        library_free(catalog->libraries[i]);
    }
    forget_libraries(catalog);
}

Library *catalog_library(const Catalog *catalog, Slice name) {
    for (size_t i = 0; i < catalog->count; i++) {
        if (slice_equals(buffer_slice(&catalog->libraries[i]->name), name)) {
            return catalog->libraries[i];
        }
    }
    return NULL;
}

const Function *catalog_function(const Catalog *catalog, Slice name) {
    const Function *function = NULL;
    Handle handle = find_function(catalog, name);
    if (handle != NO_HANDLE) {
        memcpy(&function, dict_payload(&catalog->functions, handle), sizeof(Function *));
    }
    return function;
}

static void add(Catalog *catalog, Library *library) {
    size_t count = ++catalog->count;
    catalog->libraries = mem_realloc(catalog->libraries, count * sizeof(Library *));
    catalog->codes = mem_realloc(catalog->codes, count * sizeof(Slice));
    catalog->libraries[count - 1] = library;
    catalog->codes[count - 1] = buffer_slice(&library->code);
    for (size_t i = 0; i < library->count; i++) {
        const Function *function = &library->functions[i];
        Folded room;
        bool added;
        Handle handle = dict_put(&catalog->functions, fold(function->name, &room), &added);
        memcpy(dict_payload(&catalog->functions, handle), &function, sizeof(Function *));
        buffer_release(&room.large);
    }
}

void catalog_delete(Catalog *catalog, Library *library) {
    for (size_t i = 0; i < library->count; i++) {
        dict_remove(&catalog->functions, find_function(catalog, library->functions[i].name));
    }
    size_t kept = 0;
    for (size_t i = 0; i < catalog->count; i++) {
        catalog->libraries[kept] = catalog->libraries[i];
        catalog->codes[kept] = catalog->codes[i];
        kept += catalog->libraries[i] != library;
    }
    catalog->count = kept;
    library_free(library);
}

/* A function's name is free if the library that has it is about to be replaced. */
static bool may_join(const Catalog *catalog, const Catalog *from, const Library *library,
                     bool replaces, Buffer *why) {
    Slice name = buffer_slice(&library->name);
    if (!replaces && catalog_library(catalog, name)) {
        buffer_printf(why, "ERR Library %.*s already exists", quoted_length(name), name.data);
        return false;
    }
    for (size_t i = 0; i < library->count; i++) {
        const Function *rival = catalog_function(catalog, library->functions[i].name);
        if (rival && !catalog_library(from, buffer_slice(&rival->library->name))) {
            buffer_printf(why, "ERR Function %s already exists", library->functions[i].name.data);
            return false;
        }
    }
    return true;
}

bool catalog_merge(Catalog *catalog, Catalog *from, bool replaces, Buffer *why) {
    for (size_t i = 0; i < from->count; i++) {
        if (!may_join(catalog, from, from->libraries[i], replaces, why)) {
            return false;
        }
    }
    for (size_t i = 0; i < from->count; i++) {
        Library *old = catalog_library(catalog, buffer_slice(&from->libraries[i]->name));
        if (old) {
            catalog_delete(catalog, old);
        }
    }
    for (size_t i = 0; i < from->count; i++) {
        add(catalog, from->libraries[i]);
    }
    forget_libraries(from);
    return true;
}

static bool prepare(const Catalog *catalog, Library *library, LoadManner manner, Buffer *why) {
    Slice name = buffer_slice(&library->name);
    if (!manner.replaces && catalog_library(catalog, name)) {
        buffer_printf(why, "ERR Library '%.*s' already exists", quoted_length(name), name.data);
        return false;
    }
    return library_run(library, manner.timeout_ms, why);
}

Library *catalog_load(Catalog *catalog, Slice code, LoadManner manner, Buffer *why) {
    Library *library = library_new(manner.vm, code, why);
    if (!library) {
        return NULL;
    }
    if (!prepare(catalog, library, manner, why)) {
        library_free(library);
        return NULL;
    }
    Catalog alone = catalog_make();
    add(&alone, library);
    bool merged = catalog_merge(catalog, &alone, manner.replaces, why);
    catalog_clear(&alone);
    return merged ? library : NULL;
}
