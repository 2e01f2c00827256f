#include "wire.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void wire_fail(Wire *wire, const char *format, ...) {
    char text[sizeof(Line) + 128];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (wire_is_sound(wire)) {
        buffer_printf(&wire->fault, "%s", text);
    }
}

/* Returns 0 or an errno value. */
static int await(const Wire *wire, short events) {
    struct pollfd polled[] = {{wire->alarm, POLLIN, 0}, {wire->socket, events, 0}};
    int ready;
    while ((ready = poll(polled, COUNT_OF(polled), wire->timeout_ms)) < 0 && errno == EINTR) {
    }
    return ready < 0 ? errno : ready == 0 ? ETIMEDOUT : polled[0].revents ? ECANCELED : 0;
}

static int try_address(Wire *wire, const struct addrinfo *address) {
    wire->socket = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (wire->socket < 0) {
        return errno;
    }
    int error = connect(wire->socket, address->ai_addr, address->ai_addrlen) == 0 ? 0 : errno;
    if (error == EINPROGRESS && (error = await(wire, POLLOUT)) == 0) {
        getsockopt(wire->socket, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    }
    if (error) {
        close(wire->socket);
        wire->socket = -1;
    }
    return error;
}

void wire_connect(Wire *wire, const PrimaryAddress *address) {
    char port[sizeof "4294967295"];
    (void)snprintf(port, sizeof port, "%u", address->port);
    struct addrinfo *found;
    int status =
        getaddrinfo(address->host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (status != 0) {
        wire_fail(wire, "cannot resolve its name: %s", gai_strerror(status));
        return;
    }
    int error = EADDRNOTAVAIL;
    for (const struct addrinfo *at = found; at && error && error != ECANCELED; at = at->ai_next) {
        error = try_address(wire, at);
    }
    freeaddrinfo(found);
    if (error) {
        wire_fail(wire, "cannot connect: %s", strerror(error));
    }
}

static bool is_ready(Wire *wire, short events) {
    int error = wire_is_sound(wire) ? await(wire, events) : 0;
    if (error) {
        wire_fail(wire, "%s", error == ETIMEDOUT ? "it has passed repl-timeout" : strerror(error));
    }
    return wire_is_sound(wire);
}

/* What a call of send or recv has moved. */
static size_t moved(Wire *wire, ssize_t result) {
    if (result == 0) {
        wire_fail(wire, "it has closed the connection");
    } else if (result < 0 && errno != EAGAIN && errno != EINTR) {
        wire_fail(wire, "%s", strerror(errno));
    }
    return result > 0 ? (size_t)result : 0;
}

void wire_send(Wire *wire, const Slice *argv, size_t argc) {
    Reply request = reply_make(2);
    reply_bulks(&request, argv, argc);
    for (Slice part; reply_peek(&request, &part, 1, SIZE_MAX) > 0 && is_ready(wire, POLLOUT);) {
        reply_consume(&request, moved(wire, send(wire->socket, part.data, part.length, 0)));
    }
    reply_release(&request);
}

size_t wire_read(Wire *wire, char *space, size_t size) {
    size_t got = 0;
    while (got == 0 && is_ready(wire, POLLIN)) {
        got = moved(wire, recv(wire->socket, space, size, 0));
    }
    wire->received += got;
    return got;
}

Line wire_read_line(Wire *wire) {
    Line line = {0};
    size_t length = 0;
    for (char byte; wire_read(wire, &byte, 1) > 0;) {
        if (byte == '\n' && length > 0) {
            return line;
        }
        if (length == sizeof line.text - 1 || byte == '\0') {
            wire_fail(wire, "it does not speak Redis's protocol");
        } else if (byte != '\n' && byte != '\r') {
            line.text[length++] = byte;
        }
    }
    return (Line){0};
}
