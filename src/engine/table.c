/* An open-addressed table of names. A lookup is on every request's path, so it hashes and compares
 * a name as two machine words. */
#include "venn/engine/table.h"

#include "venn/base/mem.h"
#include "venn/engine/categories.h"

#include <assert.h>

enum { SLOT_BITS = 10, SLOTS = 1 << SLOT_BITS, WHOLE_IN_WORDS = 16 };

/* The first and the last bytes of a name, which for a short one is all of them. */
typedef struct {
    uint64_t head;
    uint64_t tail;
    size_t length;
} Fingerprint;

typedef struct {
    Fingerprint print;  /* of a name in lower case */
    uint64_t head_case; /* the bits that a letter's case changes */
    uint64_t tail_case;
    CommandEntry *entry;
} Slot;

typedef struct {
    CommandEntry *entry;
    Buffer alias; /* empty if it has none */
} Renaming;

struct CommandTable {
    CommandEntry *first;
    CommandEntry *hidden;
    unsigned entry_count;
    /* These are in no slot, so they cost the others nothing. */
    Renaming *renamings;
    size_t renaming_count;
    Slot slots[SLOTS];
};

/* The bit that makes it lower case, of each such letter among eight bytes of ASCII. */
static uint64_t case_bits(uint64_t bytes) {
    uint64_t letters = (bytes + EACH_BYTE(0x80 - 'a')) & ~(bytes + EACH_BYTE(0x7f - 'z'));
    return (letters & EACH_BYTE(0x80)) >> 2;
}

static inline Fingerprint fingerprint(Slice name) {
    Fingerprint print = {.length = name.length};
    if (name.length >= 8) {
        print.head = bytes_load64(name.data);
        print.tail = bytes_load64(name.data + name.length - 8);
    } else if (name.length >= 4) {
        print.head = bytes_load32(name.data) | (uint64_t)bytes_load32(name.data + name.length - 4)
                                                   << 32;
    } else if (name.length > 0) {
        const unsigned char *bytes = (const unsigned char *)name.data;
        print.head =
            (uint64_t)(bytes[0] | bytes[name.length / 2] << 8 | bytes[name.length - 1] << 16);
    }
    return print;
}

static inline size_t home_of(Fingerprint print) {
    uint64_t caseless = (print.head | EACH_BYTE(0x20)) + 3 * (print.tail | EACH_BYTE(0x20));
    return word_slot(caseless, SLOT_BITS);
}

static inline bool is_alike(const Slot *slot, Fingerprint print) {
    return (print.head | slot->head_case) == slot->print.head &&
           (print.tail | slot->tail_case) == slot->print.tail && print.length == slot->print.length;
}

/* The name's slot, or the free one where it would go. */
static inline size_t slot_of(const CommandTable *table, Slice name) {
    Fingerprint print = fingerprint(name);
    size_t at = home_of(print);
    for (; table->slots[at].entry; at = (at + 1) % SLOTS) {
        const Slot *slot = &table->slots[at];
        if (is_alike(slot, print) &&
            (name.length <= WHOLE_IN_WORDS || slice_is_word(name, slot->entry->row->name))) {
            break;
        }
    }
    return at;
}

CommandTable *command_table_new(void) {
    return mem_zalloc(sizeof(CommandTable));
}

static void free_entries(CommandEntry *entry) {
    while (entry) {
        CommandEntry *next = entry->next;
        free_entries(entry->subcommands);
        mem_free(entry);
        entry = next;
    }
}

void command_table_free(CommandTable *table) {
    free_entries(table->first);
    free_entries(table->hidden);
    for (size_t i = 0; i < table->renaming_count; i++) {
        buffer_release(&table->renamings[i].alias);
    }
    mem_free(table->renamings);
    mem_free(table);
}

static void append(CommandEntry **list, CommandEntry *entry) {
    while (*list) {
        list = &(*list)->next;
    }
    *list = entry;
}

static KeyEvent event_of(const Command *row, const char *group) {
    static const struct {
        const char *group;
        unsigned kind;
    } classes[] = {
        {"string", EVENTS_STRING},   {"bitmap", EVENTS_STRING},   {"hyperloglog", EVENTS_STRING},
        {"set", EVENTS_SET},         {"sorted-set", EVENTS_ZSET}, {"geo", EVENTS_ZSET},
        {"list", EVENTS_LIST},       {"hash", EVENTS_HASH},       {"stream", EVENTS_STREAM},
        {"generic", EVENTS_GENERIC},
    };
    const char *name = row->event ? row->event : row->name;
    for (size_t i = 0; i < COUNT_OF(classes) && *name; i++) {
        if (strcmp(group, classes[i].group) == 0) {
            return (KeyEvent){classes[i].kind, name};
        }
    }
    return (KeyEvent){0};
}

void command_table_add(CommandTable *table, const CommandFamily *family, void *context) {
    for (const Command *row = family->commands; row < family->commands + family->count; row++) {
        CommandEntry *entry = mem_alloc(sizeof *entry);
        *entry = (CommandEntry){.row = row,
                                .group = family->group,
                                .context = context,
                                .event = event_of(row, family->group)};
        Slice name = {row->name, strcspn(row->name, "|")};
        Slot *slot = &table->slots[slot_of(table, name)];
        entry->name_words = row->name[name.length] == '|' ? 2 : 1;
        assert(table->entry_count < COMMAND_NUMBERS);
        entry->categories = command_categories(row, family->group);
        Categories inherited = entry->name_words == 2 ? slot->entry->categories : 0;
        entry->acl = (AclCommand){row->name, entry->categories | inherited, table->entry_count++};
        if (row->flags & CMD_HIDDEN) {
            append(&table->hidden, entry);
        } else if (entry->name_words == 2) {
            append(&slot->entry->subcommands, entry);
        } else {
            Fingerprint print = fingerprint(name);
            *slot = (Slot){print, case_bits(print.head), case_bits(print.tail), entry};
            append(&table->first, entry);
        }
    }
}

CommandEntry *command_table_first(const CommandTable *table) {
    return table->first;
}

static Renaming *renaming_of(const CommandTable *table, Slice name, bool is_alias) {
    for (size_t i = 0; i < table->renaming_count; i++) {
        Renaming *renaming = &table->renamings[i];
        const char *known = is_alias ? renaming->alias.data : renaming->entry->row->name;
        if (known && slice_is_word(name, known)) {
            return renaming;
        }
    }
    return NULL;
}

static void hide(CommandTable *table, CommandEntry *command) {
    CommandEntry **place = &table->first;
    while (*place != command) {
        place = &(*place)->next;
    }
    *place = command->next;
    command->next = NULL;
    append(&table->hidden, command);
}

void command_table_rename(CommandTable *table, CommandEntry *command, Slice alias) {
    Slice name = slice_of(command->row->name);
    Renaming *renaming = renaming_of(table, name, false);
    if (!renaming) {
        /* The slot stays taken, since the search for another name may lead through it. */
        table->slots[slot_of(table, name)].print.length = SIZE_MAX;
        table->renamings =
            mem_realloc(table->renamings, (table->renaming_count + 1) * sizeof *renaming);
        renaming = &table->renamings[table->renaming_count++];
        *renaming = (Renaming){.entry = command};
    }
    buffer_release(&renaming->alias);
    if (alias.length > 0) {
        buffer_printf(&renaming->alias, "%.*s", (int)alias.length, alias.data);
    } else {
        hide(table, command);
    }
}

Slice command_table_name_of(const CommandTable *table, const CommandEntry *command) {
    Slice name = slice_of(command->row->name);
    const Renaming *renaming = renaming_of(table, name, false);
    return renaming ? buffer_slice(&renaming->alias) : name;
}

static CommandEntry *find(const CommandTable *table, Slice name, bool is_alias) {
    CommandEntry *entry = table->slots[slot_of(table, name)].entry;
    const Renaming *renaming = entry ? NULL : renaming_of(table, name, is_alias);
    return renaming ? renaming->entry : entry;
}

CommandEntry *command_table_find(const CommandTable *table, Slice name) {
    return find(table, name, true);
}

CommandEntry *command_table_find_original(const CommandTable *table, Slice name) {
    return find(table, name, false);
}

static __attribute__((cold)) CommandEntry *resolve_renamed(const CommandTable *table, Slice *name,
                                                           bool is_record) {
    const Renaming *renaming = is_record ? renaming_of(table, *name, false) : NULL;
    renaming = renaming ? renaming : renaming_of(table, *name, true);
    if (!renaming) {
        return NULL;
    }
    *name = slice_of(renaming->entry->row->name);
    return renaming->entry;
}

CommandEntry *command_table_resolve(const CommandTable *table, Slice *name, bool is_record) {
    CommandEntry *entry = table->slots[slot_of(table, *name)].entry;
    return entry ? entry : resolve_renamed(table, name, is_record);
}

CommandEntry *command_table_find_carried(const CommandTable *table, Slice name) {
    CommandEntry *entry = table->hidden;
    while (entry && !slice_is_word(name, entry->row->name)) {
        entry = entry->next;
    }
    entry = entry ? entry : command_table_find_original(table, name);
    return entry && (entry->row->flags & CMD_CARRIED) ? entry : NULL;
}

CommandEntry *command_find_subcommand(const CommandEntry *parent, Slice name) {
    size_t prefix = strlen(parent->row->name) + 1;
    CommandEntry *entry = parent->subcommands;
    while (entry && !slice_is_word(name, entry->row->name + prefix)) {
        entry = entry->next;
    }
    return entry;
}
