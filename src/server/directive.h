/* Directives as data. One table of them serves the command line and CONFIG. */
#pragma once

#include "config.h"

/* Each kind names the type of its field in Config. */
typedef enum {
    DIRECTIVE_SWITCH,  /* bool */
    DIRECTIVE_CHOICE,  /* an int or enum: the index among `choices` */
    DIRECTIVE_INTEGER, /* size_t */
    DIRECTIVE_BYTES,   /* size_t, written with an optional unit */
    DIRECTIVE_TEXT,    /* Buffer */
    DIRECTIVE_WORDS,   /* Buffer; on the command line, any number of arguments */
    DIRECTIVE_CUSTOM,  /* whatever its `format` says; any number of arguments too */
} DirectiveKind;

typedef struct {
    const char *operand; /* as --help shows it */
    /* Changes nothing if it fails. */
    bool (*parse)(Slice text, void *field, Buffer *why);
    void (*print)(const void *field, Buffer *out);
} DirectiveFormat;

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
    const DirectiveFormat *format;
    /* If not NULL, why no value but the initial one is accepted. */
    const char *limitation;
    /* May be NULL. Why a text is no value for it, or NULL. */
    const char *(*check)(Slice text);
    bool accumulates; /* repeating its flag adds words; an empty one starts again */
    /* May be NULL. Makes a running server follow the new value, or says why it cannot. */
    bool (*apply)(struct Server *server, Buffer *why);
    /* May be NULL. The same for what cannot fail or be undone: runs once a whole change is in. */
    void (*follow)(struct Server *server);
} Directive;

extern const Directive directives[];
extern const size_t directive_count;

/* By name or alias, in any letter case. NULL when there is none. */
const Directive *directive_find(Slice name);

static inline bool directive_takes_words(const Directive *directive) {
    return directive->kind == DIRECTIVE_WORDS || directive->kind == DIRECTIVE_CUSTOM;
}

/* Gives every directive its initial value. */
void config_init(Config *config);
void config_release(Config *config);

/* Stores a value, or appends the reason for refusing it to `why` and changes nothing. */
bool config_set(Config *config, const Directive *directive, Slice text, Buffer *why);
/* Appends the value, as text that config_set accepts. */
void config_get(const Config *config, const Directive *directive, Buffer *out);
