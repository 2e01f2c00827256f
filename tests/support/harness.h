/* Everything that a test of the real server needs:
 *
 *     static void sadd_counts_only_new_members(void **state) {
 *         TestClient *client = test_connect(*state);
 *         expect(client, "SADD s a b a", ":2");
 *         expect_any_order(client, "SMEMBERS s", "*[\"a\" \"b\"]");
 *     }
 *
 *     const struct CMUnitTest tests[] = {SERVER_TEST(sadd_counts_only_new_members)};
 */
#pragma once

#include "support/conversation.h"
#include "support/process.h"
#include "support/test.h"
#include "support/wire.h"

/* Gives a test a server of its own as `*state`, and stops it afterwards, pass or fail. */
#define SERVER_TEST(test) SERVER_TEST_WITH(test, "")
/* `flags` is a string literal. It becomes part of the name, so a test may be listed repeatedly. */
#define SERVER_TEST_WITH(test, flags)                                                              \
    { #test " " flags, test, test_server_setup, test_server_teardown, (void *)(flags) }
