/* Sorted sets: a listpack while small, then a skiplist plus a hash table. Ranks count from the
 * lowest score. No score is NaN. */
#pragma once

#include "venn/values/members.h"
#include "venn/values/span.h"

typedef Value Zset;

typedef struct {
    double score;
    bool exclusive;
} ScoreBound;

typedef struct {
    Slice member;
    bool exclusive;
    int infinity; /* -1 is below every member, 1 is above, and 0 is at `member` */
} LexBound;

/* ZADD's conditions. */
typedef struct {
    bool only_new;
    bool only_existing;
    bool only_greater;
    bool only_less;
    bool increment;
} ZsetRule;

typedef enum { ZSET_ADDED, ZSET_CHANGED, ZSET_SAME, ZSET_REFUSED, ZSET_NOT_A_NUMBER } ZsetOutcome;

/* An empty one, in the encoding that suits `expected` members like `first`. */
Zset zset_new(Slice first, size_t expected, const ValueLimits *limits);
/* Leaves the compact encoding now if `expected` members alone would outgrow it. */
void zset_expect(Zset *zset, size_t expected, const ValueLimits *limits);

/* With `increment`, `*score` becomes the sum. */
ZsetOutcome zset_update(Zset *zset, Slice member, double *score, ZsetRule rule,
                        const ValueLimits *limits);
bool zset_remove(Zset *zset, Slice member);
/* Returns how many were there. */
size_t zset_remove_all(Zset *zset, const Slice *members, size_t count);
void zset_remove_span(Zset *zset, RankSpan span);

bool zset_score(const Zset *zset, Slice member, double *score);
bool zset_rank(const Zset *zset, Slice member, size_t *rank, double *score);

/* A score as ZSCAN prints it, which in Redis depends on the encoding. Returns the length. */
size_t zset_format_scanned(const Zset *zset, double score, char out[NUMBER_DOUBLE_MAX]);

/* False only for a snapshot that has no ranks. snapshot.h says what can be done with one. */
bool zset_has_order(const Zset *zset);

/* O(log n). Lexical bounds have meaning only if all scores are equal. */
RankSpan zset_ranks_by_score(const Zset *zset, ScoreBound min, ScoreBound max);
RankSpan zset_ranks_by_lex(const Zset *zset, LexBound min, LexBound max);
/* The ranks beyond a position in `direction`. No member need be at that position. O(log n). */
RankSpan zset_ranks_after(const Zset *zset, double score, Slice member, Direction direction);

/* The member at a rank that exists. It points into `digits`, or is valid until the set changes. */
Slice zset_at(const Zset *zset, size_t rank, double *score, char digits[NUMBER_INTEGER_MAX]);
double zset_score_at(const Zset *zset, size_t rank);
void zset_emit(const Zset *zset, RankSpan span, Direction direction, MemberSink *sink);
Zset zset_copy_span(const Zset *zset, RankSpan span, const ValueLimits *limits);
/* Redis fills a stored range member by member in `direction`, and the members that go in while it
 * is still a listpack lose the sign of a score of -0. This does the same to a copy. */
void zset_drop_early_signs(Zset *copy, Direction direction, const ValueLimits *limits);

/* Where in a sorted set's order a command is about to search: at the member of `lookup`, if there
 * is one, and at these scores and ranks. A wrong forecast costs time only. */
typedef struct ZsetForecast {
    const ValueLookup *lookup; /* has been through values_prefetch */
    double scores[2];
    size_t score_count;
    bool increments;  /* the score is relative to the member's */
    bool counts_only; /* only ranks are asked for: no member is read or changed */
    RankSpan ranks;
} ZsetForecast;

enum { ZSET_FORECASTS_MAX = 32 };

/* Whether the value is a sorted set with an order to search. Only those may be forecast. */
bool zset_takes_forecasts(const Value *value);
/* Starts loading what the searches will touch. */
void zset_prefetch(const ZsetForecast *forecasts, size_t count);
/* The same for the first ZSET_FORECASTS_MAX of `count` members that are about to be changed. With
 * `scored`, each stands after the text of its new score. */
void zset_look_ahead(const Zset *zset, const Slice *items, size_t count, bool scored);
