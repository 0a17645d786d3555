#include "odata/literal.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "engine/sql.h"
#include "engine/tree.h"

/* For each type that can be pushed: the DuckDB type with its range, where that is not the column's,
 * and SQL that spells the value `v`. */
static const struct {
    sw_edm edm;
    const char *range;
    const char *spelling;
} spellings[] = {
    {SW_EDM_BOOLEAN, NULL, "v::VARCHAR"},
    {SW_EDM_BYTE, "UTINYINT", "v::VARCHAR"},
    {SW_EDM_SBYTE, "TINYINT", "v::VARCHAR"},
    {SW_EDM_INT16, "SMALLINT", "v::VARCHAR"},
    {SW_EDM_INT32, NULL, "v::VARCHAR"},
    {SW_EDM_INT64, NULL, "v || 'L'"},
    {SW_EDM_DECIMAL, NULL, "regexp_replace(v::VARCHAR, '^(-?)\\.', '\\10.') || 'M'"},
    {SW_EDM_GUID, NULL, "'guid''' || v || ''''"},
    {SW_EDM_DATETIME, NULL,
     "if(v = date_trunc('second', v) AND year(v) BETWEEN 1600 AND 9999,"
     " strftime(v, 'datetime''%Y-%m-%dT%H:%M:%S'''), NULL)"},
    {SW_EDM_DATETIMEOFFSET, NULL,
     "if(v = date_trunc('second', v) AND year(v) BETWEEN 1600 AND 9999,"
     " strftime(v, 'datetimeoffset''%Y-%m-%dT%H:%M:%SZ'''), NULL)"},
};

/* Against any other type SQL would cast the column, and '001' would equal 1. */
static const char *string_literal(const sw_property *property, const json_t *constant,
                                  sw_arena *arena)
{
    const json_t *value = json_object_get(constant, "value");
    const char *text = sw_json_text(value, "value");
    if (!text || !sw_text_equal(sw_json_text(json_object_get(value, "type"), "id"), "VARCHAR"))
        return NULL;
    /* SAP refuses a literal that is longer than the field. */
    const bool fits = !property->max_length || strlen(text) <= (size_t)property->max_length;
    return fits ? sw_sql_string(arena, text) : NULL;
}

const char *sw_literal(sw_engine *engine, const sw_property *property, const json_t *constant,
                       sw_arena *arena)
{
    if (property->type.kind == SW_STRING)
        return property->edm == SW_EDM_STRING ? string_literal(property, constant, arena) : NULL;
    const json_t *inner =
        sw_tree_is(constant, "OPERATOR_CAST") ? json_object_get(constant, "child") : constant;
    const char *sql = NULL;
    sw_error ignored; /* Then the condition is applied here alone, which reports any fault in it. */
    if (!sw_tree_is(inner, "VALUE_CONSTANT") ||
        sw_tree_expression_sql(engine, constant, arena, &sql, &ignored) != SW_OK)
        return NULL;

    for (size_t i = 0; i < SW_COUNT(spellings); i++) {
        if (spellings[i].edm != property->edm)
            continue;
        const char *type =
            spellings[i].range ? spellings[i].range : sw_type_sql(arena, &property->type);
        const char *query =
            sw_arena_printf(arena, "SELECT %s FROM (SELECT TRY_CAST(%s AS %s) AS v) WHERE v = %s",
                            spellings[i].spelling, sql, type, sql);
        sw_strings cells;
        if (sw_engine_cells(engine, query, arena, &cells, &ignored) == SW_OK && cells.count)
            return cells.items[0];
    }
    return NULL;
}
