/* Venn's own facts in a stream of effects that Redis and Valkey read too. Both pass over
 * `PING <payload>`, in a log and from a primary, inside a transaction as well. So a command records
 * the plain change first, and then a *carrier*: a PING whose payload is "VENN" and one command in
 * RESP. A carrier holds facts about the data and never the data, so whoever passes over it still
 * has every key and member.
 *
 * - Only the reader of a log or of a primary opens one. No client can put one there, since PING is
 *   no write, and so is never recorded, from a transaction or a script either.
 * - Only a row with CMD_CARRIED can be carried. Any other command is taken for one of a newer Venn,
 *   and is passed over with a warning, as the peers would pass over it. So a new fact gets a new
 *   name, and never a new option.
 * - A PING without the mark is just a PING. */
#pragma once

#include "venn/client/client.h"
#include "venn/engine/table.h"
#include "venn/keyspace/effects.h"
#include "venn/resp/request.h"

/* Adds a carrier to `effect`, with the one command that `carried` holds, and leaves that empty.
 * A worker may call it.
 *
 *     Effect carried = {0};
 *     reply_bulk(effect_begin(&carried, 3, "VENN.FACT", key), fact);
 *     carrier_add(call->effect, &carried); */
void carrier_add(Effect *effect, Effect *carried);
/* Carries a command that changes no data, and that the log has no use for. */
void carrier_tell_replicas(Keyspace *keyspace, const Slice *argv, size_t argc);

/* All zeros is a fresh one. */
typedef struct {
    RequestBatch batch;
    HeldCommand opened;
    bool has_warned;
} CarrierReader;

/* What a request from a log or a primary stands for: the command that it carries, or else itself.
 * That is valid until the next call, and no longer than the request. A damaged carrier comes back
 * without a command. */
const HeldCommand *carrier_open(CarrierReader *reader, const CommandTable *table,
                                const HeldCommand *request);
bool carrier_is_marked(const HeldCommand *request);
void carrier_reader_release(CarrierReader *reader);
