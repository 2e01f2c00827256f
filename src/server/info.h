/* INFO's sections. Each appends its `field:value` lines, under Redis's names and in Redis's order,
 * with Venn's own last. A field that Venn cannot give a true value is left out. */
#pragma once

#include "server.h"

void info_server(Server *server, Buffer *out);
void info_memory(Server *server, Buffer *out);
void info_cpu(Server *server, Buffer *out);

void info_persistence(Server *server, Buffer *out);

void info_replication(Server *server, Buffer *out);
/* Whether a snapshot is coming in from a primary. */
bool info_is_syncing(const Server *server);

void info_clients(Server *server, Buffer *out);
void info_stats(Server *server, Buffer *out);
void info_commandstats(Server *server, Buffer *out);
void info_errorstats(Server *server, Buffer *out);
void info_keyspace(Server *server, Buffer *out);

void info_count(Buffer *out, const char *field, uint64_t value);
void info_signed(Buffer *out, const char *field, int64_t value);
/* With two decimals. */
void info_real(Buffer *out, const char *field, double value);
/* Control bytes become `_`, so that no value can forge a line. */
void info_text(Buffer *out, const char *field, const char *value);
/* Appends part of a line, with `_` for control bytes and for those in `separators`. */
void info_append_inert(Buffer *out, Slice text, const char *separators);
