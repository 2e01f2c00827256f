#include "venn/base/random.h"
#include "venn/containers/hashtable.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t secret[XXH3_SECRET_DEFAULT_SIZE / sizeof(uint64_t)];

__attribute__((constructor)) static void set_fixed_secret(void) {
    Random random = {0};
    for (size_t i = 0; i < COUNT_OF(secret); i++) {
        secret[i] = random_next(&random);
    }
}

void hash_randomize(void) {
    random_system_bytes(secret, sizeof secret);
}

static __attribute__((noinline)) uint64_t hash_of_long(Slice key) {
    return XXH3_64bits_withSecret(key.data, key.length, secret, sizeof secret);
}

/* Knowing that the key is short, the compiler keeps only those cases, which save no registers. */
static inline uint64_t hash_inline(Slice key) {
    enum { SHORT_MAX = 16 };
    return key.length <= SHORT_MAX
               ? XXH3_64bits_withSecret(key.data, key.length, secret, sizeof secret)
               : hash_of_long(key);
}

__attribute__((flatten)) uint64_t hash_of(Slice key) {
    return hash_inline(key);
}

__attribute__((flatten)) void hash_all(const Slice *keys, size_t count, uint64_t *restrict hashes) {
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_inline(keys[i]);
    }
}
