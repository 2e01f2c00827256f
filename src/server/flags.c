#include "flags.h"

#include "allocator.h"
#include "venn/base/mem.h"
#include "venn/commands/identity.h"

#include <limits.h>
#include <stdio.h>

static void print_choices(const char *const *choices) {
    for (size_t i = 0; choices[i]; i++) {
        printf("%s%s", i ? "|" : "", choices[i]);
    }
}

static const char *shown(const char *value) {
    return *value ? value : "\"\"";
}

static void print_operand(const Directive *directive) {
    static const char *const operands[] = {
        [DIRECTIVE_SWITCH] = "yes|no", [DIRECTIVE_INTEGER] = "NUMBER", [DIRECTIVE_BYTES] = "BYTES",
        [DIRECTIVE_TEXT] = "TEXT",     [DIRECTIVE_WORDS] = "WORD...",
    };
    if (directive->limitation) {
        printf("%s", shown(directive->initial));
    } else if (directive->kind == DIRECTIVE_CHOICE) {
        print_choices(directive->choices);
    } else if (directive->kind == DIRECTIVE_CUSTOM) {
        printf("%s", directive->format->operand);
    } else {
        printf("%s", operands[directive->kind]);
    }
}

static void print_directive(const Directive *directive) {
    printf("  --%s", directive->name);
    if (directive->alias) {
        printf(", --%s", directive->alias);
    }
    printf(" ");
    print_operand(directive);
    printf("  (default: %s)\n      %s", shown(directive->initial), directive->description);
    if (directive->limitation) {
        printf(" %s.", directive->limitation);
    }
    printf("\n");
}

static void print_help(void) {
    printf("Usage: venn-server [--DIRECTIVE VALUE]...\n"
           "       venn-server --help | --version\n\n"
           "An in-memory server for sets and sorted sets that answers as Redis does.\n"
           "A later flag overrides an earlier one, but --save adds to it.\n"
           "BYTES may end in k, kb, m, mb, g or gb.\n\n");
    for (size_t i = 0; i < directive_count; i++) {
        print_directive(&directives[i]);
    }
}

static void print_version(void) {
    printf("Venn server v=" VENN_VERSION " redis=" REDIS_VERSION " malloc=%s bits=%zu\n",
           allocator_name(), sizeof(void *) * CHAR_BIT);
}

/* Control bytes are escaped, so that a word cannot drive the terminal. */
static void complain(const char *word, Slice why) {
    (void)fputs("venn-server: ", stderr);
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        (void)fprintf(stderr, *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
    }
    (void)fprintf(stderr, ": %.*s\n", (int)why.length, why.data);
}

static bool is_flag(const char *word) {
    return strncmp(word, "--", 2) == 0;
}

/* A single value may look like a flag, as a password might. */
static size_t count_values(const Directive *directive, char *const *words, size_t count) {
    size_t values = !directive_takes_words(directive) && count > 0;
    while (values < count && !is_flag(words[values])) {
        values++;
    }
    return values;
}

static bool set_values(Config *config, const Directive *directive, bool is_repeat,
                       char *const *values, size_t count, Buffer *why) {
    if (!directive_takes_words(directive) && count != 1) {
        buffer_printf(why, "takes exactly one value");
        return false;
    }
    Buffer text = {0};
    if (directive->accumulates && is_repeat && count > 0 && *values[0]) {
        config_get(config, directive, &text);
    }
    for (size_t i = 0; i < count; i++) {
        buffer_printf(&text, "%s%s", text.length ? " " : "", values[i]);
    }
    bool accepted = config_set(config, directive, buffer_slice(&text), why);
    buffer_release(&text);
    return accepted;
}

/* Returns how many words the flag and its values take up, or 0 after a complaint. */
static size_t read_flag(Config *config, bool *seen, char *const *words, size_t count) {
    if (!is_flag(words[0])) {
        complain(words[0], SLICE("not a flag, and Venn reads no configuration file yet"));
        return 0;
    }
    const Directive *directive = directive_find(slice_of(words[0] + 2));
    if (!directive) {
        complain(words[0], SLICE("no such directive; --help lists them"));
        return 0;
    }
    Buffer why = {0};
    size_t values = count_values(directive, words + 1, count - 1);
    bool accepted =
        set_values(config, directive, seen[directive - directives], words + 1, values, &why);
    seen[directive - directives] = true;
    if (!accepted) {
        complain(words[0], buffer_slice(&why));
    }
    buffer_release(&why);
    return accepted ? 1 + values : 0;
}

static bool answer_question(const char *word) {
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0) {
        print_help();
        return true;
    }
    if (strcmp(word, "--version") == 0 || strcmp(word, "-v") == 0) {
        print_version();
        return true;
    }
    return false;
}

FlagsOutcome flags_read(Config *config, char *const *words, size_t count) {
    bool *seen = mem_zalloc(directive_count * sizeof *seen);
    FlagsOutcome outcome = FLAGS_SERVE;
    for (size_t at = 0; at < count && outcome == FLAGS_SERVE;) {
        if (answer_question(words[at])) {
            outcome = FLAGS_ANSWERED;
        } else {
            size_t taken = read_flag(config, seen, words + at, count - at);
            outcome = taken == 0 ? FLAGS_REFUSED : FLAGS_SERVE;
            at += taken;
        }
    }
    mem_free(seen);
    return outcome;
}
