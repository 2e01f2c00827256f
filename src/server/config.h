/* The server's settings. One table of directives serves the command line and CONFIG. */
#pragma once

#include "venn/base/log.h"
#include "venn/commands/engine.h"

enum { BIND_ADDRESSES_MAX = 16 };

typedef enum { SYNC_EVERY_SECOND, SYNC_ALWAYS, SYNC_NEVER } SyncPolicy;

typedef struct {
    EngineSettings engine;
    size_t query_buffer_limit; /* client-query-buffer-limit */

    Buffer bind; /* addresses, separated by spaces */
    size_t port;
    size_t tcp_backlog;
    size_t tcp_keepalive; /* seconds; 0 is off */
    size_t idle_timeout;  /* likewise */
    size_t max_clients;
    bool protected_mode;

    Buffer dir;
    Buffer save; /* pairs of seconds and changes */
    Buffer snapshot_name;
    bool compress_snapshots;
    bool stop_writes_on_error;
    bool append_only;
    bool load_truncated;
    SyncPolicy append_sync;
    Buffer journal_folder;
    Buffer journal_name;
    size_t rewrite_percent;
    size_t rewrite_min_size;

    size_t max_memory;
    int eviction_policy;

    size_t hz;
    LogLevel log_level;
    bool disable_thp;
} Config;

/* Each kind names the type of its field in Config. */
typedef enum {
    DIRECTIVE_SWITCH,  /* bool */
    DIRECTIVE_CHOICE,  /* an int or enum: the index among `choices` */
    DIRECTIVE_INTEGER, /* size_t */
    DIRECTIVE_BYTES,   /* size_t, written with an optional unit */
    DIRECTIVE_TEXT,    /* Buffer */
    DIRECTIVE_WORDS,   /* Buffer; on the command line, any number of arguments */
} DirectiveKind;

typedef enum { SET_ANY_TIME, SET_AT_START, SET_PROTECTED } DirectiveAccess;

struct Server;

typedef struct {
    const char *name;
    DirectiveKind kind;
    DirectiveAccess access;
    size_t offset;
    const char *initial;
    const char *description;
    const char *alias; /* may be NULL */
    size_t min;
    size_t max;
    const char *const *choices; /* ends in NULL */
    /* If not NULL, why no value but the initial one is accepted. */
    const char *limitation;
    /* May be NULL. Why a text is no value for it, or NULL. */
    const char *(*check)(Slice text);
    bool accumulates; /* repeating its flag adds words; an empty one starts again */
    /* May be NULL. Makes a running server follow the new value, or says why it cannot. */
    bool (*apply)(struct Server *server, Buffer *why);
} Directive;

extern const Directive directives[];
extern const size_t directive_count;

/* By name or alias, in any letter case. NULL when there is none. */
const Directive *directive_find(Slice name);

/* Gives every directive its initial value. */
void config_init(Config *config);
void config_release(Config *config);

/* Stores a value, or appends the reason for refusing it to `why` and changes nothing. */
bool config_set(Config *config, const Directive *directive, Slice text, Buffer *why);
/* Appends the value, as text that config_set accepts. */
void config_get(const Config *config, const Directive *directive, Buffer *out);

/* A text field as a C string. */
static inline const char *config_text(const Buffer *field) {
    return field->data;
}

/* Takes the next word off the front of a DIRECTIVE_WORDS value. */
bool config_next_word(Slice *words, Slice *word);
