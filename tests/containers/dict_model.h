/* A dict of numbered keys, each with its number as the payload, beside flags that model it. */
#pragma once

#include "numbered_keys.h"
#include "venn/containers/dict.h"

/* Enough for a table to split several times. */
enum { KEYS = 24000 };

typedef struct {
    Dict dict;
    bool present[KEYS];
    size_t count;
} Modelled;

static inline void note_put(Modelled *both, size_t number, Handle handle, bool added) {
    assert_int_equal(added, !both->present[number]);
    *(uint32_t *)dict_payload(&both->dict, handle) = (uint32_t)number;
    both->present[number] = true;
    both->count += added;
}

static inline void put(Modelled *both, size_t number) {
    bool added;
    Handle handle = dict_put(&both->dict, key_of(number), &added);
    note_put(both, number, handle, added);
}

static inline void drop(Modelled *both, size_t number) {
    Handle handle = dict_find(&both->dict, key_of(number));
    assert_int_equal(handle != NO_HANDLE, both->present[number]);
    if (handle != NO_HANDLE) {
        dict_remove(&both->dict, handle);
        dict_tidy_after(&both->dict, 1, NULL, NULL);
        both->present[number] = false;
        both->count--;
    }
}

/* Holds the keys below `count`. */
static inline Modelled modelled_make(size_t count) {
    Modelled both = {.dict = dict_make(sizeof(uint32_t))};
    for (size_t number = 0; number < count; number++) {
        put(&both, number);
    }
    return both;
}

static inline void assert_agree(const Modelled *both) {
    assert_true(dict_is_sound(&both->dict));
    assert_int_equal(dict_count(&both->dict), both->count);
    for (size_t number = 0; number < KEYS; number++) {
        const uint32_t *payload = dict_get(&both->dict, key_of(number));
        assert_int_equal(payload ? *payload : KEYS, both->present[number] ? number : KEYS);
    }
}

/* The keys that one call of a scan has visited. */
typedef struct {
    const Dict *dict;
    size_t count;
    uint32_t numbers[KEYS];
} Page;

static inline void note_visit(void *context, Handle handle) {
    Page *page = context;
    page->numbers[page->count++] = (uint32_t)number_of(dict_key(page->dict, handle));
}

static inline uint64_t scan_page(const Modelled *both, uint64_t cursor, size_t count, Page *page) {
    page->dict = &both->dict;
    page->count = 0;
    return hashtable_scan(&both->dict.table, &both->dict.arena, cursor, count, note_visit, page);
}
