/* The server's settings. One table of directives serves the command line and CONFIG. */
#pragma once

#include "venn/commands/engine.h"

typedef struct {
    EngineSettings engine;
    size_t query_buffer_limit; /* client-query-buffer-limit */
} Config;
