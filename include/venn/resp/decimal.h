#pragma once

#include "venn/resp/reply.h"

/* Like reply_double, but with the digits that number_format_long_double gives. */
void reply_long_double(Reply *reply, long double value);
