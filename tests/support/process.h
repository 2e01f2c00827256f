/* Runs the server binary named by the environment variable VENN_SERVER as a child process. Any
 * fault fails the running test. A server never outlives the thread that started it. */
#pragma once

#include "support/wire.h"

#include <sys/types.h>

typedef struct {
    pid_t pid; /* 0 once it has ended */
    int port;
    char *folder; /* its --dir, which also holds its output as server.log */
    int port_holder;
    Link clients;
} TestServer;

/* Starts a server on a free loopback port in an empty folder, with snapshots off, and waits until
 * it answers. It gets the words of VENN_SERVER_FLAGS and then those of `flags`. */
TestServer *test_server_start(const char *flags);

/* Sends SIGTERM, frees the server with its clients and its folder, and requires exit status 0. */
void test_server_stop(TestServer *server);

/* Requires that the server ends by itself, with status 0. It must still be stopped. */
void test_server_await_exit(TestServer *server);

/* The client lasts until test_disconnect, or until the server is stopped. */
TestClient *test_connect(TestServer *server);

/* cmocka fixtures: the state is the flags before set-up, and the server after it. */
int test_server_setup(void **state);
int test_server_teardown(void **state);
