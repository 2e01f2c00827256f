/* Builds sets and sorted sets in bulk from members that nobody has checked, in the encoding that
 * Redis gives them when it loads them. Memory grows with the members that come, never with
 * `expected`, which only chooses the encoding to start in.
 *
 * `packed` tells that the members were stored as a listpack. Such a value stays one while it has
 * few enough members, whatever they are. */
#pragma once

#include "venn/values/set.h"
#include "venn/values/zset.h"

typedef enum { LOADER_DONE, LOADER_EMPTY, LOADER_DUPLICATE, LOADER_TOO_BIG } LoaderOutcome;

typedef struct SetLoader SetLoader;

SetLoader *set_loader_new(size_t expected, bool packed, const ValueLimits *limits);
void set_loader_add(SetLoader *loader, Slice member);
void set_loader_add_integer(SetLoader *loader, int64_t member);
/* Both free the loader. `*set` is written only with LOADER_DONE. */
LoaderOutcome set_loader_finish(SetLoader *loader, Set *set);
void set_loader_abandon(SetLoader *loader);

typedef struct ZsetLoader ZsetLoader;

ZsetLoader *zset_loader_new(bool packed, const ValueLimits *limits);
/* `score` is not NaN. Members that come in ascending or descending order need no sort. */
void zset_loader_add(ZsetLoader *loader, Slice member, double score);
/* Both free the loader. `*zset` is written only with LOADER_DONE. */
LoaderOutcome zset_loader_finish(ZsetLoader *loader, Zset *zset);
void zset_loader_abandon(ZsetLoader *loader);
