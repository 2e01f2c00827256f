#include "base/slices.h"
#include "venn/base/buffer.h"

static void zeroed_buffer_is_an_empty_slice(void **state) {
    (void)state;
    Buffer buffer = {0};
    assert_non_null(buffer_slice(&buffer).data);
    assert_int_equal(buffer_slice(&buffer).length, 0);
}

static void appends_survive_growth(void **state) {
    (void)state;
    Buffer buffer = {0};
    for (size_t i = 0; i < 10000; i++) {
        buffer_append(&buffer, (Slice){&(char){(char)i}, 1});
    }
    assert_int_equal(buffer.length, 10000);
    for (size_t i = 0; i < buffer.length; i++) {
        assert_int_equal((unsigned char)buffer.data[i], i % 256);
    }
    buffer_release(&buffer);
}

static void reserve_makes_room_without_changing_the_contents(void **state) {
    (void)state;
    Buffer buffer = {0};
    buffer_append(&buffer, SLICE("abc"));
    char *room = buffer_reserve(&buffer, 1000);
    assert_ptr_equal(room, buffer.data + 3);
    assert_true(buffer.capacity >= 1003);
    assert_slice_equal(buffer_slice(&buffer), SLICE("abc"));
    buffer_release(&buffer);
}

static void printf_appends_text_of_any_length_without_its_nul(void **state) {
    (void)state;
    Buffer buffer = {0};
    buffer_printf(&buffer, "%s=%d", "a", 1);
    buffer_printf(&buffer, ",%c", 'b');
    assert_slice_equal(buffer_slice(&buffer), SLICE("a=1,b"));
    buffer_printf(&buffer, "%5000d", 7);
    assert_int_equal(buffer.length, 5005);
    assert_int_equal(buffer.data[5004], '7');
    buffer_release(&buffer);
}

static void release_frees_the_bytes_and_leaves_a_usable_buffer(void **state) {
    (void)state;
    size_t before = mem_used();
    Buffer buffer = {0};
    buffer_append(&buffer, SLICE("old"));
    buffer_release(&buffer);
    assert_int_equal(mem_used(), before);
    buffer_append(&buffer, SLICE("new"));
    assert_slice_equal(buffer_slice(&buffer), SLICE("new"));
    buffer_release(&buffer);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zeroed_buffer_is_an_empty_slice),
        cmocka_unit_test(appends_survive_growth),
        cmocka_unit_test(reserve_makes_room_without_changing_the_contents),
        cmocka_unit_test(printf_appends_text_of_any_length_without_its_nul),
        cmocka_unit_test(release_frees_the_bytes_and_leaves_a_usable_buffer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
