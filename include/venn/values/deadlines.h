/* The deadlines of some of a collection's members, whatever its type. They are a sorted set that
 * is scored by deadline, so they are copied, measured and freed like any value, and a job may
 * change them. No value means that there are none. */
#pragma once

#include "venn/values/loader.h"
#include "venn/values/zset.h"

typedef Zset Deadlines;

enum { NO_DEADLINE = 0 };

/* Redis's limit for the fields of a hash. A score holds every deadline up to it exactly. */
#define MEMBER_DEADLINE_MAX ((INT64_C(1) << 46) - 1)

/* The last millisecond of the member's life, or NO_DEADLINE. */
int64_t deadlines_get(const Deadlines *deadlines, Slice member);
/* The earliest one, or NO_DEADLINE. */
int64_t deadlines_first(const Deadlines *deadlines);
/* How many lie before `now`. */
size_t deadlines_count_due(const Deadlines *deadlines, int64_t now);

/* `deadline` is from 1 to MEMBER_DEADLINE_MAX. */
void deadlines_set(Deadlines *deadlines, Slice member, int64_t deadline);
/* Returns how many of the members had one. */
size_t deadlines_clear(Deadlines *deadlines, const Slice *members, size_t count);

/* Removes the `count` members that are due first from the collection and from its deadlines, and
 * gives them to `removed`, which may be NULL. */
void deadlines_reap(Deadlines *deadlines, size_t count, Value *collection, MemberSink *removed);

/* Members that are out of their collection for a while, with their scores or values, and their
 * deadlines. All zeros is none. */
typedef struct {
    Value members;
    Deadlines deadlines;
} Aside;

/* As deadlines_reap, but keeps them. */
void deadlines_set_aside(Deadlines *deadlines, size_t count, Value *collection, Aside *aside);
/* Puts back up to `count`, those that are due last, and leaves them in `aside` too. */
void deadlines_copy_back(Deadlines *deadlines, size_t count, Value *collection, const Aside *aside);
/* Moves back those of `named` that are aside. */
void deadlines_move_back(Deadlines *deadlines, const Slice *named, size_t count, Value *collection,
                         Aside *aside);
/* Moves back up to `count`, those that are due last. */
void deadlines_move_back_last(Deadlines *deadlines, size_t count, Value *collection, Aside *aside);

/* For deadlines that are read in bulk, each as a score. */
ZsetLoader *deadlines_loader_new(void);
/* Whether each belongs to a member of the collection. */
bool deadlines_suit(const Deadlines *deadlines, const Value *collection);

/* A sink that clears the deadlines of the members that pass through it. */
typedef struct {
    MemberSink sink;
    Deadlines *deadlines;
    MemberSink *next; /* may be NULL */
} DeadlineEraser;

DeadlineEraser deadline_eraser(Deadlines *deadlines, MemberSink *next);
