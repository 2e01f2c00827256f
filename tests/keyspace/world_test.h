/* WORLD_TEST, for a cmocka test that takes a world. */
#pragma once

#include "support/test.h"
#include "venn/base/mem.h"
#include "world.h"

/* The state is the test itself, which gets a world and must leave no memory behind. */
typedef struct {
    void (*run)(World *world);
} Scenario;

static inline void in_a_world(void **state) {
    size_t memory = mem_used();
    World world;
    world_init(&world);
    ((const Scenario *)*state)->run(&world);
    world_release(&world);
    assert_int_equal(mem_used(), memory);
}

// clang-format off
#define WORLD_TEST(test) {#test, in_a_world, NULL, NULL, &(Scenario){test}}
// clang-format on
