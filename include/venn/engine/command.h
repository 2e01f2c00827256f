/* Commands as data. Dispatch, COMMAND, locking and the manual's reference all read these rows. */
#pragma once

#include "venn/engine/args.h"
#include "venn/values/value.h"

typedef struct Call Call;
struct ZsetForecast;

typedef enum {
    /* As COMMAND INFO reports them. */
    CMD_WRITE = 1 << 0,
    CMD_READONLY = 1 << 1,
    CMD_DENYOOM = 1 << 2, /* may add data */
    CMD_ADMIN = 1 << 3,
    CMD_NOSCRIPT = 1 << 4,
    CMD_BLOCKING = 1 << 5,
    CMD_LOADING = 1 << 6,
    CMD_STALE = 1 << 7,
    CMD_SKIP_MONITOR = 1 << 8,
    CMD_SKIP_SLOWLOG = 1 << 9,
    CMD_FAST = 1 << 10,
    CMD_NO_AUTH = 1 << 11,
    CMD_NO_MULTI = 1 << 12,
    CMD_ALLOW_BUSY = 1 << 13,
    CMD_NO_ASYNC_LOADING = 1 << 14,
    /* ACL categories that follow neither from the flags above nor from the group. */
    CMD_ADMIN_CATEGORY = 1 << 15,
    CMD_DANGEROUS = 1 << 16,
    CMD_KEYSPACE = 1 << 17,
    CMD_CONNECTION = 1 << 18,
    /* Venn's own. */
    CMD_NOT_QUEUED = 1 << 19, /* runs at once inside MULTI */
    CMD_RUNS_QUEUE = 1 << 20, /* touches the keys of the client's transaction */
    CMD_ANY_KEY = 1 << 21,    /* may touch keys that it does not name: waits for all jobs */
    CMD_LISTS_KEYS = 1 << 22, /* reveals which keys exist */
    CMD_SWITCHES_DB = 1 << 23,
    CMD_GUARDED = 1 << 24, /* needs enable-debug-command */
    CMD_FORKS = 1 << 25,   /* waits, as with CMD_ANY_KEY, while a job is changing a key in place */
    CMD_SHOWS_HEALTH = 1 << 26, /* fails while writes do */
    CMD_MAY_WRITE = 1 << 27,    /* is no write to its client, but may leave an effect */
    CMD_STORES = 1 << 28,       /* VENN.STOREEX may run it */
    CMD_PUBSUB = 1 << 29,       /* as COMMAND INFO reports it */
    CMD_RUNS_SCRIPT = 1 << 30,  /* is recorded and monitored by the commands that it runs */
} CommandFlag;

/* Past what an enum holds. */
#define CMD_WHILE_SUBSCRIBED (UINT64_C(1) << 31) /* a RESP2 subscriber may send it */
#define CMD_FROM_PRIMARY (UINT64_C(1) << 32)     /* is no write, and yet in a primary's stream */
#define CMD_FROM_REPLICA (UINT64_C(1) << 33)
/* Touches no member that is not among its arguments. */
#define CMD_NAMES_MEMBERS (UINT64_C(1) << 34)
/* Is no write, and yet in a log or a primary's stream. If it fails there, the data is still right,
 * so the rest is applied. */
#define CMD_REPLAYED (UINT64_C(1) << 35)
/* A write that a peer lacks: it may come in a carrier, and by default is recorded in one. */
#define CMD_CARRIED (UINT64_C(1) << 36)
/* With CMD_CARRIED: comes in no other way. Clients, COMMAND and the manual know nothing of it. */
#define CMD_HIDDEN (UINT64_C(1) << 37)
/* Is as quick as one with CMD_FAST, which Redis does not report for it. */
#define CMD_BRIEF (UINT64_C(1) << 63)
/* Usually gives its first key a deadline, which may take a larger record, or ends one. */
#define CMD_SETS_DEADLINE (UINT64_C(1) << 62)
/* A STORE that VENN.VIEW may run. Its second key spec gives the sources. */
#define CMD_MAKES_VIEWS (UINT64_C(1) << 38)
/* A write that a client may aim at a view, since it leaves the members alone or ends the view. */
#define CMD_ACCEPTS_VIEWS (UINT64_C(1) << 39)
/* Runs on a slot that is being imported, without ASKING. */
#define CMD_ASKING (UINT64_C(1) << 40)
/* Is never redirected while its slot moves, wherever its keys are. */
#define CMD_MOVES_KEYS (UINT64_C(1) << 41)
/* Waits for views to catch up, as an admin command with CMD_ANY_KEY does, but not for jobs. */
#define CMD_FREEZES_DATA (UINT64_C(1) << 42)

typedef uint64_t CommandFlags;

/* As COMMAND INFO reports them. A key that is not KEY_RO counts as written. */
typedef enum {
    KEY_RO = 1 << 0,
    KEY_RW = 1 << 1,
    KEY_OW = 1 << 2,
    KEY_RM = 1 << 3,
    KEY_ACCESS = 1 << 4,
    KEY_UPDATE = 1 << 5,
    KEY_INSERT = 1 << 6,
    KEY_DELETE = 1 << 7,
    KEY_VARIABLE_FLAGS = 1 << 8,
    KEY_NOT_KEY = 1 << 9,  /* a shard channel */
    KEY_ALTERED = 1 << 10, /* Venn's own: is written, though reported as KEY_RO */
    KEY_INCOMPLETE = 1 << 11,
    KEY_READ = KEY_RO | KEY_ACCESS,
    KEY_STORE = KEY_OW | KEY_UPDATE,
    KEY_POP = KEY_RW | KEY_ACCESS | KEY_DELETE,
} KeyFlag;

/* The arguments `first`, `first + step` and so on, `count` of them. */
typedef struct {
    size_t first;
    size_t step;
    size_t count;
} KeyRange;

typedef struct {
    int index; /* of the first key, or of the number of keys if `counted`; 0 in an unused spec */
    int last;  /* 0 for one key; otherwise counted from the end, -1 being the last argument */
    int step;
    bool counted;
    unsigned flags;
    /* Where it is not NULL, this finds the keys, and the other fields only describe them. */
    KeyRange (*locate)(const Slice *argv, size_t argc);
    const char *keyword; /* that they follow, which is sought from `index` on */
    int share;           /* 2 if they are half of the arguments that are left */
} KeySpec;

// clang-format off
#define KEY_AT(index, flags_) {index, 0, 1, false, .flags = (flags_)}
#define KEYS_FROM(index, last, step, flags_) {index, last, step, false, .flags = (flags_)}
#define KEYS_COUNTED(index, step, flags_) {index, 0, step, true, .flags = (flags_)}
/* Keys that no position describes. `locate` may be NULL. */
#define KEYS_UNKNOWN(flags, locate_) {-1, 0, 1, false, flags, .locate = (locate_)}
// clang-format on

/* Which arguments are channels that the user needs a right to. */
typedef enum { CHANNELS_NONE, CHANNEL_FIRST, CHANNELS_ALL, CHANNEL_PATTERNS } ChannelUse;

enum { COMMAND_KEY_SPECS = 3 };

typedef struct {
    const char *name;            /* lower case; "client|id" for a subcommand, after its parent */
    void (*handler)(Call *call); /* NULL for a parent that cannot stand alone */
    int arity;                   /* counts the name; -n is at least n */
    CommandFlags flags;
    KeySpec keys[COMMAND_KEY_SPECS];
    /* The arguments, as a manual writes them: `key [NX|XX] score member [score member ...]`.
     * Upper case is literal, brackets are optional, and <A|B> is a required choice. */
    const char *syntax;
    const char *summary;
    const char *since;      /* the version that introduced it: Redis's, or else Venn's */
    const char *tips;       /* COMMAND INFO's, separated by spaces */
    const char *categories; /* ACL categories that nothing else here implies, as "@set @list" */
    /* The name of its changes in keyspace notifications, if not the command's. "" is none. */
    const char *event;
    /* May be NULL. The flags of one request, where they are not always the row's. `context` is
     * what the family was registered with. */
    CommandFlags (*flags_for)(CommandFlags flags, const Slice *argv, size_t argc, void *context);
    /* For a write that would not repeat exactly: writes what stands for it in the log. */
    void (*effect)(const Call *call);
    ValueType type; /* for a handler that serves several types */
    /* For prefetching: an argument that is looked up in the first key; -1 is the last. */
    int member_index;
    /* For prefetching in a sorted set. `args` stands after the key, and has the right arity. */
    void (*forecast)(Args *args, struct ZsetForecast *forecast);
    /* For a command that can name another database for its last key: that argument, or NULL. */
    const Slice *(*other_db)(const Slice *argv, size_t argc);
    ChannelUse channels;
    /* For a command that runs another: the argument that names it, and what to do once it has
     * written. That records its own effect, and the two are one transaction. */
    unsigned wraps;
    const char *wrap_option; /* may be NULL; a word that may come first, in that argument's place */
    void (*after_write)(Call *call);
} Command;

#define SINCE_VENN_0_2 "0.2.0"
#define SINCE_VENN_0_3 "0.3.0"

typedef struct {
    const char *group; /* as COMMAND DOCS names it */
    const Command *commands;
    size_t count;
} CommandFamily;

/* Where a spec's keys stand in a request. None if the request gives a bad number of keys. */
KeyRange key_spec_locate(const KeySpec *spec, const Slice *argv, size_t argc);
/* A spec's flags for one request, whose arity is right. */
unsigned key_spec_flags(const Command *row, const KeySpec *spec, const Slice *argv, size_t argc);
bool command_accepts_argc(const Command *command, size_t argc);
/* The argument that names the command which it wraps, or 0. `argv` has the right arity. */
size_t command_wrapped_index(const Command *command, const Slice *argv);
