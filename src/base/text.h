/* Comparing and suggesting names. Case is ASCII case. */
#pragma once

#include <stdbool.h>

#include "base/memory.h"

/* NULL equals only NULL. */
bool sw_text_equal(const char *a, const char *b);
bool sw_text_equal_fold(const char *a, const char *b);
bool sw_text_starts_with(const char *text, const char *prefix);
char *sw_text_lower(sw_arena *arena, const char *text);

bool sw_strings_contain(const sw_strings *list, const char *text);
bool sw_strings_equal(const sw_strings *a, const sw_strings *b);
char *sw_strings_join(sw_arena *arena, const sw_strings *list, const char *separator);

/* Finds the name that the user probably meant: `sw_nearest n = {.typed = word};`, then offer
 * each candidate. `best` stays NULL when none is close. */
typedef struct sw_nearest {
    const char *typed;
    const char *best;
    size_t distance;
} sw_nearest;

void sw_nearest_offer(sw_nearest *nearest, const char *candidate);
