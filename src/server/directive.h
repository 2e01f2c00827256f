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
