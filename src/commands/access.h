/* Which keys a command reads and writes, from its row alone. */
#pragma once

#include "venn/commands/call.h"

typedef struct {
    Db *db;
    Slice key;
    bool writes;
} Access;

/* Returns true to stop. */
typedef bool AccessVisitor(void *context, Access access);

/* The command that a request wraps, with its arguments. `command` is NULL if there is none, if it
 * wraps another in turn, or if its arity is wrong. */
HeldCommand request_unwrap(const CommandTable *table, const HeldCommand *request);

/* For EXEC, these take in the queued commands and the watched keys. */

/* Returns whether the visitor stopped it. A key may come more than once. */
bool access_any(const Call *call, AccessVisitor *visit, void *context);
/* The row's flags, with CMD_JOINS where the keys cannot be told beforehand. */
CommandFlags access_flags(const Call *call);

/* Those of all the queued commands. */
CommandFlags transaction_flags(const Transaction *transaction);
