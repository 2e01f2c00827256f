/* Whole snapshots: their records, deadlines and progress. */
#include "rdb_scene.h"
#include "venn/keyspace/eviction.h"

#include <errno.h>
#include <fcntl.h>

static void expect_in_db(void *db, Slice key, const Entry *entry) {
    const Entry *copy = db_peek(db, key);
    assert_non_null(copy);
    assert_int_equal(entry_deadline(copy), entry_deadline(entry));
    expect_same_value(&copy->value, &entry->value);
}

/* The middle database stays empty, and the values are several times the reader's window. */
static void fill(Scene *scene) {
    enum { BIG = 40000, SMALL_KEYS = 20000 };
    Random random = {2};
    for (Kind kind = 0; kind < KINDS; kind++) {
        Value value = random_value(kind, BIG, &world_limits, &random);
        put_value(scene->world.db, key_of(kind), value, kind % 2 ? NOW + kind : NO_DEADLINE);
    }
    Db *last = keyspace_db(scene->world.keyspace, DBS - 1);
    put_string(last, SLICE("-70000"), INT64_MAX);
    for (size_t i = 0; i < SMALL_KEYS; i++) {
        put_string(last, key_of(i), i % 3 ? NO_DEADLINE : NOW + (int64_t)i);
    }
}

static void snapshot_comes_back_with_its_databases_and_deadlines(void **state) {
    (void)state;
    Scene saved;
    scene_init(&saved);
    fill(&saved);
    for (int compress = 0; compress < 2; compress++) {
        Buffer file = scene_save(&saved, compress);
        assert_memory_equal(file.data, "REDIS0010", 9);
        Scene loaded;
        scene_init(&loaded);
        assert_true(scene_load(&loaded, buffer_slice(&file)));
        assert_int_equal(loaded.load.bytes_total, file.length);
        assert_int_equal(loaded.load.bytes_done, file.length);
        size_t keys = 0;
        for (size_t i = 0; i < DBS; i++) {
            Db *db = keyspace_db(loaded.world.keyspace, i);
            db_each(keyspace_db(saved.world.keyspace, i), NOW, expect_in_db, db);
            assert_int_equal(db_count(db), db_count(keyspace_db(saved.world.keyspace, i)));
            keys += db_count(db);
        }
        assert_int_equal(loaded.load.keys_loaded, keys);
        scene_release(&loaded);
        buffer_release(&file);
    }
    scene_release(&saved);
}

static void snapshot_loads_as_it_arrives_in_pieces_of_any_size(void **state) {
    (void)state;
    Scene saved;
    scene_init(&saved);
    fill(&saved);
    Buffer file = scene_save(&saved, true);
    for (size_t drop = 1; drop < file.length * 40; drop *= 41) {
        Scene loaded;
        scene_init(&loaded);
        assert_true(scene_load_trickle(&loaded, buffer_slice(&file), drop));
        for (size_t i = 0; i < DBS; i++) {
            db_each(keyspace_db(saved.world.keyspace, i), NOW, expect_in_db,
                    keyspace_db(loaded.world.keyspace, i));
        }
        scene_release(&loaded);
    }
    buffer_release(&file);
    scene_release(&saved);
}

static void expired_key_is_kept_only_in_the_base_of_a_log(void **state) {
    (void)state;
    Scene scene;
    scene_init(&scene);
    put_string(scene.world.db, SLICE("gone"), NOW - 1);
    put_string(scene.world.db, SLICE("last moment"), NOW);
    Buffer file = scene_save(&scene, true);
    db_flush(scene.world.db, NOW);
    assert_true(scene_load(&scene, buffer_slice(&file)));
    assert_null(db_peek(scene.world.db, SLICE("gone")));
    assert_int_equal(scene.load.keys_loaded, 1);
    assert_int_equal(scene.load.keys_expired, 1);

    db_flush(scene.world.db, NOW);
    size_t snapshot_size = file.length;
    buffer_append(&file, SLICE("*1\r\n$4\r\nPING\r\n"));
    int fd = file_holding(buffer_slice(&file));
    uint64_t size;
    scene.load.bytes_done = 100;
    scene.load.bytes_total = 9000;
    assert_true(rdb_load_log_base(&scene.load, fd, "base", &size));
    assert_int_equal(size, snapshot_size);
    assert_int_equal(scene.load.bytes_done, 100 + snapshot_size);
    assert_int_equal(scene.load.bytes_total, 9000);
    assert_int_equal(entry_deadline(db_peek(scene.world.db, SLICE("gone"))), NOW - 1);
    close(fd);
    buffer_release(&file);
    scene_release(&scene);
}

static void records_that_only_the_peers_write_are_read(void **state) {
    (void)state;
    // clang-format off
    Slice file = SNAPSHOT(
        "\xfa\x04some\xc0\x40"                                       /* AUX */
        "\xf7\x81\0\0\0\0\0\0\0\x01" "\x02\x02" "\x01\x07" "\x03" "four" /* a module's data */
        "\x04" "an eight" "\x05\x01s" "\0"
        "\xfe\x01" "\xfb\x03\x01" "\xf4\x40\x99\x03\x01"             /* database 1, sizes */
        "\xfd\xd0\x07\0\0" "\xf8\x3c" "\0\x01x\x01v"                 /* second 2000, idle 60 */
        "\xf9\x05" "\0\x01y\x01v"                                    /* frequency */
        "\xfc\0\0\0\0\0\0\0\0" "\0\x01z\x01v"                        /* expired in 1970 */
        "\x02\x01w\0");                                              /* no members */
    // clang-format on
    Scene scene;
    scene_init(&scene);
    assert_true(scene_load(&scene, file));
    assert_int_equal(db_count(scene.world.other_db), 2);
    const Entry *x = db_peek(scene.world.other_db, SLICE("x"));
    const Entry *y = db_peek(scene.world.other_db, SLICE("y"));
    assert_int_equal(entry_deadline(x), 2000000);
    assert_int_equal(entry_idle_seconds(x, NOW), 60);
    assert_int_equal(entry_deadline(y), NO_DEADLINE);
    assert_int_equal(entry_idle_seconds(y, NOW), 0);
    scene_release(&scene);
}

static void oldest_and_newest_versions_are_read(void **state) {
    (void)state;
    const Slice files[] = {SLICE("REDIS0001\0\x01k\x01v\xff"), SNAPSHOT("\0\x01k\x01v"),
                           SLICE("VALKEY080\0\x01k\x01v\xff" NO_CHECKSUM)};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Scene scene;
        scene_init(&scene);
        assert_true(scene_load(&scene, files[i]));
        assert_non_null(db_peek(scene.world.db, SLICE("k")));
        scene_release(&scene);
    }
}

static size_t reports;

static bool stop_at_the_second_report(Load *load) {
    reports++;
    assert_int_equal(load->bytes_done >> 20, reports);
    assert_true(load->bytes_done < load->bytes_total);
    return reports < 2;
}

static void progress_within_one_value_can_stop_the_load(void **state) {
    (void)state;
    Scene scene;
    scene_init(&scene);
    Random random = {3};
    put_value(scene.world.db, SLICE("k"), random_text(300000, &random), NO_DEADLINE);
    Buffer file = scene_save(&scene, false);
    db_flush(scene.world.db, NOW);
    scene.load.progress = stop_at_the_second_report;
    assert_false(scene_load(&scene, buffer_slice(&file)));
    assert_int_equal(reports, 2);
    assert_non_null(strstr(scene.load.error.data, "the load was stopped"));
    assert_int_equal(db_count(scene.world.db), 0);
    buffer_release(&file);
    scene_release(&scene);
}

static void errors_of_the_system_are_reported(void **state) {
    (void)state;
    Scene scene;
    scene_init(&scene);
    int fd = open("/dev/full", O_WRONLY);
    assert_int_equal(rdb_write(scene.world.keyspace, (RdbOptions){0}, fd), ENOSPC);
    close(fd);
    assert_false(rdb_load(&scene.load, "/dev/null/dump.rdb"));
    assert_string_equal(scene.load.error.data, "/dev/null/dump.rdb: Not a directory");
    scene_release(&scene);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(snapshot_comes_back_with_its_databases_and_deadlines),
        balanced_test(snapshot_loads_as_it_arrives_in_pieces_of_any_size),
        balanced_test(expired_key_is_kept_only_in_the_base_of_a_log),
        balanced_test(records_that_only_the_peers_write_are_read),
        balanced_test(oldest_and_newest_versions_are_read),
        balanced_test(progress_within_one_value_can_stop_the_load),
        balanced_test(errors_of_the_system_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
