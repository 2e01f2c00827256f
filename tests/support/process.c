#include "support/process.h"

#include "support/patience.h"
#include "support/test.h"
#include "support/words.h"
#include "venn/base/mem.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STILL_RUNNING = -1, KILLED_BY_SIGNAL = 128, CANNOT_RUN = 127 };

static const char *variable_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value ? value : fallback;
}

/* A socket that is bound but not listening lets the server share its port, while the kernel
 * offers that port to no test running beside this one. */
static void reserve_port(TestServer *server) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), 0);
    assert_int_equal(bind(holder, (struct sockaddr *)&address, size), 0);
    assert_int_equal(getsockname(holder, (struct sockaddr *)&address, &size), 0);
    server->port_holder = holder;
    server->port = ntohs(address.sin_port);
}

static void make_folder(TestServer *server) {
    assert_true(asprintf(&server->folder, "%s/venn-XXXXXX", variable_or("TMPDIR", "/tmp")) > 0);
    assert_non_null(mkdtemp(server->folder));
}

static int open_log(const TestServer *server, int mode) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/server.log", server->folder);
    return open(path, mode | O_CLOEXEC, 0600);
}

static void print_log(const TestServer *server) {
    int log = open_log(server, O_RDONLY);
    char text[512];
    for (ssize_t length; (length = read(log, text, sizeof text)) > 0;) {
        print_error("%.*s", (int)length, text);
    }
    close(log);
}

static Words command_line(const TestServer *server, const char *binary, const char *flags) {
    Buffer line = {0};
    buffer_printf(&line, "\"%s\" --bind 127.0.0.1 --port %d --dir \"%s\" --save \"\" %s %s", binary,
                  server->port, server->folder, variable_or("VENN_SERVER_FLAGS", ""), flags);
    Words words = words_split(line.data);
    buffer_release(&line);
    return words;
}

/* Standard error stays the test's own, since sanitizers report there. */
static void spawn(TestServer *server, Words command) {
    int log = open_log(server, O_WRONLY | O_CREAT);
    pid_t parent = getpid();
    server->pid = fork();
    if (server->pid == 0) {
        /* The test ignores SIGPIPE, and the server must not get that for free. */
        (void)signal(SIGPIPE, SIG_DFL);
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
            dup2(log, STDOUT_FILENO) >= 0) {
            execv(command.data[0], (char *const *)command.data);
        }
        _exit(CANNOT_RUN);
    }
    close(log);
    assert_true(server->pid > 0);
}

/* The exit status as a shell gives it, or STILL_RUNNING. */
static int reap(TestServer *server, int options) {
    int status = 0;
    if (waitpid(server->pid, &status, options) != server->pid) {
        return STILL_RUNNING;
    }
    server->pid = 0;
    return WIFEXITED(status) ? WEXITSTATUS(status) : KILLED_BY_SIGNAL + WTERMSIG(status);
}

static int await_status(TestServer *server) {
    for (Patience patience = patience_start(); patience_wait(patience);) {
        int status = reap(server, WNOHANG);
        if (status != STILL_RUNNING) {
            return status;
        }
    }
    kill(server->pid, SIGKILL);
    return reap(server, 0);
}

static int terminate(TestServer *server) {
    if (!server->pid) {
        return 0;
    }
    kill(server->pid, SIGTERM);
    return await_status(server);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place) {
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void release(TestServer *server) {
    while (!list_is_empty(&server->clients)) {
        test_disconnect(CONTAINER_OF(server->clients.next, TestClient, link));
    }
    close(server->port_holder);
    nftw(server->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(server->folder);
    mem_free(server);
}

/* The probe waits to be closed, so that the test finds no client but its own. */
static bool await_answer(TestServer *server) {
    for (Patience patience = patience_start(); patience_wait(patience);) {
        TestClient *probe = test_try_connect(server->port);
        if (probe) {
            send_bytes(probe, SLICE("*1\r\n$4\r\nQUIT\r\n"));
            expect_bytes(probe, SLICE("+OK\r\n"));
            expect_closed(probe);
            test_disconnect(probe);
            return true;
        }
        if (reap(server, WNOHANG) != STILL_RUNNING) {
            break;
        }
    }
    return false;
}

TestServer *test_server_start(const char *flags) {
    const char *binary = variable_or("VENN_SERVER", "");
    if (access(binary, X_OK) != 0) {
        fail_msg("VENN_SERVER must name the server binary, and is \"%s\"", binary);
    }
    (void)signal(SIGPIPE, SIG_IGN);
    TestServer *server = mem_zalloc(sizeof *server);
    list_init(&server->clients);
    reserve_port(server);
    make_folder(server);
    Words command = command_line(server, binary, flags);
    spawn(server, command);
    words_release(&command);
    if (await_answer(server)) {
        return server;
    }
    terminate(server);
    print_log(server);
    release(server);
    fail_msg("the server did not start with the flags \"%s\"", flags);
    return NULL;
}

void test_server_stop(TestServer *server) {
    int status = terminate(server);
    if (status != 0) {
        print_log(server);
    }
    release(server);
    if (status != 0) {
        fail_msg("the server ended with status %d", status);
    }
}

void test_server_await_exit(TestServer *server) {
    assert_int_not_equal(server->pid, 0);
    assert_int_equal(await_status(server), 0);
}

TestClient *test_connect(TestServer *server) {
    TestClient *client = test_try_connect(server->port);
    if (client) {
        list_append(&server->clients, &client->link);
    } else {
        fail_msg("the server refused a connection");
    }
    return client;
}

int test_server_setup(void **state) {
    *state = test_server_start(*state);
    return 0;
}

int test_server_teardown(void **state) {
    test_server_stop(*state);
    return 0;
}
