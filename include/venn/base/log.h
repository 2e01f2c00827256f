#pragma once

typedef enum { LOG_DEBUG, LOG_VERBOSE, LOG_NOTICE, LOG_WARNING, LOG_NOTHING } LogLevel;

/* Lines below `level` are dropped. LOG_NOTICE until set. */
void log_set_level(LogLevel level);

/* Writes one line to standard output in Redis's layout, from any thread. Control bytes in the
 * message are escaped, so it stays one line. */
void log_write(LogLevel level, const char *format, ...) __attribute__((format(printf, 2, 3)));
