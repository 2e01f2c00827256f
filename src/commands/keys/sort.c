/* SORT and SORT_RO. Without a pattern that names other keys, a big one is a job. */
#include "commands/common/recording.h"
#include "commands/common/zset_bounds.h"
#include "venn/base/mem.h"
#include "venn/base/slot.h"
#include "venn/engine/job.h"
#include "venn/engine/rights.h"
#include "venn/values/chain.h"
#include "venn/values/hash.h"
#include "venn/values/string.h"

#include <stdlib.h>

/* Text that is kept with a NUL after it, in the sorter's buffer. */
typedef struct {
    size_t offset;
    size_t length;
} Text;

#define NO_TEXT ((Text){SIZE_MAX, 0})

typedef struct {
    Text element;
    Text weight;
    double number;
} Item;

typedef struct {
    MemberSink sink;
    Value source;
    Window window;
    bool as_text;
    bool keeps_order;
    size_t by; /* these two are arguments, or 0 */
    size_t destination;
    size_t *gets;
    size_t get_count;
    Call *call; /* NULL unless other keys are looked up, which happens on the loop */
    Buffer texts;
    Item *items;
    size_t count;
    bool has_bad_number;
    Chain result;
} Sorter;

static Text keep(Sorter *sorter, Slice bytes) {
    Text text = {sorter->texts.length, bytes.length};
    buffer_append(&sorter->texts, bytes);
    buffer_append(&sorter->texts, SLICE("\0"));
    return text;
}

static Slice text_of(const Sorter *sorter, Text text) {
    return (Slice){sorter->texts.data + text.offset, text.length};
}

static void gather(MemberSink *sink, const MemberBatch *batch) {
    Sorter *sorter = (Sorter *)sink;
    for (size_t i = 0; i < batch->count; i++) {
        Text element = keep(sorter, batch->members[i]);
        sorter->items[sorter->count++] = (Item){element, element, 0};
    }
}

/* As in Redis, a pattern is searched only up to a NUL. */
static const char *find_in(Slice pattern, const char *from, const char *wanted) {
    size_t length = strnlen(pattern.data, pattern.length);
    return memmem(from, length - (size_t)(from - pattern.data), wanted, strlen(wanted));
}

/* A pattern is "#", "prefix*suffix" for a string, or "prefix*suffix->field" for a hash. The bytes
 * are valid until the next call. */
static bool look_up(Sorter *sorter, Slice pattern, Text element, StringRoom *room, Slice *found) {
    *found = text_of(sorter, element);
    if (slice_equals(pattern, SLICE("#"))) {
        return true;
    }
    const char *star = find_in(pattern, pattern.data, "*");
    if (!star) {
        return false;
    }
    const char *end = pattern.data + pattern.length;
    const char *arrow = find_in(pattern, star, "->");
    arrow = arrow && arrow + 2 < end && arrow[2] != '\0' ? arrow : NULL;
    Buffer key = {0};
    buffer_append(&key, (Slice){pattern.data, (size_t)(star - pattern.data)});
    buffer_append(&key, *found);
    buffer_append(&key, (Slice){star + 1, (size_t)((arrow ? arrow : end) - star - 1)});
    const Entry *entry = call_find_to_read(sorter->call, buffer_slice(&key));
    buffer_release(&key);
    if (!entry || entry->value.type != (arrow ? TYPE_HASH : TYPE_STRING)) {
        return false;
    }
    if (arrow) {
        return hash_get(&entry->value, (Slice){arrow + 2, (size_t)(end - arrow - 2)}, room, found);
    }
    *found = string_bytes(&entry->value, room);
    return true;
}

static void weigh(Sorter *sorter, Item *item, const Slice *argv) {
    StringRoom room;
    Slice found;
    if (sorter->by) {
        item->weight = look_up(sorter, argv[sorter->by], item->element, &room, &found)
                           ? keep(sorter, found)
                           : NO_TEXT;
    }
    if (!sorter->as_text && item->weight.offset != NO_TEXT.offset) {
        sorter->has_bad_number |=
            !number_parse_double(text_of(sorter, item->weight), &item->number);
    }
}

/* A text that is only returned is compared as in the C locale: up to a NUL. */
static int compare_weights(const Sorter *sorter, const Item *a, const Item *b) {
    if (!sorter->as_text) {
        int order = (a->number > b->number) - (a->number < b->number);
        return order ? order
                     : slice_compare(text_of(sorter, a->element), text_of(sorter, b->element));
    }
    if (a->weight.offset == NO_TEXT.offset || b->weight.offset == NO_TEXT.offset) {
        return (a->weight.offset != NO_TEXT.offset) - (b->weight.offset != NO_TEXT.offset);
    }
    Slice first = text_of(sorter, a->weight);
    Slice second = text_of(sorter, b->weight);
    return sorter->destination ? slice_compare(first, second) : strcmp(first.data, second.data);
}

static int compare_items(const void *left, const void *right, void *context) {
    const Sorter *sorter = context;
    const Item *a = left;
    const Item *b = right;
    int order = sorter->window.direction == ASCENDING ? compare_weights(sorter, a, b)
                                                      : compare_weights(sorter, b, a);
    return order
               ? order
               : (a->element.offset > b->element.offset) - (a->element.offset < b->element.offset);
}

/* Only a window of a source that has an order, and keeps it, is less than all. */
static RankSpan span_to_read(const Sorter *sorter) {
    RankSpan all = {0, value_count(&sorter->source)};
    return sorter->keeps_order && sorter->source.type != TYPE_SET ? span_window(all, sorter->window)
                                                                  : all;
}

/* Returns the span of the items that the window takes. */
static RankSpan arrange(Sorter *sorter, const Slice *argv) {
    bool is_set = sorter->source.type == TYPE_SET;
    Window window = sorter->window;
    RankSpan read = span_to_read(sorter);
    sorter->items = mem_alloc((rank_span_length(read) + 1) * sizeof(Item));
    if (is_set) {
        members_emit(&sorter->source, &sorter->sink);
    } else {
        span_emit(&sorter->source, read, sorter->keeps_order ? window.direction : ASCENDING,
                  &sorter->sink);
    }
    if (sorter->keeps_order && !is_set) {
        return (RankSpan){0, sorter->count};
    }
    for (size_t i = 0; !sorter->keeps_order && i < sorter->count; i++) {
        weigh(sorter, &sorter->items[i], argv);
    }
    if (!sorter->keeps_order && !sorter->has_bad_number) {
        qsort_r(sorter->items, sorter->count, sizeof(Item), compare_items, sorter);
    }
    window.direction = ASCENDING;
    return span_window(read, window);
}

/* `found` may be NULL. */
static void put_out(Sorter *sorter, const Workbench *bench, const Slice *found) {
    if (sorter->destination) {
        Slice element = found && found->length <= CHAIN_ELEMENT_MAX ? *found : SLICE("");
        chain_expect(&sorter->result, &element, 1, bench->limits);
        chain_insert(&sorter->result, value_count(&sorter->result), element);
    } else if (found) {
        reply_bulk(bench->reply, *found);
    } else {
        reply_null(bench->reply);
    }
}

/* The order of ties is each server's own, so the log gets the result. */
static void record_result(const Sorter *sorter, const Workbench *bench) {
    Slice key = bench->argv[sorter->destination];
    effect_begin(bench->effect, 2, "DEL", key);
    MemberRecorder recorder = member_recorder(bench->effect, "RPUSH", key, false, NULL);
    span_emit(&sorter->result, (RankSpan){0, value_count(&sorter->result)}, ASCENDING,
              &recorder.sink);
}

static void write_items(Sorter *sorter, const Workbench *bench, RankSpan span) {
    size_t each = sorter->get_count > 0 ? sorter->get_count : 1;
    if (sorter->destination) {
        sorter->result = chain_new();
    } else {
        reply_array(bench->reply, each * rank_span_length(span));
    }
    for (size_t i = span.start; i < span.end; i++) {
        for (size_t k = 0; k < each; k++) {
            Slice pattern = sorter->get_count > 0 ? bench->argv[sorter->gets[k]] : SLICE("#");
            StringRoom room;
            Slice found;
            put_out(sorter, bench,
                    look_up(sorter, pattern, sorter->items[i].element, &room, &found) ? &found
                                                                                      : NULL);
        }
    }
    if (sorter->destination && bench->effect) {
        record_result(sorter, bench);
    }
}

static void compute(void *state, const Workbench *bench) {
    Sorter *sorter = state;
    RankSpan span = arrange(sorter, bench->argv);
    if (!sorter->has_bad_number) {
        write_items(sorter, bench, span);
    }
    mem_free(sorter->items);
    buffer_release(&sorter->texts);
}

static void commit(void *state, Call *call) {
    const Sorter *sorter = state;
    if (sorter->has_bad_number) {
        reply_error(call->reply, "ERR One or more scores can't be converted into double");
    } else if (sorter->destination) {
        call->author.cause = (KeyEvent){EVENTS_LIST, "sortstore"};
        call->members_changed = value_count(&sorter->result);
        call_store(call, call->args.argv[sorter->destination], sorter->result);
    }
}

static void release(void *state) {
    mem_free(((Sorter *)state)->gets);
}

static bool names_keys(Slice pattern) {
    return find_in(pattern, pattern.data, "*") != NULL;
}

/* Only a hash tag before the star keeps the keys that a pattern makes in one slot. */
static bool may_leave_slot(const Call *call, Slice pattern) {
    if (!call->engine->settings->is_cluster || engine_is_repeating(call->engine) ||
        slice_equals(pattern, SLICE("#"))) {
        return false;
    }
    const char *star = find_in(pattern, pattern.data, "*");
    Slice fixed = {pattern.data, star ? (size_t)(star - pattern.data) : pattern.length};
    return (star && key_hash_tag(fixed).length == 0) ||
           key_slot(fixed) != key_slot(call->args.argv[1]);
}

#define LEAVES_SLOT(option)                                                                        \
    "ERR " option " option of SORT denied in Cluster mode when keys formed by the pattern may be " \
    "in different slots."

static void read_by(Call *call, Sorter *sorter) {
    Args *args = &call->args;
    sorter->by = args->next;
    bool has_star = names_keys(args_next(args));
    if (has_star && may_leave_slot(call, args->argv[sorter->by])) {
        args_fail(args, LEAVES_SLOT("BY"));
    }
    if (has_star && !call_may_read_any_key(call)) {
        args_fail(args, "ERR BY option of SORT denied due to insufficient ACL permissions.");
    }
    sorter->keeps_order |= !has_star;
    sorter->call = has_star ? call : sorter->call;
}

static void read_get(Call *call, Sorter *sorter) {
    Args *args = &call->args;
    if (may_leave_slot(call, args->argv[args->next])) {
        args_fail(args, LEAVES_SLOT("GET"));
    }
    if (!call_may_read_any_key(call)) {
        args_fail(args, "ERR GET option of SORT denied due to insufficient ACL permissions.");
    }
    sorter->gets = sorter->gets ? sorter->gets : mem_alloc(args->argc * sizeof(size_t));
    sorter->gets[sorter->get_count++] = args->next;
    sorter->call = names_keys(args_next(args)) ? call : sorter->call;
}

static void read_option(Call *call, Sorter *sorter) {
    Args *args = &call->args;
    if (args_take(args, "ASC")) {
        sorter->window.direction = ASCENDING;
    } else if (args_take(args, "DESC")) {
        sorter->window.direction = DESCENDING;
    } else if (args_take_option(args, "LIMIT", 2)) {
        args_window(args, &sorter->window);
        sorter->window.offset = sorter->window.offset < 0 ? 0 : sorter->window.offset;
    } else if ((call->command->row->flags & CMD_WRITE) && args_take_option(args, "STORE", 1)) {
        sorter->destination = args->next++;
    } else if (args_take_option(args, "BY", 1)) {
        read_by(call, sorter);
    } else if (args_take_option(args, "GET", 1)) {
        read_get(call, sorter);
    } else if (!args_take_flag(args, "ALPHA", &sorter->as_text)) {
        args_fail(args, ERROR_SYNTAX);
    }
}

static void each_source(void *state, SourceVisitor *visit, void *context) {
    visit(context, &((Sorter *)state)->source, SNAPSHOT_ORDER);
}

static void sort(Call *call) {
    enum { READS_PER_ITEM = 8 };
    static const JobKind kind = {sizeof(Sorter), compute, commit, release,
                                 .each_source = each_source};
    static const JobKind with_other_keys = {sizeof(Sorter), compute, commit, .release = release};
    Slice key = args_next(&call->args);
    Sorter sorter = {{gather}, .window = WHOLE_WINDOW};
    while (args_more(&call->args)) {
        read_option(call, &sorter);
    }
    const Entry *entry = call->args.error ? NULL : call_find_to_read(call, key);
    sorter.source = value_handle(entry ? &entry->value : NULL);
    ValueType type = sorter.source.type;
    if (entry && type != TYPE_LIST && type != TYPE_SET && type != TYPE_ZSET) {
        args_fail(&call->args, ERROR_WRONG_TYPE);
    }
    if (call_refuse_bad_args(call)) {
        release(&sorter);
        return;
    }
    /* A set has no order of its own to store, or to show a script. */
    if (sorter.keeps_order && type == TYPE_SET && (sorter.destination || call->client->is_script)) {
        sorter.keeps_order = false;
        sorter.as_text = true;
        sorter.by = 0;
    }
    call->atomic |= sorter.call != NULL;
    job_run(call, sorter.call ? &with_other_keys : &kind, &sorter,
            value_cost(&sorter.source, READS_PER_ITEM * rank_span_length(span_to_read(&sorter))));
}

/* Steps over the operands of the option at `index`. */
static size_t next_option(const Slice *argv, size_t index) {
    bool has_one = slice_is_word(argv[index], "BY") || slice_is_word(argv[index], "GET") ||
                   slice_is_word(argv[index], "STORE");
    return index + (slice_is_word(argv[index], "LIMIT") ? 3 : has_one ? 2 : 1);
}

static KeyRange locate_destination(const Slice *argv, size_t argc) {
    KeyRange range = {.step = 1};
    for (size_t i = 2; i + 1 < argc; i = next_option(argv, i)) {
        if (slice_is_word(argv[i], "STORE")) {
            range = (KeyRange){i + 1, 1, 1};
        }
    }
    return range;
}

static CommandFlags flags_with_patterns(CommandFlags flags, const Slice *argv, size_t argc,
                                        void *context) {
    (void)context;
    for (size_t i = 2; i + 1 < argc; i = next_option(argv, i)) {
        if ((slice_is_word(argv[i], "BY") || slice_is_word(argv[i], "GET")) &&
            names_keys(argv[i + 1])) {
            return flags | CMD_ANY_KEY;
        }
    }
    return flags;
}

#define SORT_SYNTAX                                                                                \
    "key [BY pattern] [LIMIT offset count] [GET pattern [GET pattern ...]] [ASC|DESC] [ALPHA]"
#define SORTED_TYPES "@set @sortedset @list"

// clang-format off
static const Command commands[] = {
    {"sort", sort, -2, CMD_WRITE | CMD_DENYOOM | CMD_DANGEROUS,
     {KEY_AT(1, KEY_READ), KEYS_UNKNOWN(KEY_READ, NULL),
      KEYS_UNKNOWN(KEY_STORE, locate_destination)},
     .syntax = SORT_SYNTAX " [STORE destination]", .categories = SORTED_TYPES,
     .flags_for = flags_with_patterns,
     .summary = "Lists or stores the elements of a list or set, sorted.", .since = "1.0.0"},
    {"sort_ro", sort, -2, CMD_READONLY | CMD_DANGEROUS,
     {KEY_AT(1, KEY_READ), KEYS_UNKNOWN(KEY_READ, NULL)},
     .syntax = SORT_SYNTAX, .categories = SORTED_TYPES, .flags_for = flags_with_patterns,
     .summary = "Lists the elements of a list or set, sorted.", .since = "7.0.0"},
};
// clang-format on

const CommandFamily sort_commands = {"generic", commands, COUNT_OF(commands)};
