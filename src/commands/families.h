#pragma once

#include "venn/commands/table.h"

void families_register(CommandTable *table);
