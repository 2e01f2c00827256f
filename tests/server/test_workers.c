#include "server/workers.h"
#include "support/test.h"

#include <stdatomic.h>

static uv_sem_t gate;
static atomic_size_t ran;
static size_t finished;

static void wait_at_gate(Task *task) {
    (void)task;
    uv_sem_wait(&gate);
    ran++;
}

static void pass(Task *task) {
    (void)task;
    ran++;
}

static void count_finished(Task *task) {
    (void)task;
    finished++;
}

static void brief_task_overtakes_more_lengthy_ones_than_there_are_threads(void **state) {
    (void)state;
    enum { LENGTHY = 2 * WORKERS_MAX };
    uv_loop_t loop;
    Workers workers;
    assert_int_equal(uv_loop_init(&loop), 0);
    assert_int_equal(uv_sem_init(&gate, 0), 0);
    workers_start(&workers, &loop, WORKERS_FOR_JOBS);
    Task tasks[LENGTHY + 1];
    for (size_t i = 0; i <= LENGTHY; i++) {
        bool lengthy = i < LENGTHY;
        tasks[i] = (Task){
            .lengthy = lengthy, .run = lengthy ? wait_at_gate : pass, .finish = count_finished};
        workers.executor.submit(&workers.executor, &tasks[i]);
    }
    while (finished == 0) {
        uv_run(&loop, UV_RUN_ONCE);
    }
    assert_int_equal(ran, 1);

    for (size_t i = 0; i < LENGTHY; i++) {
        uv_sem_post(&gate);
    }
    workers_stop(&workers);
    assert_int_equal(finished, LENGTHY + 1);
    uv_run(&loop, UV_RUN_DEFAULT);
    assert_int_equal(uv_loop_close(&loop), 0);
    uv_sem_destroy(&gate);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(brief_task_overtakes_more_lengthy_ones_than_there_are_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
