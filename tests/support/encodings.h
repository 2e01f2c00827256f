/* Sets and sorted sets in each layout, for tests that run once for each. Member number `n` is the
 * sample's prefix and then `n`. In a sorted set it scores `n`. */
#pragma once

#include "support/harness.h"

typedef struct {
    const char *layout;   /* as Venn's DEBUG OBJECT names it */
    const char *encoding; /* as OBJECT ENCODING does */
    const char *prefix;
    int size; /* a number of members that has this layout under the default limits */
    bool sorted;
} Sample;

enum { SET_SAMPLES = 4, SAMPLES = 6, SAMPLE_SIZE_MAX = 1500 };

/* The sets come first. */
extern const Sample samples[SAMPLES];

/* Adds the members from `first` up to, but without, `end`, in one command. All must be new. */
void sample_add(TestClient *client, const Sample *sample, const char *key, int first, int end);
/* The same for removing. All must be there. */
void sample_remove(TestClient *client, const Sample *sample, const char *key, int first, int end);
/* Replaces the key with the members 0 to `size` - 1, and requires the sample's encoding. */
void sample_fill(TestClient *client, const Sample *sample, const char *key);
/* Requires that the reply is one of the sample's members, and returns its number. */
int sample_number(const Sample *sample, const redisReply *member);

void expect_encoding(TestClient *client, const char *key, const char *encoding);
