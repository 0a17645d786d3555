/* SELECT statements as DuckDB's parser sees them: JSON trees, owned by the caller's arena. */
#pragma once

#include "engine/engine.h"

/* The tree of one SELECT. On a syntax error sw_engine_error_offset tells where. */
SW_NODISCARD sw_status sw_tree_parse(sw_engine *engine, const char *sql, sw_arena *arena,
                                     json_t **out, sw_error *err);

SW_NODISCARD sw_status sw_tree_sql(sw_engine *engine, const json_t *select, sw_arena *arena,
                                   const char **out, sw_error *err);
SW_NODISCARD sw_status sw_tree_expression_sql(sw_engine *engine, const json_t *expression,
                                              sw_arena *arena, const char **out, sw_error *err);

/* Whether the node's "type" is `type`, such as COLUMN_REF. */
bool sw_tree_is(const json_t *node, const char *type);

/* The last part of a COLUMN_REF's name; NULL for other nodes. */
const char *sw_tree_column(const json_t *node);

/* Every node of this type in `tree`, parents before children. */
typedef SW_LIST(json_t *) sw_nodes;
sw_nodes sw_tree_find(sw_arena *arena, json_t *tree, const char *type);
