/* The listening sockets: one for each address in `bind`. */
#pragma once

#include "directive.h"

#include <uv.h>

typedef struct {
    uv_tcp_t *sockets[BIND_ADDRESSES_MAX];
    size_t count;
} Listeners;

/* Listens where the config says, in place of any earlier sockets; on port 0, nowhere. On failure
 * it logs the reason and listens nowhere. */
bool listeners_open(struct Server *server);
void listeners_close(struct Server *server);

size_t listeners_count_addresses(const Config *config);
