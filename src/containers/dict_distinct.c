#include "venn/containers/dict.h"

bool dict_reindex_if_distinct(Dict *dict, size_t count) {
    hashtable_reserve(&dict->table, count);
    Handle position = 0;
    Handle handles[DICT_BATCH];
    Slice keys[DICT_BATCH];
    uint64_t hashes[DICT_BATCH];
    for (size_t walked; (walked = arena_walk(&dict->arena, &position, handles, DICT_BATCH));) {
        for (size_t i = 0; i < walked; i++) {
            keys[i] = dict_key(dict, handles[i]);
            hashes[i] = hash_of(keys[i]);
            hashtable_prefetch_bucket(&dict->table, hashes[i]);
        }
        for (size_t i = 0; i < walked; i++) {
            if (hashtable_find(&dict->table, &dict->arena, keys[i], hashes[i]) != NO_HANDLE) {
                return false;
            }
            hashtable_insert(&dict->table, &dict->arena, handles[i], hashes[i]);
        }
    }
    return true;
}
