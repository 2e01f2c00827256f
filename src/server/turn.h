/* What connection.c, which opens and closes connections, and turn.c, which serves them, share. */
#pragma once

#include "connection.h"

/* Has the connection looked at after this turn's reads, or else after the next turn's. */
void turn_schedule(Connection *connection);
/* Sends what the socket will take at once, up to one turn's share. */
void turn_send(Connection *connection);
/* A whole turn for one connection, from within another's command, whose input and batch it leaves
 * alone. */
void turn_serve_aside(Connection *connection, bool is_readable);
void turn_start(Server *server);
/* Keeps the loop from sleeping before its next turn. */
void turn_hurry(Server *server);
