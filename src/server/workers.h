/* The threads that run jobs and free big values, at low priority so that the loop goes first. */
#pragma once

#include "venn/base/executor.h"

#include <uv.h>

enum { WORKERS_MAX = 16 };

typedef struct {
    Executor executor;
    uv_async_t wake_loop;
    uv_mutex_t lock; /* guards the three fields after `has_work` */
    uv_cond_t has_work;
    Link waiting;
    Link done;
    bool stopping;
    size_t unfinished;
    uv_thread_t threads[WORKERS_MAX];
    size_t thread_count;
} Workers;

void workers_start(Workers *workers, uv_loop_t *loop);
/* Sees every task through, ends the threads and closes the handle. Not from within a command. */
void workers_stop(Workers *workers);
