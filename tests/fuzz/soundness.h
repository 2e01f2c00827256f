/* The integrity check of every value in a keyspace. */
#pragma once

#include "support/test.h"
#include "venn/keyspace/keyspace.h"

static inline void expect_sound_entry(void *context, Slice key, const Entry *entry) {
    (void)context;
    (void)key;
    assert_true(value_is_sound(&entry->value));
    assert_true(entry->value.type == TYPE_STRING || value_count(&entry->value) > 0);
}

static inline void expect_sound_keyspace(Keyspace *keyspace, size_t databases) {
    for (size_t i = 0; i < databases; i++) {
        db_each(keyspace_db(keyspace, i), 0, expect_sound_entry, NULL);
    }
}
