#include "support/test.h"
#include "venn/base/list.h"

#include <string.h>

typedef struct {
    char name;
    Link link;
} Item;

/* Checks the links in both directions. */
static void assert_list_spells(Link *head, const char *names) {
    Link *link = head;
    for (const char *name = names; *name; name++) {
        assert_ptr_equal(link->next->previous, link);
        link = link->next;
        assert_int_equal(CONTAINER_OF(link, Item, link)->name, *name);
    }
    assert_ptr_equal(link->next, head);
    assert_ptr_equal(head->previous, link);
    assert_int_equal(list_is_empty(head), *names == '\0');
}

static void list_fill(Link *head, Item *items, const char *names) {
    list_init(head);
    for (size_t i = 0; i < strlen(names); i++) {
        items[i].name = names[i];
        list_append(head, &items[i].link);
    }
}

static void append_goes_just_before_its_place(void **state) {
    (void)state;
    Link head;
    Item items[3];
    list_fill(&head, items, "abc");
    assert_list_spells(&head, "abc");
    Item extra = {.name = 'x'};
    list_append(&items[1].link, &extra.link);
    assert_list_spells(&head, "axbc");
}

static void remove_unlinks_and_may_be_repeated(void **state) {
    (void)state;
    Link head;
    Item items[3];
    list_fill(&head, items, "abc");
    list_remove(&items[1].link);
    list_remove(&items[1].link);
    assert_true(list_is_empty(&items[1].link));
    assert_list_spells(&head, "ac");
    list_remove(&items[0].link);
    list_remove(&items[2].link);
    assert_list_spells(&head, "");
}

static void take_all_moves_every_item_in_order(void **state) {
    (void)state;
    static const char *const lists[] = {"", "a", "abc"};
    for (size_t i = 0; i < sizeof lists / sizeof lists[0]; i++) {
        Link from;
        Link to;
        Item items[3];
        list_fill(&from, items, lists[i]);
        list_take_all(&to, &from);
        assert_list_spells(&to, lists[i]);
        assert_list_spells(&from, "");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(append_goes_just_before_its_place),
        cmocka_unit_test(remove_unlinks_and_may_be_repeated),
        cmocka_unit_test(take_all_moves_every_item_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
