/* The integrity check of every value in a keyspace. */
#pragma once

#include "support/test.h"
#include "venn/keyspace/member_deadlines.h"

static inline void expect_sound_entry(void *db, Slice key, const Entry *entry) {
    assert_true(value_is_sound(&entry->value));
    assert_false(value_is_spent(&entry->value));
    Deadlines deadlines = db_member_deadlines(db, key, entry);
    assert_true(deadlines_suit(&deadlines, &entry->value));
}

static inline void expect_sound_keyspace(Keyspace *keyspace, size_t databases) {
    for (size_t i = 0; i < databases; i++) {
        db_each(keyspace_db(keyspace, i), 0, expect_sound_entry, keyspace_db(keyspace, i));
    }
}
