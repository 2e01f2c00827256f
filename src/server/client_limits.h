/* Closes the clients whose buffers pass a limit. */
#pragma once

#include "connection.h"

extern const DirectiveFormat output_limits_format;
extern const DirectiveFormat portion_format;

/* Tells the engine how long a reply can be without getting its client closed. */
void client_limits_follow(Server *server);

/* Both return whether they have closed the connection. */
bool client_limit_input(Connection *connection);
bool client_limit_output(Connection *connection);

/* For limits that time alone can break. */
void client_limits_tick(Server *server);
/* Closes the biggest clients until all together are within maxmemory-clients. */
void client_limits_evict(Server *server);

/* False once it is past its hard limit. It cannot be closed within the command that publishes. */
bool client_limit_takes_more(Connection *connection);
