/* The views, and the graph that they make. */
#include "venn/derived/views.h"

#include "venn/base/mem.h"

static void notice_change(Trail *trail) {
    View *view = CONTAINER_OF(trail, View, trail);
    if (list_is_empty(&view->queue_link)) {
        view->fell_behind = ++view->views->falls;
        list_append(&view->views->news, &view->queue_link);
    }
}

static void forget(View *view) {
    Views *views = view->views;
    views->hooks.release_readers(views->hooks.context, view);
    names_remove(&views->names, view->trail.db, view_key(view));
    trail_end(views->trails, &view->trail);
    list_remove(&view->link);
    list_remove(&view->queue_link);
    if (view->formula) {
        formula_free(view->formula);
    }
    mem_free(view->words);
    mem_free(view);
}

static View *view_of_tie(const Link *link) {
    Trail *trail = CONTAINER_OF(link, Tie, link)->trail;
    return trail->on_change == notice_change ? CONTAINER_OF(trail, View, trail) : NULL;
}

size_t views_each_reader(const Views *views, const Db *db, Slice key, ViewVisitor *visit,
                         void *context) {
    size_t count = 0;
    const Link *ties = trails_of(views->trails, db, key);
    for (const Link *link = ties ? ties->next : NULL; link != ties; link = link->next) {
        View *view = view_of_tie(link);
        count += view != NULL;
        if (view && visit) {
            visit(context, view);
        }
    }
    return count;
}

typedef struct {
    Views *views;
    const Db *db;
    Slice key; /* that is being defined */
    bool has_cycle;
} Survey;

/* The longest chain of views that ends in one of these. */
static size_t height_below(Survey *survey, const Slice *names, size_t count) {
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_own = slice_equals(names[i], survey->key);
        survey->has_cycle |= is_own;
        View *view = is_own ? NULL : views_find(survey->views, survey->db, names[i]);
        if (view && view->visit != survey->views->last_visit) {
            view->visit = survey->views->last_visit;
            view->height = 1 + height_below(survey, view->trail.names, view->trail.count);
        }
        most = view && view->height > most ? view->height : most;
    }
    return most;
}

/* The longest chain of views that starts by reading this. */
static size_t height_above(const Survey *survey, Slice name) {
    size_t most = 0;
    const Link *ties = trails_of(survey->views->trails, survey->db, name);
    for (const Link *link = ties ? ties->next : NULL; link != ties; link = link->next) {
        View *view = view_of_tie(link);
        if (view && view->visit != survey->views->last_visit) {
            view->visit = survey->views->last_visit;
            view->height = 1 + height_above(survey, view_key(view));
        }
        most = view && view->height > most ? view->height : most;
    }
    return most;
}

static size_t count_other_readers(const Survey *survey, Slice name) {
    size_t count = 0;
    const Link *ties = trails_of(survey->views->trails, survey->db, name);
    for (const Link *link = ties ? ties->next : NULL; link != ties; link = link->next) {
        const View *view = view_of_tie(link);
        count += view && !slice_equals(view_key(view), survey->key);
    }
    return count;
}

const char *views_objection(Views *views, const Db *db, Slice key, const Slice *sources,
                            size_t count) {
    _Static_assert(VIEW_SOURCES_MAX == 1000 && VIEW_READERS_MAX == 1000 && VIEW_CHAIN_MAX == 16,
                   "the errors spell the limits");
    if (count > VIEW_SOURCES_MAX) {
        return "ERR a view would pass the limit of 1000 sources";
    }
    Survey survey = {views, db, key, false};
    views->last_visit++;
    size_t below = height_below(&survey, sources, count);
    if (survey.has_cycle) {
        return "ERR a view cannot read itself, directly or through a cycle of other views";
    }
    if (below + 1 + height_above(&survey, key) > VIEW_CHAIN_MAX) {
        return "ERR a chain of views would pass the limit of 16";
    }
    for (size_t i = 0; i < count; i++) {
        if (count_other_readers(&survey, sources[i]) >= VIEW_READERS_MAX) {
            return "ERR a source would pass the limit of 1000 views that read one key";
        }
    }
    return NULL;
}

/* A definition from a damaged file gets no sources. It cannot be built, which ends it. */
static void adopt(void *context, const Db *db, Definition definition) {
    Views *views = context;
    size_t first;
    size_t count;
    if (!views->hooks.find_sources(views->hooks.context, definition, &first, &count) ||
        views_objection(views, db, definition.words[1], definition.words + first, count)) {
        first = count = 0;
    }
    View *view = mem_alloc(sizeof *view);
    *view = (View){{.on_change = notice_change},
                   views,
                   .words = slices_clone(definition.words, definition.count),
                   .word_count = definition.count,
                   .serial = ++views->last_serial};
    list_init(&view->queue_link);
    list_init(&view->readers);
    list_append(&views->all, &view->link);
    names_add(&views->names, db, view_key(view), view);
    trail_begin(views->trails, &view->trail, keyspace_db(views->trails->keyspace, db_index(db)),
                view->words + first, count);
    trail_lose(&view->trail);
}

static void definition_changed(DefinitionKeeper *keeper, Db *db, const Slice *key) {
    Views *views = (Views *)keeper;
    View *old = key ? views_find(views, db, *key) : NULL;
    if (old) {
        forget(old);
    }
    for (Link *link = views->all.next; !key && link != &views->all;) {
        old = CONTAINER_OF(link, View, link);
        link = link->next;
        if (old->trail.db == db) {
            forget(old);
        }
    }
    db_each_definition(db, key, adopt, views);
}

void views_init(Views *views, Trails *trails, ViewHooks hooks) {
    *views = (Views){{definition_changed}, trails, .hooks = hooks};
    names_init(&views->names, keyspace_db_count(trails->keyspace));
    list_init(&views->all);
    list_init(&views->news);
    list_init(&views->later);
    keyspace_set_keeper(trails->keyspace, &views->keeper);
}

void views_release(Views *views) {
    keyspace_set_keeper(views->trails->keyspace, NULL);
    while (!list_is_empty(&views->all)) {
        forget(CONTAINER_OF(views->all.next, View, link));
    }
    names_release(&views->names);
}
