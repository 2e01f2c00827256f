/* Applying a primary's commands. They pass the gate and become jobs like any client's, but see
 * what has expired, and one that is refused or fails is the last. */
#pragma once

#include "venn/commands/call.h"

/* Takes the place of the checks that a user's request gets. */
bool upstream_refuse(Engine *engine, const HeldCommand *request);
/* Whatever a primary's command does to the keyspace, it does between true and false. */
void upstream_apply(Engine *engine, bool on);
void upstream_invoke(Call *call);
/* The command has run. */
void upstream_conclude(const Call *call);
