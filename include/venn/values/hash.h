/* Hashes: a listpack while small, then a hash table. Their fields are members, as members.h has
 * them. No argument of a change points into the hash. */
#pragma once

#include "venn/values/members.h"
#include "venn/values/string.h"

typedef Value Hash;

Hash hash_new(void);
/* Takes the table's encoding now if `count` pairs of a field and a value alone would. */
void hash_expect(Hash *hash, const Slice *pairs, size_t count, const ValueLimits *limits);
/* Makes an empty hash ready for `count` fields, of which there may turn out to be fewer. */
void hash_reserve(Hash *hash, size_t count, const ValueLimits *limits);
void hash_note_deadlines(Hash *hash);

/* `hash` may be NULL. The value may lie in `room`, and is valid until the hash changes. */
bool hash_get(const Hash *hash, Slice field, StringRoom *room, Slice *value);
/* Returns whether the field is new. */
bool hash_set(Hash *hash, Slice field, Slice value, const ValueLimits *limits);
/* Returns how many were there. */
size_t hash_remove(Hash *hash, const Slice *fields, size_t count);
