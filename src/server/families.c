/* Every command family of this layer. A new one is a line in each of the two lists. */
#include "server.h"

extern const CommandFamily admin_commands;
extern const CommandFamily config_commands;
extern const CommandFamily debug_commands;
extern const CommandFamily info_commands;
extern const CommandFamily memory_commands;
extern const CommandFamily client_commands;
extern const CommandFamily monitor_commands;
extern const CommandFamily slowlog_commands;
extern const CommandFamily latency_commands;
extern const CommandFamily storage_commands;
extern const CommandFamily replication_commands;
extern const CommandFamily wait_commands;

// clang-format off
static const CommandFamily *const families[] = {
    &admin_commands,
    &config_commands,
    &debug_commands,
    &info_commands,
    &memory_commands,
    &client_commands,
    &monitor_commands,
    &slowlog_commands,
    &latency_commands,
    &storage_commands,
    &replication_commands,
    &wait_commands,
};
// clang-format on

void server_register_commands(Server *server) {
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        command_table_add(server->engine.commands, families[i], server);
    }
    scripting_register_commands(server->scripting, server->engine.commands);
}
