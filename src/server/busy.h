/* Serving the other clients from within a script that has run for too long. */
#pragma once

#include "venn/scripting/scripting.h"

/* Its context is the server. */
BusyHandler busy_serve;
