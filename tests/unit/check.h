/* cmocka, and the assertions that tests of every layer share. Tests run in the project's root. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/error.h"

/* `call` reports through a sw_error named `err`. */
#define assert_ok(call)                             \
    do {                                            \
        if ((call) != SW_OK)                        \
            fail_msg("%s: %s", #call, err.message); \
    } while (0)

#define assert_contains(text, part)                          \
    do {                                                     \
        if (!strstr((text), (part)))                         \
            fail_msg("\"%s\" lacks \"%s\"", (text), (part)); \
    } while (0)

/* SplitMix64: a seed replays a failure on any machine. */
static inline uint64_t next_random(uint64_t *state)
{
    uint64_t z = *state += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}
