/* The listening sockets: one for each address in `bind`, and `unixsocket`. */
#pragma once

#include "directive.h"

#include <uv.h>

typedef struct {
    uv_tcp_t *sockets[BIND_ADDRESSES_MAX];
    size_t count;
    uv_pipe_t *unix_socket; /* may be NULL */
} Listeners;

extern const DirectiveFormat permissions_format;

/* Listens on TCP where the config says, in place of any earlier sockets; on port 0, nowhere. On
 * failure it logs the reason and listens nowhere. */
bool listeners_open(struct Server *server);
/* Once, at start. Logs the reason for a failure. */
bool listeners_open_unix(struct Server *server);
void listeners_close(struct Server *server);

size_t listeners_count_addresses(const Config *config);
