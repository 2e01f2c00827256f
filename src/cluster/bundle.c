#include "bundle.h"

#include "venn/base/mem.h"
#include "venn/base/number.h"

/* The words of a request, and the keys among them. */
typedef struct {
    Slice *words;
    size_t count;
    size_t capacity;
    Dict keys;
} Bundle;

bool key_is_bound(const Call *call, Slice key) {
    const Views *views = &call->engine->views;
    return views_find(views, call->db, key) ||
           views_each_reader(views, call->db, key, NULL, NULL) > 0;
}

static void add_word(Bundle *bundle, Slice word) {
    bundle->words = mem_reserve(bundle->words, &bundle->capacity, bundle->count + 1, sizeof word);
    bundle->words[bundle->count++] = word;
}

static void add_key(Bundle *bundle, Slice key) {
    bool is_new;
    dict_put(&bundle->keys, key, &is_new);
    if (is_new) {
        add_word(bundle, key);
    }
}

static void add_reader(void *bundle, View *view) {
    add_key(bundle, view_key(view));
}

static void add_bound(Bundle *bundle, const Call *call, size_t first) {
    const Views *views = &call->engine->views;
    for (size_t at = first; at < bundle->count; at++) {
        const View *view = views_find(views, call->db, bundle->words[at]);
        for (size_t i = 0; view && i < view->trail.count; i++) {
            add_key(bundle, view->trail.names[i]);
        }
        views_each_reader(views, call->db, bundle->words[at], add_reader, bundle);
    }
}

static void run_again_as(Call *call, const Bundle *bundle) {
    Client *client = call->client;
    wait_suspend(&call->engine->waits, client,
                 &(HeldCommand){call->command, bundle->words, bundle->count, NULL}, WAIT_TURN,
                 &call->engine->waits.next_turn, call->engine->meter.now_us);
    call->request = &client->held;
    call->args = (Args){client->held.argv, client->held.argc, 1, NULL};
}

bool bundle_complete(Call *call, KeyRange keys, size_t key_argument) {
    const Slice *argv = call->args.argv;
    Bundle bundle = {.keys = dict_make(sizeof(uint32_t))};
    size_t options_end = keys.first == key_argument ? call->args.argc : keys.first - 1;
    for (size_t i = 0; i < options_end; i++) {
        add_word(&bundle, i == key_argument ? SLICE("") : argv[i]);
    }
    add_word(&bundle, SLICE("KEYS"));
    for (size_t i = 0; i < keys.count; i++) {
        add_key(&bundle, argv[keys.first + i]);
    }
    size_t named = bundle.count;
    add_bound(&bundle, call, options_end + 1);
    bool has_grown = bundle.count > named;
    if (has_grown && call->atomic) {
        reply_error(call->reply, "ERR In a transaction or a script, MIGRATE must name a view "
                                 "together with all its sources");
    } else if (has_grown) {
        run_again_as(call, &bundle);
    }
    dict_release(&bundle.keys);
    mem_free(bundle.words);
    return has_grown;
}

static ViewParcel pack_view(const Db *db, const View *view) {
    char digits[NUMBER_INTEGER_MAX];
    Bundle request = {0};
    add_word(&request, SLICE("VENN.RESTOREVIEW"));
    add_word(&request,
             (Slice){digits, number_format_integer(db_view_deadline(db, view_key(view)), digits)});
    for (size_t i = 0; i < view->word_count; i++) {
        add_word(&request, view->words[i]);
    }
    Slice *words = slices_clone(request.words, request.count);
    mem_free(request.words);
    return (ViewParcel){words, request.count, words[request.count - view->word_count + 1]};
}

void bundle_pack_views(const Call *call, KeyRange keys, Shipment *shipment) {
    size_t capacity = 0;
    for (size_t i = 0; i < keys.count; i++) {
        const View *view =
            views_find(&call->engine->views, call->db, call->args.argv[keys.first + i]);
        if (view) {
            shipment->views = mem_reserve(shipment->views, &capacity, shipment->view_count + 1,
                                          sizeof(ViewParcel));
            shipment->views[shipment->view_count++] = pack_view(call->db, view);
        }
    }
}
