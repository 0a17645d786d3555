/* A user's SQL condition, and the part of it that SAP can be trusted to apply.
 *
 * What is pushed to SAP selects at least the rows that the condition does. The whole condition is
 * still applied here, since some services ignore $filter. */
#pragma once

#include "engine/engine.h"
#include "odata/model.h"

typedef struct sw_filter {
    const char *sql; /* In one spelling, whatever the user's layout. NULL without a condition. */
    json_t *tree;
    sw_strings columns; /* The names that it uses, in lower case. */
    int64_t limit;      /* From a final `limit N`; -1 without one. */
} sw_filter;

/* `text` may be NULL. */
SW_NODISCARD sw_status sw_filter_parse(sw_engine *engine, const char *text, sw_arena *arena,
                                       sw_filter *out, sw_error *err);

/* The value for $filter, or NULL. Deltas name the `stable` columns, which never change in a row,
 * and no other is then pushed: a row that stops matching must still arrive. It is NULL for a full
 * read. SW_INVALID if the set demands more than can be pushed. */
SW_NODISCARD sw_status sw_filter_push(sw_engine *engine, const sw_filter *filter,
                                      const sw_entity_set *set, const sw_strings *stable,
                                      sw_arena *arena, const char **out, sw_error *err);

/* SQL for those of the filter's conjuncts that use no other `columns`, or NULL without any. */
SW_NODISCARD sw_status sw_filter_part(sw_engine *engine, const sw_filter *filter,
                                      const sw_strings *columns, sw_arena *arena, const char **out,
                                      sw_error *err);
