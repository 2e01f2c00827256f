#include "venn/base/log.h"

#include "venn/base/clock.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { MESSAGE_MAX = 1024 };

static _Atomic LogLevel threshold = LOG_NOTICE;

void log_set_level(LogLevel level) {
    threshold = level;
}

static void print_prefix(LogLevel level) {
    int64_t now = clock_wall_us();
    time_t seconds = (time_t)(now / 1000000);
    struct tm local;
    char date[32];
    (void)strftime(date, sizeof date, "%d %b %Y %H:%M:%S", localtime_r(&seconds, &local));
    printf("%d:M %s.%03d %c ", (int)getpid(), date, (int)(now / 1000 % 1000), ".-*#"[level]);
}

void log_write(LogLevel level, const char *format, ...) {
    if (level < threshold) {
        return;
    }
    char message[MESSAGE_MAX];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    flockfile(stdout);
    print_prefix(level);
    for (const unsigned char *at = (const unsigned char *)message; *at; at++) {
        printf(*at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    }
    putchar('\n');
    (void)fflush(stdout);
    funlockfile(stdout);
}
