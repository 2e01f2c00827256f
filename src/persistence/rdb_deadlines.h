/* Member deadlines, as AUX records that other servers pass over. In a file they stand before
 * their key's records, and in a payload after its value. Each record's value is a series of pairs
 * in order of deadline: a length, which is the step from the deadline before or from 0, and the
 * member as a string. A key has as many records as keep each one short. */
#pragma once

#include "rdb_primitives.h"
#include "venn/values/deadlines.h"

void rdb_write_deadlines(RdbSink *sink, const Deadlines *deadlines);

/* The deadlines that have been read for one value. All zeros is none. */
typedef struct {
    ZsetLoader *loader;
} RdbDeadlines;

/* `deadline` is what the format holds, and a fault if it is too late. */
void rdb_add_deadline(RdbSource *source, RdbDeadlines *read, Slice member, uint64_t deadline);
/* Reads an AUX record after its opcode, and passes over one that Venn has no use for. `stream_db`
 * may be NULL. */
void rdb_read_aux(RdbSource *source, RdbDeadlines *read, uint64_t *stream_db);
/* Reads as many records of deadlines as come next in a source of bytes. */
void rdb_read_trailing_deadlines(RdbSource *source, RdbDeadlines *read);
/* Hands them over and leaves none. Any that do not suit `owner` are a fault. */
Deadlines rdb_take_deadlines(RdbSource *source, RdbDeadlines *read, const Value *owner);
