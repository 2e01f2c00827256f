#include "flags.h"

#include "venn/base/words.h"

const char *const flag_names[FLAGS_NAMED] = {"no-writes", "allow-oom", "allow-stale", "no-cluster",
                                             "allow-cross-slot-keys"};

unsigned flag_named(Slice name) {
    for (unsigned i = 0; i < FLAGS_NAMED; i++) {
        if (slice_equals(name, slice_of(flag_names[i]))) {
            return 1U << i;
        }
    }
    return 0;
}

static Slice after(Slice text, size_t length) {
    return (Slice){text.data + length, text.length - length};
}

static bool fail(Buffer *why, const char *message, Slice culprit) {
    buffer_printf(why, "%s%.*s", message, quoted_length(culprit), culprit.data);
    return false;
}

typedef struct {
    Slice rest;
    Buffer unquoted;
} Line;

static bool take_line(Slice *code, Line *line) {
    const char *end = memchr(code->data, '\n', code->length);
    *line = (Line){.rest = {code->data, end ? (size_t)(end - code->data) : 0}};
    *code = after(*code, line->rest.length);
    return end != NULL;
}

static bool is_balanced(Line *line) {
    Slice rest = line->rest;
    Slice word;
    WordStatus status = WORD_FOUND;
    while (status == WORD_FOUND) {
        status = words_next(&rest, &line->unquoted, &word);
    }
    return status == WORD_NONE;
}

/* The word is valid until the next. */
static bool next_word(Line *line, Slice *word) {
    return words_next(&line->rest, &line->unquoted, word) == WORD_FOUND;
}

static bool read_flag_list(Slice list, unsigned *flags, Buffer *why) {
    for (bool more = list.length > 0; more;) {
        const char *comma = memchr(list.data, ',', list.length);
        Slice name = {list.data, comma ? (size_t)(comma - list.data) : list.length};
        if (!flag_named(name)) {
            return fail(why, "ERR Unexpected flag in script shebang: ", name);
        }
        *flags |= flag_named(name);
        more = comma != NULL;
        list = after(list, name.length + more);
    }
    return true;
}

static bool read_script_words(Line *line, unsigned *flags, Buffer *why) {
    Slice word;
    if (!is_balanced(line) || !next_word(line, &word)) {
        return fail(why, "ERR Invalid engine in script shebang", SLICE(""));
    }
    if (!slice_equals(word, SLICE("#!lua"))) {
        return fail(why, "ERR Unexpected engine in script shebang: ", word);
    }
    Slice option = SLICE("flags=");
    while (next_word(line, &word)) {
        if (!slice_starts_with(word, option)) {
            return fail(why, "ERR Unknown lua shebang option: ", word);
        }
        if (!read_flag_list(after(word, option.length), flags, why)) {
            return false;
        }
    }
    return true;
}

bool shebang_read_script(Slice *code, unsigned *flags, Buffer *why) {
    *flags = slice_starts_with(*code, SLICE("#!")) ? 0 : FLAG_UNDECLARED;
    if (*flags) {
        return true;
    }
    Line line;
    bool is_right = take_line(code, &line) ? read_script_words(&line, flags, why)
                                           : fail(why, "ERR Invalid script shebang", SLICE(""));
    buffer_release(&line.unquoted);
    return is_right;
}

static bool read_library_name(Line *line, Buffer *name, Buffer *why) {
    size_t option = strlen("name=");
    bool is_named = false;
    for (Slice word; next_word(line, &word); is_named = true) {
        if (word.length < option || !slice_is_word((Slice){word.data, option}, "name=")) {
            return fail(why, "ERR Invalid metadata value given: ", word);
        }
        if (is_named) {
            return fail(why, "ERR Invalid metadata value, name argument was given multiple times",
                        SLICE(""));
        }
        buffer_append(name, after(word, option));
    }
    return is_named || fail(why, "ERR Library name was not given", SLICE(""));
}

static bool read_library_words(Line *line, Buffer *name, Buffer *why) {
    Slice engine;
    if (!is_balanced(line) || !next_word(line, &engine)) {
        return fail(why, "ERR Invalid library metadata", SLICE(""));
    }
    engine = after(engine, strlen("#!"));
    if (!slice_is_word(engine, "lua")) {
        buffer_printf(why, "ERR Engine '%.*s' not found", quoted_length(engine), engine.data);
        return false;
    }
    return read_library_name(line, name, why);
}

bool shebang_read_library(Slice *code, Buffer *name, Buffer *why) {
    if (!slice_starts_with(*code, SLICE("#!"))) {
        return fail(why, "ERR Missing library metadata", SLICE(""));
    }
    Line line;
    take_line(code, &line); /* one that does not end has no words */
    bool is_right = read_library_words(&line, name, why);
    buffer_release(&line.unquoted);
    return is_right;
}
