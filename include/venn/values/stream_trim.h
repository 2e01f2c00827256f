/* Removes a stream's oldest entries. */
#pragma once

#include "venn/values/stream_group.h"

/* What the removal of an entry does about the groups that refer to it. */
typedef enum { REFERENCES_KEPT, REFERENCES_DELETED, REFERENCES_RESPECTED } ReferencePolicy;

typedef enum { TRIM_NOTHING, TRIM_TO_LENGTH, TRIM_TO_ID } TrimGoal;

typedef struct {
    TrimGoal goal;
    size_t max_length;
    StreamId min_id;
    bool is_rough; /* with REFERENCES_KEPT, stops at the first block that is not to go whole */
    size_t limit;  /* stops at the first block that could take the removals past this */
    ReferencePolicy policy;
} StreamTrim;

/* Is told what a trim does beyond shortening the stream from its start. */
typedef struct {
    void (*acknowledged)(void *context, const Group *group, StreamId id);
    void (*removed_within)(void *context, StreamId id); /* behind an entry that stays */
    void *context;
} TrimObserver;

/* Returns how many entries have gone. */
size_t stream_trim(Stream *stream, const StreamTrim *trim, const TrimObserver *observer);
/* Roughly how many steps that takes. */
size_t stream_trim_cost(const Stream *stream, const StreamTrim *trim);
