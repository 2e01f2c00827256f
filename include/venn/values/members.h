/* What sets, sorted sets and hashes have in common: members, read in batches so that their waits
 * for memory overlap. Only a sorted set's members score other than 1. A value of TYPE_NONE has no
 * members. */
#pragma once

#include "venn/base/number.h"
#include "venn/base/random.h"
#include "venn/values/value.h"

enum { MEMBER_BATCH = 64 };

/* The members and values point into their value or into `digits`. */
typedef struct {
    size_t count;
    Slice members[MEMBER_BATCH];
    double scores[MEMBER_BATCH];
    Slice values[MEMBER_BATCH]; /* from a hash only */
    char digits[MEMBER_BATCH][NUMBER_INTEGER_MAX];
} MemberBatch;

/* A member that outlasts its batch, until its value changes. */
typedef struct {
    const char *data; /* NULL for an integer */
    union {
        size_t length;
        int64_t integer;
    };
} KeptMember;

/* The batch is as its value gave it. */
static inline KeptMember batch_keep(const MemberBatch *batch, size_t index) {
    Slice member = batch->members[index];
    KeptMember kept = {member.data, .length = member.length};
    if (member.data == batch->digits[index] && number_parse_integer(member, &kept.integer)) {
        kept.data = NULL;
    }
    return kept;
}

static inline Slice kept_member_text(KeptMember kept, char digits[NUMBER_INTEGER_MAX]) {
    return kept.data ? (Slice){kept.data, kept.length}
                     : (Slice){digits, number_format_integer(kept.integer, digits)};
}

typedef struct MemberSink MemberSink;

/* Embedded in whatever takes members. A batch is valid during the call only. */
struct MemberSink {
    void (*take)(MemberSink *sink, const MemberBatch *batch);
};

/* Every member: in a compact encoding's order, and otherwise in the fastest. */
void members_emit(const Value *value, MemberSink *sink);

/* `count` independent uniform draws from a value that has members. */
void members_draw(const Value *value, size_t count, Random *random, MemberSink *sink);
/* A uniformly chosen subset of `count` members, which is at most all, in random order. */
void members_draw_distinct(const Value *value, size_t count, Random *random, MemberSink *sink);
/* Every member, in random order unless Redis's draw has a fixed one, which programs can rely on:
 * a sorted set comes from the top, and a compact encoding as it is. */
void members_draw_all(const Value *value, Random *random, MemberSink *sink);

/* About `count` members from `cursor` on, or all of a compact encoding. Returns the next cursor, 0
 * at the end. It has at most 14 digits, and fits 31 bits unless the value is a set of integers with
 * one beyond 2^30 either way. A member that is there throughout is given at least once. */
uint64_t members_scan(const Value *value, uint64_t cursor, size_t count, MemberSink *sink);
/* About how many members that call goes through, which may be far more than `count`. */
size_t members_scan_work(const Value *value, uint64_t cursor, size_t count);

/* Sets each score to that of the member, or to NaN if it is absent. At most MEMBER_BATCH. */
void members_look_up(const Value *value, const Slice *members, size_t count, double *scores);
bool members_contain(const Value *value, Slice member);
