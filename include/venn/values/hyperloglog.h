/* A HyperLogLog as a string, byte for byte as Redis would make it. Any string may be passed off as
 * one, so what reads its registers fails if they are damaged, and then has changed nothing.
 *
 * It starts *sparse*, and turns *dense* for good once it would pass `sparse_max` bytes. */
#pragma once

#include "venn/base/buffer.h"
#include "venn/values/sketch.h"
#include "venn/values/string.h"

/* One that has seen no member. */
Value hll_new(void);
/* Whether the string has the header of one. The other functions require that. */
bool hll_is_one(const Value *string);
bool hll_is_dense(const Value *hll);

typedef enum { HLL_SAME, HLL_CHANGED, HLL_DAMAGED } HllOutcome;

HllOutcome hll_add(Value *hll, const Slice *members, size_t count, size_t sparse_max);
/* Raises the sketch's registers to those of the string. */
bool hll_read(const Value *hll, Sketch *sketch);
/* The other way round, for a sketch that has read it. */
void hll_write(Value *hll, const Sketch *sketch, size_t sparse_max);
bool hll_make_dense(Value *hll);

/* The header keeps the last estimate until a register changes. */
bool hll_cached_count(const Value *hll, uint64_t *count);
void hll_cache_count(Value *hll, uint64_t count);

/* Appends the runs of a sparse one, as PFDEBUG DECODE prints them. */
void hll_describe(const Value *hll, Buffer *text);
