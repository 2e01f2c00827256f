/* A point command spends most of its time waiting for memory: the key's bucket, its entry, the
 * value, the member's bucket, its record. Taking a pipelined batch through each of those steps
 * together lets the waits overlap. */
#include "dispatch.h"

void dispatch_prefetch(const Client *client, const HeldCommand *requests, size_t count) {
    Slice keys[REQUEST_BATCH_MAX];
    ValueLookup lookups[REQUEST_BATCH_MAX];
    size_t found = 0;
    for (const HeldCommand *request = requests; request < requests + count; request++) {
        const Command *row = request->command ? request->command->row : NULL;
        if (!row || row->keys[0].index == 0) {
            continue;
        }
        size_t key = (size_t)row->keys[0].index + row->keys[0].counted;
        size_t member = (size_t)row->member_index + (row->member_index < 0 ? request->argc : 0);
        if (key < request->argc) {
            bool has_member = member > 0 && member < request->argc;
            lookups[found].member = has_member ? request->argv[member] : (Slice){0};
            keys[found++] = request->argv[key];
        }
    }
    db_prefetch(client->db, keys, found, lookups);
    for (int stage = 0; stage < VALUE_PREFETCH_STAGES; stage++) {
        for (size_t i = 0; i < found; i++) {
            value_prefetch(&lookups[i], stage);
        }
    }
}
