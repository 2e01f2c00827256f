/* What a crash leaves in the log. */
#pragma once

/* From now on a fatal signal logs the version and a backtrace, and then takes its course. */
void crash_watch(void);
