/* The reasons why a request is turned down before it reaches its handler. */
#pragma once

#include "venn/commands/call.h"

#define ERROR_DATABASE_FULL                                                                        \
    "OOM command not allowed when the database holds its limit of 14 GiB of key names"

#define ERROR_STALE                                                                                \
    "MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'."

/* Replies with an error unless the request may run, or be queued. */
bool request_refuse(Engine *engine, Client *client, const HeldCommand *request);

/* Evicts a little if the data is over maxmemory. While it still is, returns false for a command
 * that may add to it: with the client parked if room is coming, and otherwise after the error. */
bool call_finds_room(Call *call);
