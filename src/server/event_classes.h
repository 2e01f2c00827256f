/* The value of notify-keyspace-events. */
#pragma once

#include "directive.h"

extern const DirectiveFormat event_classes_format;
