/* INCREX: a counter with bounds and a deadline. It replies with the counter and with what was
 * really added. A sum out of bounds changes nothing, or with SATURATE stops at the bound. */
#include "commands/common/expiry.h"
#include "commands/common/recording.h"
#include "steps.h"

#include <float.h>
#include <math.h>

typedef struct {
    int64_t by;
    int64_t lower;
    int64_t upper;
} IntegerStep;

typedef struct {
    long double by;
    long double lower;
    long double upper;
} FloatStep;

typedef enum { BY_ONE, BY_INTEGER, BY_FLOAT } StepKind;

typedef struct {
    StepKind kind;
    IntegerStep integer;
    FloatStep real;
    /* NULL when not given. They are parsed last, once the kind is known. */
    const Slice *lower;
    const Slice *upper;
    bool saturate;
    Expiry expiry;
    bool first_deadline_only;
    int64_t deadline;
} Increx;

/* These two leave `*out` as it is when `text` is NULL. */
static void parse_integer(Args *args, const Slice *text, int64_t *out, const char *error) {
    if (text && !number_parse_integer(*text, out)) {
        args_fail(args, error);
    }
}

static void parse_float(Args *args, const Slice *text, long double *out, const char *error) {
    if (text && !number_parse_long_double(*text, out)) {
        args_fail(args, error);
    }
}

static bool take_increment(Args *args, Increx *increx) {
    if (args_take_option(args, "byint", 1)) {
        increx->kind = BY_INTEGER;
        parse_integer(args, args_span(args, 1), &increx->integer.by,
                      "ERR Increment is not an integer or out of range");
    } else if (args_take_option(args, "byfloat", 1)) {
        increx->kind = BY_FLOAT;
        parse_float(args, args_span(args, 1), &increx->real.by,
                    "ERR Increment is not a valid float");
        if (isinf(increx->real.by)) {
            args_fail(args, "ERR BYFLOAT increment cannot be Infinity");
        }
    }
    return increx->kind != BY_ONE;
}

/* No option may come twice. */
static bool take_option(Args *args, Increx *increx) {
    if (!increx->lower && args_take_option(args, "lbound", 1)) {
        increx->lower = args_span(args, 1);
    } else if (!increx->upper && args_take_option(args, "ubound", 1)) {
        increx->upper = args_span(args, 1);
    } else if (!increx->saturate && args_take(args, "saturate")) {
        increx->saturate = true;
    } else if (!increx->first_deadline_only && args_take(args, "enx")) {
        increx->first_deadline_only = true;
    } else {
        return (increx->kind == BY_ONE && take_increment(args, increx)) ||
               (increx->expiry.kind == EXPIRY_NONE &&
                args_take_expiry(args, &increx->expiry, EXPIRY_PERSIST));
    }
    return true;
}

static void parse_bounds(Args *args, Increx *increx) {
    IntegerStep *integer = &increx->integer;
    FloatStep *real = &increx->real;
    if (increx->kind == BY_FLOAT) {
        parse_float(args, increx->lower, &real->lower, "ERR LBOUND is not a valid float");
        parse_float(args, increx->upper, &real->upper, "ERR UBOUND is not a valid float");
    } else {
        parse_integer(args, increx->lower, &integer->lower,
                      "ERR LBOUND is not an integer or out of range");
        parse_integer(args, increx->upper, &integer->upper,
                      "ERR UBOUND is not an integer or out of range");
    }
    if (real->lower > real->upper || integer->lower > integer->upper) {
        args_fail(args, "ERR LBOUND can't be greater than UBOUND");
    }
}

static Increx read_options(Args *args) {
    Increx increx = {.integer = {1, INT64_MIN, INT64_MAX}, .real = {0, -LDBL_MAX, LDBL_MAX}};
    while (args_more(args) && take_option(args, &increx)) {
        if (increx.first_deadline_only && increx.expiry.kind == EXPIRY_PERSIST) {
            args_fail(args, ERROR_SYNTAX);
        }
    }
    args_end(args);
    parse_bounds(args, &increx);
    if (increx.first_deadline_only && increx.expiry.kind == EXPIRY_NONE) {
        args_fail(args, "ERR ENX flag requires an expiration");
    }
    return increx;
}

static void store(Call *call, Slice key, const Entry *entry, Value counter, const Increx *increx) {
    bool keeps_deadline = increx->expiry.kind == EXPIRY_NONE ||
                          (increx->first_deadline_only && entry && entry->has_deadline);
    if (keeps_deadline) {
        call_update(call, key, entry, counter);
    } else if (deadline_has_passed(call, increx->deadline)) {
        value_free(&counter);
        expiry_skip_write(call, key);
    } else {
        expiry_apply(call->db, key, call_update(call, key, entry, counter), increx->deadline);
    }
}

/* Gives the sum, or else the bound that it passes and false. */
static bool integer_step(IntegerStep step, int64_t from, int64_t *to) {
    int64_t sum;
    if (__builtin_add_overflow(from, step.by, &sum)) {
        *to = step.by > 0 ? step.upper : step.lower;
        return false;
    }
    *to = sum > step.upper ? step.upper : sum < step.lower ? step.lower : sum;
    return *to == sum;
}

static bool float_step(FloatStep step, long double from, long double *to) {
    long double sum = from + step.by;
    *to = sum > step.upper ? step.upper : sum < step.lower ? step.lower : sum;
    return *to == sum && isfinite(sum);
}

static void add_integer(Call *call, Slice key, const Entry *entry, const Increx *increx) {
    int64_t from;
    int64_t to;
    int64_t added = 0;
    if (!call_counter_integer(call, entry, &from)) {
        return;
    }
    if (!integer_step(increx->integer, from, &to) && !increx->saturate) {
        to = from;
    } else if (__builtin_sub_overflow(to, from, &added)) {
        reply_error(call->reply, "ERR applied increment would overflow");
        return;
    } else {
        store(call, key, entry, string_make_integer(to), increx);
    }
    reply_array(call->reply, 2);
    reply_integer(call->reply, to);
    reply_integer(call->reply, added);
}

static void add_float(Call *call, Slice key, const Entry *entry, const Increx *increx) {
    long double from;
    long double to;
    if (!call_counter_float(call, entry, &from)) {
        return;
    }
    if (isinf(from)) {
        reply_error(call->reply, "ERR value cannot be Infinity");
        return;
    }
    if (!float_step(increx->real, from, &to) && !increx->saturate) {
        to = from;
    } else if (isinf(to - from)) {
        reply_error(call->reply, "ERR applied increment would be Infinity");
        return;
    } else {
        store(call, key, entry, string_of_float(to, key), increx);
    }
    reply_array(call->reply, 2);
    reply_long_double(call->reply, to);
    reply_long_double(call->reply, to - from);
}

static void increx(Call *call) {
    Slice key = args_next(&call->args);
    Increx options = read_options(&call->args);
    const Entry *entry;
    if (call_refuse_bad_args(call) || !expiry_resolve(call, options.expiry, &options.deadline) ||
        !call_find_typed(call, key, TYPE_STRING, &entry)) {
        return;
    }
    call_set_event(call, options.kind == BY_FLOAT ? "incrbyfloat" : "incrby");
    (options.kind == BY_FLOAT ? add_float : add_integer)(call, key, entry, &options);
}

// clang-format off
static const Command commands[] = {
    {"increx", increx, -2, CMD_WRITE | CMD_DENYOOM | CMD_FAST,
     {KEY_AT(1, KEY_RW | KEY_ACCESS | KEY_UPDATE)},
     .effect = effect_as_strings,
     .syntax = "key [BYFLOAT float|BYINT integer] [SATURATE] [LBOUND lowerbound] "
               "[UBOUND upperbound] [" EXPIRY_SYNTAX "|PERSIST] [ENX]",
     .summary = "Adds to a counter within bounds, and sets or removes its deadline.",
     .since = "8.8.0"},
};
// clang-format on

const CommandFamily string_increx_commands = {"string", commands, COUNT_OF(commands)};
