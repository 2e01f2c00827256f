#include "expiry.h"

#include "venn/base/number.h"

static const struct {
    const char *word;
    int64_t unit_ms; /* 0 without a time */
    bool from_now;
} forms[] = {
    [EXPIRY_KEEPTTL] = {"keepttl", 0, false}, [EXPIRY_PERSIST] = {"persist", 0, false},
    [EXPIRY_EX] = {"ex", 1000, true},         [EXPIRY_PX] = {"px", 1, true},
    [EXPIRY_EXAT] = {"exat", 1000, false},    [EXPIRY_PXAT] = {"pxat", 1, false},
};

static Expiry take_option(Args *args, ExpiryKind timeless) {
    for (ExpiryKind kind = EXPIRY_EX; kind <= EXPIRY_PXAT; kind++) {
        if (args_take_option(args, forms[kind].word, 1)) {
            return (Expiry){kind, args_next(args)};
        }
    }
    return (Expiry){.kind = args_take(args, forms[timeless].word) ? timeless : EXPIRY_NONE};
}

bool args_take_expiry(Args *args, Expiry *expiry, ExpiryKind timeless) {
    Expiry taken = take_option(args, timeless);
    if (taken.kind == EXPIRY_NONE) {
        return false;
    }
    if (expiry->kind != EXPIRY_NONE && expiry->kind != taken.kind) {
        args_fail(args, ERROR_SYNTAX);
    }
    *expiry = taken;
    return true;
}

static bool resolve(Call *call, Expiry expiry, int64_t min_time, int64_t *deadline) {
    int64_t time = 0;
    if (!number_parse_integer(expiry.time, &time)) {
        reply_error(call->reply, ERROR_NOT_INTEGER);
        return false;
    }
    int64_t origin = forms[expiry.kind].from_now ? call->now : 0;
    if (time < min_time || __builtin_mul_overflow(time, forms[expiry.kind].unit_ms, &time) ||
        __builtin_add_overflow(origin, time, deadline)) {
        reply_errorf(call->reply, "ERR invalid expire time in '%s' command",
                     call->command->row->name);
        return false;
    }
    return true;
}

bool expiry_resolve(Call *call, Expiry expiry, int64_t *deadline) {
    *deadline = NO_DEADLINE;
    return forms[expiry.kind].unit_ms == 0 || resolve(call, expiry, 1, deadline);
}

bool expiry_resolve_signed(Call *call, Expiry expiry, int64_t *deadline) {
    return resolve(call, expiry, INT64_MIN, deadline);
}

void expiry_skip_write(Call *call, Slice key) {
    db_delete(call->db, key, call->now);
    keyspace_stats(call->engine->keyspace)->expired++;
}

void expiry_apply(Db *db, Slice key, Entry *entry, int64_t deadline) {
    if (deadline != NO_DEADLINE || entry->deadline != NO_DEADLINE) {
        db_set_deadline(db, key, entry, deadline);
    }
}
