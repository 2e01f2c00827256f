/* Commands that run within another command, which is a script. They share its time, neither block
 * nor leave the loop, and are recorded as one transaction. */
#pragma once

#include "venn/commands/call.h"

typedef struct {
    bool read_only;
    bool declares_writes; /* so it is refused beforehand, if at all, and never halfway */
    bool ignores_maxmemory;
    bool allows_stale;
} NestRules;

typedef struct {
    Client client; /* its reply takes theirs */
    Call *outer;
    NestRules rules;
    bool has_written;
    uint64_t errors_before;
} Nest;

/* It must not move afterwards, and ends with client_release. */
void nest_init(Nest *nest, Engine *engine);

/* False, after an error reply, if the writes that the rules declare would be refused. */
bool nest_begin(Nest *nest, Call *outer, NestRules rules);
/* Adds one reply to the nest's client: the command's, or the reason why it may not run. */
void nest_run(Nest *nest, const Slice *argv, size_t argc);
void nest_end(Nest *nest, bool failed);

/* NULL for an unknown command or subcommand. */
CommandEntry *nest_find(const Nest *nest, const Slice *argv, size_t argc);

/* Calls `serve` in the middle of a command. The requests that it runs leave the data alone: all but
 * those with CMD_ALLOW_BUSY get `refusal`. */
void engine_while_busy(Engine *engine, const char *refusal, void (*serve)(void *context),
                       void *context);
