/* Connections and the server's life while jobs run on real workers. */
#include "support/encodings.h"
#include "support/patience.h"

#include <signal.h>

static void await_info(TestClient *observer, const char *field, long long value) {
    for (Patience patience = patience_start(); ask_info(observer, field) != value;) {
        assert_true(patience_wait(patience));
    }
}

/* Has up to four new clients run a command each, in order and within one round of the loop, so that
 * no job can commit in between. They wait behind pops, which one ZADD then serves. */
static void run_in_one_round(TestServer *server, const char *const *commands, TestClient **clients,
                             int count) {
    TestClient *starter = test_connect(server);
    expect(starter, "DEBUG SET-ROUND-LENGTH 60000000", "+OK");
    for (int i = 0; i < count; i++) {
        Buffer requests = {0};
        buffer_printf(&requests, "BZPOPMIN start 0\n%s\n", commands[i]);
        clients[i] = test_connect(server);
        send_bytes(clients[i], buffer_slice(&requests));
        buffer_release(&requests);
        await_info(starter, "blocked_clients", i + 1);
    }
    send_command(starter, "ZADD start 1 a 2 b 3 c 4 d");
}

static void expect_after_start(TestClient *client, const char *pattern) {
    expect_match(client, NULL, "\\*\\[\"start\".*");
    expect_match(client, NULL, pattern);
}

static void info_counts_running_jobs_and_parked_clients(void **state) {
    static const char *const commands[] = {"COPY s d", "SADD s b", "DEL d", "INFO"};
    TestClient *observer = test_connect(*state);
    TestClient *clients[4];
    expect(observer, "SADD s a", ":1");
    run_in_one_round(*state, commands, clients, 4);
    expect_after_start(clients[3], ".*\\\\nparked_clients:2\\\\r.*\\\\njobs_running:1\\\\r.*");
    for (size_t i = 0; i < 3; i++) {
        expect_after_start(clients[i], ":1");
    }
    assert_int_equal(ask_info(observer, "jobs_running"), 0);
    assert_int_equal(ask_info(observer, "parked_clients"), 0);
    assert_int_equal(ask_info(observer, "total_jobs"), 1);
    assert_int_equal(ask_info(observer, "total_parked_commands"), 2);
}

static void kill_lets_a_job_commit_and_cancels_a_parked_write(void **state) {
    static const char *const commands[] = {"COPY s d\nSET later v", "DEL s",
                                           "CLIENT KILL TYPE normal"};
    TestClient *clients[3];
    expect(test_connect(*state), "SADD s a", ":1");
    run_in_one_round(*state, commands, clients, 3);
    expect_closed(clients[0]);
    expect_closed(clients[1]);
    expect_after_start(clients[2], ":4");
    await_info(clients[2], "jobs_running", 0);
    expect(clients[2], "EXISTS d s", ":2");
    expect(clients[2], "EXISTS later", ":0");
}

static void shutdown_waits_for_the_job_and_for_those_parked_before_it(void **state) {
    static const char *const commands[] = {"COPY s d", "SADD s b", "SHUTDOWN"};
    TestClient *clients[3];
    expect(test_connect(*state), "SADD s a", ":1");
    run_in_one_round(*state, commands, clients, 3);
    expect_after_start(clients[0], ":1");
    expect_after_start(clients[1], ":1");
    expect_after_start(clients[2], "closed");
    test_server_await_exit(*state);
}

static void shutdown_waits_for_reads_and_drafts(void **state) {
    static const char *const commands[] = {"SINTERCARD 1 s", "SUNIONSTORE d s", "SHUTDOWN"};
    TestClient *clients[3];
    expect(test_connect(*state), "SADD s a", ":1");
    run_in_one_round(*state, commands, clients, 3);
    expect_after_start(clients[0], ":1");
    expect_after_start(clients[1], ":1");
    test_server_await_exit(*state);
}

static void pop_that_was_parked_still_times_out(void **state) {
    static const char *const commands[] = {"SORT missing STORE d", "BZPOPMIN d 0.01"};
    TestClient *clients[2];
    run_in_one_round(*state, commands, clients, 2);
    expect_after_start(clients[1], "\\*-1");
    assert_int_equal(ask_info(clients[1], "total_parked_commands"), 1);
}

static void mixed_pipeline_is_answered_in_order(void **state) {
    enum { ROUNDS = 1500 }; /* more input than is read ahead for a client that waits */
    TestClient *client = test_connect(*state);
    Buffer requests = {0};
    Buffer replies = {0};
    for (int n = 1; n <= ROUNDS; n++) {
        buffer_printf(&requests, "SADD s %d\nSUNIONSTORE d s\nSCARD d\nZUNION 0 s\n", n);
        buffer_printf(&requests, "MULTI\nSREM d %d\nEXEC\nSDIFF s d\n", n);
        buffer_printf(&replies, ":1\r\n:%d\r\n:%d\r\n", n, n);
        buffer_printf(&replies, "-ERR at least 1 input key is needed for 'zunion' command\r\n");
        buffer_printf(&replies, "+OK\r\n+QUEUED\r\n*1\r\n:1\r\n*1\r\n$%d\r\n%d\r\n",
                      1 + (n > 9) + (n > 99) + (n > 999), n);
    }
    send_bytes(client, buffer_slice(&requests));
    half_close(client);
    expect_bytes(client, buffer_slice(&replies));
    expect_closed(client);
    buffer_release(&requests);
    buffer_release(&replies);
}

/* A scene gets a client that has just sent a long ZUNIONSTORE of "z" to "d", which locks "d". It
 * checks what must hold in any case, and returns whether it saw its event happen while the job was
 * running. */
typedef bool Scene(TestServer *server, TestClient *worker);

enum { LONG_JOB_MEMBERS = 20000 };

static TestClient *start_long_job(TestServer *server, int sources) {
    TestClient *worker = test_connect(server);
    sample_add(worker, &samples[SAMPLES - 1], "z", 0, LONG_JOB_MEMBERS);
    int64_t jobs = ask_info(worker, "total_jobs");
    Buffer command = {0};
    buffer_printf(&command, "VENN.STOREEX 1000 NX ZUNIONSTORE d %d", sources);
    for (int i = 0; i < sources; i++) {
        buffer_printf(&command, " z");
    }
    send_command(worker, "%s", command.data);
    buffer_release(&command);
    await_info(test_connect(server), "total_jobs", jobs + 1);
    return worker;
}

/* Nothing outside can hold a worker still, so the job grows until the scene fits within it. */
static void play_during_a_job(void **state, Scene *scene) {
    for (int sources = 16; !scene(*state, start_long_job(*state, sources)); sources *= 2) {
        assert_true(sources < 1 << 16);
        test_server_stop(*state);
        *state = test_server_start("");
    }
}

/* After two round trips the loop has made a whole turn, and so has seen any earlier hang-up. */
static bool is_still(TestClient *observer, const char *field) {
    expect(observer, "PING", "+PONG");
    expect(observer, "PING", "+PONG");
    return ask_info(observer, field) == 1;
}

static bool hang_up(TestServer *server, TestClient *worker) {
    TestClient *observer = test_connect(server);
    test_disconnect(worker);
    bool in_time = is_still(observer, "jobs_running");
    await_info(observer, "jobs_running", 0);
    assert_int_equal(ask_integer(observer, "ZCARD d"), LONG_JOB_MEMBERS);
    await_info(observer, "connected_clients", 2);
    return in_time;
}

static void job_commits_after_its_client_hangs_up(void **state) {
    play_during_a_job(state, hang_up);
}

static bool write_and_hang_up(TestServer *server, TestClient *worker) {
    TestClient *observer = test_connect(server);
    TestClient *writer = test_connect(server);
    send_bytes(writer, SLICE("ZADD d 1 late\nZADD d 2 later\n"));
    test_disconnect(writer);
    bool in_time = is_still(observer, "parked_clients");
    expect_next(worker, ":20000");
    await_match(observer, "ZMSCORE d late later", "\\*\\[\"1\" \"2\"\\]");
    return in_time;
}

static void parked_writes_of_a_client_that_hangs_up_are_not_lost(void **state) {
    play_during_a_job(state, write_and_hang_up);
}

static bool read_meanwhile(TestServer *server, TestClient *worker) {
    TestClient *reader = test_connect(server);
    expect(reader, "ZSCORE z m7", "\"7\"");
    expect(reader, "SET other v", "+OK");
    bool in_time = ask_info(reader, "jobs_running") == 1;
    expect_next(worker, ":20000");
    return in_time;
}

static void other_clients_are_answered_during_a_job(void **state) {
    play_during_a_job(state, read_meanwhile);
}

static bool terminate(TestServer *server, TestClient *worker) {
    TestClient *writer = test_connect(server);
    TestClient *observer = test_connect(server);
    send_command(writer, "DEL d");
    bool parked = is_still(observer, "parked_clients");
    assert_int_equal(kill(server->pid, SIGTERM), 0);
    test_server_await_exit(server);
    expect_next(worker, ":20000");
    return parked;
}

static void sigterm_lets_the_job_finish_and_ends_the_server_cleanly(void **state) {
    play_during_a_job(state, terminate);
}

static void parked_writer_gets_on_with_its_pipeline_before_the_next_job(void **state) {
    static const char *const commands[] = {"SORT s ALPHA STORE l", "SADD s b\nSADD s c",
                                           "SORT s ALPHA STORE l"};
    TestClient *observer = test_connect(*state);
    TestClient *clients[3];
    /* The writer's share is a length of time, which the scheduler may eat up now and then. */
    for (Patience patience = patience_start();;) {
        expect_match(observer, "DEL s start", ":[012]");
        expect(observer, "SADD s a", ":1");
        run_in_one_round(*state, commands, clients, 3);
        expect_after_start(clients[1], ":1");
        expect_next(clients[1], ":1");
        expect_after_start(clients[2], ":[23]");
        if (strcmp(clients[2]->text.data, ":3") == 0) {
            return;
        }
        assert_true(patience_wait(patience));
    }
}

#define ALL_JOBS "--job-threshold 0 --enable-debug-command yes"

int main(void) {
    const struct CMUnitTest tests[] = {
        SERVER_TEST_WITH(info_counts_running_jobs_and_parked_clients, ALL_JOBS),
        SERVER_TEST_WITH(kill_lets_a_job_commit_and_cancels_a_parked_write, ALL_JOBS),
        SERVER_TEST_WITH(shutdown_waits_for_the_job_and_for_those_parked_before_it, ALL_JOBS),
        SERVER_TEST_WITH(shutdown_waits_for_reads_and_drafts, ALL_JOBS),
        SERVER_TEST_WITH(pop_that_was_parked_still_times_out, ALL_JOBS),
        SERVER_TEST_WITH(mixed_pipeline_is_answered_in_order, ALL_JOBS),
        SERVER_TEST(job_commits_after_its_client_hangs_up),
        SERVER_TEST(parked_writes_of_a_client_that_hangs_up_are_not_lost),
        SERVER_TEST(other_clients_are_answered_during_a_job),
        SERVER_TEST(sigterm_lets_the_job_finish_and_ends_the_server_cleanly),
        SERVER_TEST_WITH(parked_writer_gets_on_with_its_pipeline_before_the_next_job, ALL_JOBS),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
