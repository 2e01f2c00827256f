#include "crowd.h"

enum { KEYS = 70, PLACES = 2 * KEYS };

/* For each key of two databases, the turn at which each client joined, or 0. */
typedef struct {
    size_t joined[PLACES][CLIENTS];
} Model;

static Db *db_of(const Crowd *crowd, size_t place) {
    return keyspace_db(crowd->world.keyspace, place / KEYS);
}

/* Returns whether anybody waits there. */
static bool assert_list_agrees(const Crowd *crowd, const Model *model, size_t place) {
    size_t unseen = 0;
    for (size_t id = 0; id < CLIENTS; id++) {
        unseen += model->joined[place][id] > 0;
    }
    const Waitlist *list =
        waitlists_find(&crowd->watches.lists, db_of(crowd, place), key_of(place % KEYS));
    assert_int_equal(list != NULL, unseen > 0);
    if (!list) {
        return false;
    }
    assert_ptr_equal(list->db, db_of(crowd, place));
    assert_int_equal(number_of(list->key), place % KEYS);
    size_t last = 0;
    for (Link *link = list->waiters.next; link != &list->waiters; link = link->next, unseen--) {
        size_t turn = model->joined[place][CONTAINER_OF(link, Waiter, in_list)->client->id];
        assert_true(turn > last);
        last = turn;
    }
    assert_int_equal(unseen, 0);
    return true;
}

static void assert_agree(const Crowd *crowd, const Model *model) {
    size_t keys = 0;
    for (size_t place = 0; place < PLACES; place++) {
        keys += assert_list_agrees(crowd, model, place);
    }
    size_t clients = 0;
    for (size_t id = 0; id < CLIENTS; id++) {
        size_t signups = 0;
        for (size_t place = 0; place < PLACES; place++) {
            signups += model->joined[place][id] > 0;
        }
        assert_int_equal(crowd->clients[id].watched.count, signups);
        clients += signups > 0;
    }
    assert_int_equal(crowd->watches.lists.key_count, keys);
    assert_int_equal(crowd->watches.lists.client_count, clients);
}

static void step_randomly(Crowd *crowd, Model *model, size_t turn, Random *random) {
    Client *client = &crowd->clients[random_below(random, CLIENTS)];
    if (random_below(random, 12) == 0) {
        waitlists_leave_all(&crowd->watches.lists, &client->watched);
        for (size_t place = 0; place < PLACES; place++) {
            model->joined[place][client->id] = 0;
        }
        return;
    }
    size_t place = random_below(random, random_below(random, 2) ? 3 : PLACES);
    waitlists_join(&crowd->watches.lists, &client->watched, client, db_of(crowd, place),
                   key_of(place % KEYS));
    if (model->joined[place][client->id] == 0) {
        model->joined[place][client->id] = turn;
    }
}

static void lists_hold_each_client_once_in_order_of_first_arrival(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    Model model = {0};
    Random random = {1};
    for (size_t turn = 1; turn <= 5000; turn++) {
        step_randomly(&crowd, &model, turn, &random);
        assert_agree(&crowd, &model);
    }
    crowd_release(&crowd);
}

static void memory_comes_back_when_a_client_leaves_many_lists(void **state) {
    (void)state;
    Crowd crowd;
    crowd_init(&crowd);
    Client *client = &crowd.clients[0];
    size_t before = mem_used();
    for (size_t number = 0; number < 10000; number++) {
        waitlists_join(&crowd.watches.lists, &client->watched, client, client->db, key_of(number));
    }
    assert_int_equal(crowd.watches.lists.key_count, 10000);
    waitlists_leave_all(&crowd.watches.lists, &client->watched);
    assert_in_range(mem_used() - before, 0, 8192);
    crowd_release(&crowd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        balanced_test(lists_hold_each_client_once_in_order_of_first_arrival),
        balanced_test(memory_comes_back_when_a_client_leaves_many_lists),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
