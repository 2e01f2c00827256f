#pragma once

#include "storage.h"
#include "venn/commands/call.h"

/* The background work that is running, or that will start as soon as it can. */
ChildKind storage_activity(const Storage *storage);

void debug_reload(Call *call);
void debug_load_journal(Call *call);
