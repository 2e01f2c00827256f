#include "support/rig.h"

#include "keyspace/db.h"
#include "support/words.h"
#include "venn/base/clock.h"
#include "venn/base/mem.h"

#include <stdio.h>

static void submit(Executor *executor, Task *task) {
    Rig *rig = CONTAINER_OF(executor, Rig, executor);
    for (Actor *actor = rig->actors; actor < rig->actors + RIG_ACTORS; actor++) {
        if (actor->client.state == CLIENT_WORKING && !actor->job) {
            actor->job = task;
            actor->computed = false;
            return;
        }
    }
    list_append(&rig->chores, &task->link);
}

static void resumed(Client *client) {
    Actor *actor = CONTAINER_OF(client, Actor, client);
    if (actor->rig->resumed) {
        actor->rig->resumed(actor->rig->context, actor);
    }
}

/* The inbox has no socket: actor_reply feeds its reader. */
static void actor_open(Actor *actor, Rig *rig) {
    *actor = (Actor){.rig = rig, .inbox = mem_zalloc(sizeof *actor->inbox)};
    actor->inbox->context = redisConnectFd(-1);
    list_init(&actor->inbox->link);
    engine_add_client(&rig->engine, &actor->client);
}

static void actor_close(Actor *actor) {
    assert_null(actor->job);
    actor_drop(actor);
    client_release(&actor->client);
    test_disconnect(actor->inbox);
}

void actor_drop(Actor *actor) {
    engine_drop_client(&actor->rig->engine, &actor->client);
}

void actor_reconnect(Actor *actor) {
    actor_close(actor);
    actor_open(actor, actor->rig);
}

Rig *rig_new(size_t job_threshold) {
    Rig *rig = mem_zalloc(sizeof *rig);
    rig->executor.submit = submit;
    rig->settings = (EngineSettings){
        .limits = {.set_intset_entries = 512,
                   .set_listpack_entries = 128,
                   .set_listpack_value = 64,
                   .zset_listpack_entries = 128,
                   .zset_listpack_value = 64,
                   .hll_sparse_bytes = 3000,
                   .hash_listpack_entries = 512,
                   .hash_listpack_value = 64,
                   .list_listpack_size = (size_t)-2,
                   .stream_node_entries = 100,
                   .stream_node_bytes = 4096,
                   .stream_idmp_seconds = 100,
                   .stream_idmp_messages = 100,
                   .set_integer_runs = true},
        .databases = RIG_DATABASES,
        .job_threshold = job_threshold,
        .max_bulk = 1 << 20,
        .max_reply = 1 << 30,
        .memory = {.policy = NO_EVICTION, .samples = 5, .log_factor = 10, .decay_minutes = 1},
    };
    list_init(&rig->chores);
    engine_init(&rig->engine, &rig->settings, &rig->executor, resumed);
    for (size_t i = 0; i < RIG_ACTORS; i++) {
        actor_open(&rig->actors[i], rig);
    }
    return rig;
}

void rig_do_chores(Rig *rig) {
    while (!list_is_empty(&rig->chores)) {
        Task *task = CONTAINER_OF(rig->chores.next, Task, link);
        list_remove(&task->link);
        task->run(task);
        task->finish(task);
    }
}

void rig_sweep(Rig *rig) {
    while (keyspace_maintain(rig->engine.keyspace, clock_wall_us() / 1000, true)) {
    }
}

static void assert_nothing_is_held(const Engine *engine) {
    assert_int_equal(engine->jobs.parked_count, 0);
    assert_int_equal(engine->jobs.joiners, 0);
    for (size_t i = 0; i < RIG_DATABASES; i++) {
        assert_int_equal(dict_count(&keyspace_db(engine->keyspace, i)->pins), 0);
    }
}

void rig_free(Rig *rig) {
    /* An actor has one command under way at most, so this many rounds are enough. */
    for (size_t i = 0; i < RIG_ACTORS * RIG_ACTORS; i++) {
        if (rig->actors[i % RIG_ACTORS].job) {
            actor_commit(&rig->actors[i % RIG_ACTORS]);
        }
    }
    assert_nothing_is_held(&rig->engine);
    for (size_t i = 0; i < RIG_ACTORS; i++) {
        actor_close(&rig->actors[i]);
    }
    rig_do_chores(rig);
    engine_release(&rig->engine);
    mem_free(rig);
}

ClientState actor_send(Actor *actor, const char *command) {
    expect_state(actor, CLIENT_READY);
    Words words = words_split(command);
    Slice *argv = mem_alloc(words.count * sizeof *argv);
    for (size_t i = 0; i < words.count; i++) {
        argv[i] = (Slice){words.data[i], words.lengths[i]};
    }
    Request request = {.argv = argv, .argc = words.count};
    assert_int_equal(engine_run(&actor->rig->engine, &actor->client, &request, 1, INT64_MAX), 1);
    /* Whatever still points at the request is to see that it has gone. */
    for (size_t i = 0; i < words.count; i++) {
        explicit_bzero((char *)words.data[i], words.lengths[i]);
    }
    mem_free(argv);
    words_release(&words);
    return actor->client.state;
}

const char *actor_reply(Actor *actor, ElementOrder order) {
    redisReader *reader = actor->inbox->context->reader;
    for (Slice part; reply_peek(&actor->client.reply, &part, 1, SIZE_MAX) > 0;) {
        assert_int_equal(redisReaderFeed(reader, part.data, part.length), REDIS_OK);
        reply_consume(&actor->client.reply, part.length);
    }
    Buffer *text = &actor->inbox->text;
    text->length = 0;
    if (reader->pos < reader->len) {
        notation_read(text, actor->inbox, order);
    }
    *buffer_reserve(text, 1) = '\0';
    return text->data;
}

const char *actor_ask(Actor *actor, const char *command) {
    return actor_send(actor, command) == CLIENT_READY ? actor_reply(actor, ORDER_AS_SENT)
                                                      : "(the client waits)";
}

void actor_compute(Actor *actor) {
    assert_non_null(actor->job);
    if (actor->job && !actor->computed) {
        actor->job->run(actor->job);
        actor->computed = true;
    }
}

void actor_commit(Actor *actor) {
    actor_compute(actor);
    if (actor->job) {
        actor->job->finish(actor->job);
        actor->job = NULL;
    }
}

static void dump_reply(Buffer *dump, Actor *reader, const char *verb, Slice key, const char *rest,
                       ElementOrder order) {
    char command[128];
    (void)snprintf(command, sizeof command, "%s %.*s %s", verb, (int)key.length, key.data, rest);
    assert_int_equal(actor_send(reader, command), CLIENT_READY);
    buffer_printf(dump, " %s", actor_reply(reader, order));
}

static void dump_key(Buffer *dump, Actor *reader, Slice key) {
    const Entry *entry = db_peek(reader->client.db, key);
    assert_true(value_is_sound(&entry->value));
    buffer_printf(dump, "\n%zu %.*s", db_index(reader->client.db), (int)key.length, key.data);
    dump_reply(dump, reader, "PEXPIRETIME", key, "", ORDER_AS_SENT);
    if (entry->value.type == TYPE_SET) {
        dump_reply(dump, reader, "SMEMBERS", key, "", ORDER_SORTED);
    } else if (entry->value.type == TYPE_ZSET) {
        dump_reply(dump, reader, "ZRANGE", key, "0 -1 WITHSCORES", ORDER_AS_SENT);
    } else {
        dump_reply(dump, reader, "GET", key, "", ORDER_AS_SENT);
    }
}

/* Takes the names from between the quotes of the reply, so they must be plain. */
static void dump_db(Buffer *dump, Actor *reader) {
    assert_int_equal(actor_send(reader, "KEYS *"), CLIENT_READY);
    Buffer names = {0};
    buffer_printf(&names, "%s", actor_reply(reader, ORDER_SORTED));
    for (const char *quote = strchr(names.data, '"'); quote;) {
        Slice key = {quote + 1, strcspn(quote + 1, "\"")};
        dump_key(dump, reader, key);
        quote = strchr(key.data + key.length + 1, '"');
    }
    buffer_release(&names);
}

Buffer rig_dump(Rig *rig) {
    size_t threshold = rig->settings.job_threshold;
    rig->settings.job_threshold = SIZE_MAX;
    Buffer dump = {0};
    buffer_printf(&dump, "keys:");
    Actor reader;
    actor_open(&reader, rig);
    for (size_t i = 0; i < RIG_DATABASES; i++) {
        reader.client.db = keyspace_db(rig->engine.keyspace, i);
        dump_db(&dump, &reader);
    }
    actor_close(&reader);
    rig->settings.job_threshold = threshold;
    return dump;
}
