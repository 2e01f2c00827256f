/* The heap may be what is broken, so nothing here allocates or takes a lock. */
#include "crash.h"

#include "venn/base/log.h"
#include "venn/base/slice.h"

#include <execinfo.h>
#include <signal.h>
#include <sys/uio.h>

enum { FRAMES_MAX = 64, STACK_BYTES = 64 * 1024 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static void write_texts(int descriptor, const char *first, const char *second, const char *third) {
    struct iovec parts[] = {{(char *)first, strlen(first)},
                            {(char *)second, strlen(second)},
                            {(char *)third, strlen(third)}};
    ssize_t written = writev(descriptor, parts, COUNT_OF(parts));
    (void)written;
}

static void on_fatal_signal(int number) {
    int log = log_open();
    write_texts(log, "\n=== Venn " VENN_VERSION " has crashed with SIG", sigabbrev_np(number),
                ". Backtrace:\n");
    void *frames[FRAMES_MAX];
    backtrace_symbols_fd(frames, backtrace(frames, FRAMES_MAX), log);
    write_texts(log, "=== `addr2line -fie venn-server OFFSET` names the code at each +OFFSET.\n",
                "", "");
    (void)raise(number);
}

void crash_watch(void) {
    /* The first backtrace loads the unwinder, which a handler could not safely do. */
    void *frame;
    backtrace(&frame, 1);
    /* A stack of its own, for when the loop's has overflowed. */
    static char stack[STACK_BYTES];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_handler = on_fatal_signal,
                               .sa_flags = (int)(SA_ONSTACK | SA_RESETHAND)};
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        sigaction(fatal_signals[i], &action, NULL);
    }
}
