/* jemalloc's settings and figures. A sanitizer build has the sanitizer's allocator instead. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In bytes. Each of the first three includes the one before it. */
typedef struct {
    size_t allocated;
    size_t active;
    size_t resident;
    size_t muzzy;
} AllocatorFigures;

bool allocator_is_jemalloc(void);
const char *allocator_name(void);

/* False when the allocator gives none. */
bool allocator_figures(AllocatorFigures *figures);
/* Returns unused pages to the system now. False if that failed. */
bool allocator_purge(void);
void allocator_disable_huge_pages(void);
