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

ExpiryKind args_take_expiry_word(Args *args, ExpiryKind timeless) {
    for (ExpiryKind kind = EXPIRY_EX; kind <= EXPIRY_PXAT; kind++) {
        if (args_take(args, forms[kind].word)) {
            return kind;
        }
    }
    return args_take(args, forms[timeless].word) ? timeless : EXPIRY_NONE;
}

bool args_take_expiry(Args *args, Expiry *expiry, ExpiryKind timeless) {
    Expiry taken = {.kind = args_take_expiry_word(args, timeless)};
    if (taken.kind == EXPIRY_NONE) {
        return false;
    }
    if (expiry_has_time(taken.kind) && args_left(args) == 0) {
        args->next--; /* without its time, it is a word like any other */
        return false;
    }
    if (expiry_has_time(taken.kind)) {
        taken.time = args_next(args);
    }
    if (expiry->kind != EXPIRY_NONE && expiry->kind != taken.kind) {
        args_fail(args, ERROR_SYNTAX);
    }
    *expiry = taken;
    return true;
}

bool args_take_expiry_condition(Args *args, ExpiryCondition *condition) {
    return args_take_flag(args, "nx", &condition->if_none) ||
           args_take_flag(args, "xx", &condition->if_any) ||
           args_take_flag(args, "gt", &condition->if_later) ||
           args_take_flag(args, "lt", &condition->if_sooner);
}

bool expiry_condition_allows(ExpiryCondition condition, int64_t current, int64_t proposed) {
    if (current == NO_DEADLINE) {
        return !condition.if_any && !condition.if_later;
    }
    return !condition.if_none && (!condition.if_later || proposed > current) &&
           (!condition.if_sooner || proposed < current);
}

static bool resolve(Call *call, Expiry expiry, int64_t min_time, int64_t max_deadline,
                    int64_t *deadline) {
    int64_t time = 0;
    if (!number_parse_integer(expiry.time, &time)) {
        reply_error(call->reply, ERROR_NOT_INTEGER);
        return false;
    }
    int64_t origin = forms[expiry.kind].from_now ? call->now : 0;
    if (time < min_time || __builtin_mul_overflow(time, forms[expiry.kind].unit_ms, &time) ||
        __builtin_add_overflow(origin, time, deadline) || *deadline > max_deadline) {
        reply_errorf(call->reply, "ERR invalid expire time in '%s' command",
                     call->command->row->name);
        return false;
    }
    return true;
}

bool expiry_resolve(Call *call, Expiry expiry, int64_t *deadline) {
    *deadline = NO_DEADLINE;
    return !expiry_has_time(expiry.kind) || resolve(call, expiry, 1, INT64_MAX, deadline);
}

bool expiry_resolve_signed(Call *call, Expiry expiry, int64_t *deadline) {
    return resolve(call, expiry, INT64_MIN, INT64_MAX, deadline);
}

bool expiry_resolve_for_member(Call *call, Expiry expiry, int64_t *deadline) {
    int64_t time = 0;
    if (number_parse_integer(expiry.time, &time) && time < 0) {
        reply_error(call->reply, "ERR invalid expire time, must be >= 0");
        return false;
    }
    /* Valkey has no such limit. */
    int64_t max = engine_is_repeating(call->engine) ? INT64_MAX : MEMBER_DEADLINE_MAX;
    if (!resolve(call, expiry, 0, max, deadline)) {
        return false;
    }
    *deadline = *deadline < MEMBER_DEADLINE_MAX ? *deadline : MEMBER_DEADLINE_MAX;
    return true;
}

void expiry_skip_write(Call *call, Slice key) {
    db_delete(call->db, key, call->now);
    keyspace_stats(call->engine->keyspace)->expired++;
}

void expiry_apply(Db *db, Slice key, const Entry *entry, int64_t deadline) {
    if (deadline != NO_DEADLINE || entry->has_deadline) {
        db_set_deadline(db, key, entry, deadline);
    }
}
