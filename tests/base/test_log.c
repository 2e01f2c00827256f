#include "support/test.h"
#include "venn/base/log.h"

#include <regex.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* What logging `message` prints. Valid until the next call. */
static const char *logged(LogLevel level, const char *message) {
    static char text[4096];
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(fflush(stdout), 0);
    int saved = dup(STDOUT_FILENO);
    dup2(ends[1], STDOUT_FILENO);
    log_write(level, "%s", message);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    close(ends[1]);
    ssize_t length = read(ends[0], text, sizeof text - 1);
    close(ends[0]);
    assert_true(length >= 0);
    text[length] = '\0';
    return text;
}

static void assert_matches(const char *text, const char *pattern) {
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB), 0);
    int status = regexec(&regex, text, 0, NULL, 0);
    regfree(&regex);
    if (status != 0) {
        fail_msg("\"%s\" does not match %s", text, pattern);
    }
}

static void line_has_redis_layout(void **state) {
    (void)state;
    log_set_level(LOG_NOTICE);
    assert_matches(logged(LOG_NOTICE, "Ready"),
                   "^[0-9]+:M [0-9]{2} [A-Z][a-z]{2} [0-9]{4} [0-9:]{8}\\.[0-9]{3} \\* Ready\n$");
}

static void each_level_has_its_mark(void **state) {
    (void)state;
    log_set_level(LOG_DEBUG);
    assert_matches(logged(LOG_DEBUG, "x"), " \\. x\n$");
    assert_matches(logged(LOG_VERBOSE, "x"), " - x\n$");
    assert_matches(logged(LOG_WARNING, "x"), " # x\n$");
}

static void lines_below_the_level_are_dropped(void **state) {
    (void)state;
    log_set_level(LOG_WARNING);
    assert_string_equal(logged(LOG_NOTICE, "x"), "");
    assert_string_not_equal(logged(LOG_WARNING, "x"), "");
    log_set_level(LOG_NOTHING);
    assert_string_equal(logged(LOG_WARNING, "x"), "");
}

static void control_bytes_cannot_start_another_line(void **state) {
    (void)state;
    log_set_level(LOG_NOTICE);
    assert_non_null(strstr(logged(LOG_NOTICE, "a\r\nb\x7f"), " a\\x0d\\x0ab\\x7f\n"));
}

static void long_message_is_cut_but_still_ends_its_line(void **state) {
    (void)state;
    char message[3000] = {0};
    memset(message, 'x', sizeof message - 1);
    log_set_level(LOG_NOTICE);
    assert_matches(logged(LOG_NOTICE, message), " x{1023}\n$");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(line_has_redis_layout),
        cmocka_unit_test(each_level_has_its_mark),
        cmocka_unit_test(lines_below_the_level_are_dropped),
        cmocka_unit_test(control_bytes_cannot_start_another_line),
        cmocka_unit_test(long_message_is_cut_but_still_ends_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
