#include "engine/tree.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/internal.h"
#include "engine/sql.h"

/* Trees hold unsigned 64-bit numbers, which jansson refuses; these wrap and unwrap them. */
#define WRAP_LARGE "'([a-z]\":)(\\d{19,})([,}])', '\\1{\"large\":\"\\2\"}\\3', 'g'"
#define UNWRAP_LARGE "'\\{\"large\":\"(\\d+)\"\\}', '\\1', 'g'"

sw_status sw_tree_parse(sw_engine *engine, const char *sql, sw_arena *arena, json_t **out,
                        sw_error *err)
{
    sw_strings cells;
    SW_TRY(
        sw_engine_cells(engine,
                        sw_arena_printf(arena, "SELECT regexp_replace(json_serialize_sql(%s), %s)",
                                        sw_sql_string(arena, sql), WRAP_LARGE),
                        arena, &cells, err));
    const json_t *parsed = sw_json_parse(arena, cells.items[0]);
    const char *position = sw_json_text(parsed, "position");
    engine->error_offset = position ? strtoll(position, NULL, 10) : -1;
    if (sw_json_flag(parsed, "error") &&
        sw_text_equal(sw_json_text(parsed, "error_type"), "parser"))
        return sw_fail(err, SW_INVALID, "%s", sw_json_text(parsed, "error_message"));

    const json_t *statements = json_object_get(parsed, "statements");
    if (json_array_size(statements) != 1)
        return sw_fail(err, SW_INVALID, "expected one SELECT whose columns do not depend on data");
    *out = json_object_get(json_array_get(statements, 0), "node");
    return SW_OK;
}

/* DuckDB spells the DOUBLE 1e0 as 1.0, which it would read back as a DECIMAL. */
static json_t *with_doubles_cast(sw_arena *arena, const json_t *tree)
{
    json_t *copy = sw_arena_json(arena, json_deep_copy(tree));
    const sw_nodes constants = sw_tree_find(arena, copy, "VALUE_CONSTANT");
    SW_EACH (constant, &constants) {
        json_t *value = json_object_get(*constant, "value");
        json_t *type = json_object_get(value, "type");
        if (!sw_text_equal(sw_json_text(type, "id"), "DOUBLE"))
            continue;
        const char *digits = sw_arena_json_text(arena, json_object_get(value, "value"));
        json_t *text =
            json_pack("{ss ss s{s{ss} sb ss}}", "class", "CONSTANT", "type", "VALUE_CONSTANT",
                      "value", "type", "id", "VARCHAR", "is_null", false, "value", digits);
        json_object_update_new(*constant, json_pack("{ss ss so sO sb}", "class", "CAST", "type",
                                                    "OPERATOR_CAST", "child", text, "cast_type",
                                                    type, "try_cast", false));
        json_object_del(*constant, "value");
    }
    return copy;
}

sw_status sw_tree_sql(sw_engine *engine, const json_t *select, sw_arena *arena, const char **out,
                      sw_error *err)
{
    const char *document =
        sw_arena_printf(arena, "{\"error\":false,\"statements\":[{\"node\":%s}]}",
                        sw_arena_json_text(arena, with_doubles_cast(arena, select)));
    sw_strings cells;
    SW_TRY(sw_engine_cells(engine,
                           sw_arena_printf(arena,
                                           "SELECT json_deserialize_sql(regexp_replace(%s, %s))",
                                           sw_sql_string(arena, document), UNWRAP_LARGE),
                           arena, &cells, err));
    *out = cells.items[0];
    return SW_OK;
}

sw_status sw_tree_expression_sql(sw_engine *engine, const json_t *expression, sw_arena *arena,
                                 const char **out, sw_error *err)
{
    json_t *select = NULL;
    SW_TRY(sw_tree_parse(engine, "SELECT 1", arena, &select, err));
    json_object_set_new(select, "select_list", json_pack("[O]", expression));
    SW_TRY(sw_tree_sql(engine, select, arena, out, err));
    *out += strlen("SELECT ");
    return SW_OK;
}

bool sw_tree_is(const json_t *node, const char *type)
{
    return sw_text_equal(sw_json_text(node, "type"), type);
}

const char *sw_tree_column(const json_t *node)
{
    const json_t *names = json_object_get(node, "column_names");
    if (!sw_tree_is(node, "COLUMN_REF"))
        return NULL;
    return json_string_value(json_array_get(names, json_array_size(names) - 1));
}

static void find(sw_arena *arena, json_t *tree, const char *type, sw_nodes *found)
{
    if (sw_tree_is(tree, type))
        SW_PUSH(arena, found, tree);
    for (size_t i = 0; i < json_array_size(tree); i++)
        find(arena, json_array_get(tree, i), type, found);
    for (void *member = json_object_iter(tree); member;
         member = json_object_iter_next(tree, member))
        find(arena, json_object_iter_value(member), type, found);
}

sw_nodes sw_tree_find(sw_arena *arena, json_t *tree, const char *type)
{
    sw_nodes found = {0};
    find(arena, tree, type, &found);
    return found;
}
