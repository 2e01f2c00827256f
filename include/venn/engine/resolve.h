/* From requests to the rows of their commands. */
#pragma once

#include "venn/engine/state.h"

/* Finds the commands of up to REQUEST_BATCH_MAX requests, and prefetches for them. An unknown one
 * is NULL, and an unknown subcommand is its parent. A name that rename-command gave is replaced, in
 * the request, by the original one. */
void requests_resolve(const CommandTable *table, const Client *client, const Request *requests,
                      size_t count, HeldCommand *resolved);
/* Starts loading the keys and members that as many requests will look up. Whoever runs them
 * calls db_expect_next before each. */
void requests_prefetch(Db *db, const HeldCommand *requests, size_t count);
