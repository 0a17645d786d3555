#include "script.h"

static const char *sql_of(const char *text, const sw_strings *parameters)
{
    const sw_statement *statement = statement_with(text, parameters);
    assert_int_equal(statement->verb, SW_VERB_QUERY);
    return statement->definition.query.sql;
}

static void finds_the_end_of_a_query(void **state SW_UNUSED)
{
    static const char *const queries[] = {
        "SELECT ';', \";\", '\\', '$x'",
        "WITH a AS (SELECT E'\\';$x') FROM a",
        "SELECT e'a' -- joined\n'\\';'",
        "VALUES ($$;'$x$$, $t$ $$; $t$)",
        "FROM t /* ; /* ' */ $x; */ -- ; ${x}\n WHERE a$b = $1",
        "(SELECT 1 AS create FROM t) UNION (SELECT t.create x FROM t)",
        "TABLE d.t",
        "describe d.t",
        "SUMMARIZE d.t",
        "EXPLAIN SELECT 1",
        "PIVOT t ON a",
        "UNPIVOT t ON a",
    };
    for (size_t i = 0; i < SW_COUNT(queries); i++) {
        const char *text = sw_arena_printf(script_arena(), "/**/ %s -- end\n; -- more", queries[i]);
        assert_string_equal(sql_of(text, parameters_of(NULL)), queries[i]);
    }
}

static void renames_system_columns(void **state SW_UNUSED)
{
    assert_string_equal(sql_of("SELECT $A, s.$b, \"$c\", \"$ d\", $e\"f\"", NULL),
                        "SELECT \"_a\", s.\"_b\", \"_c\", \"$ d\", \"_e\" \"f\"");
}

static void substitutes_parameters_as_values(void **state SW_UNUSED)
{
    const sw_strings *parameters = parameters_of("a=old", "a=x'); --${b}\\", "ab=no", "n=5", NULL);
    assert_string_equal(
        sql_of("SELECT ${a}, '<${n}>', E'${a}', $$${a}$$ /* ${c} */, '${1}'", parameters),
        "SELECT 'x''); --${b}\\', '<5>', E'x''); --${b}\\\\', $$${a}$$ /* ${c} */, "
        "'${1}'");
    assert_string_equal(sql_of("SELECT '${a}', \"${a}\"", NULL), "SELECT '${a}', \"${a}\"");

    const sw_definition *connection =
        &statement_with("CREATE S3 CONNECTION c A = ${a} B = 'n${n}' C = ${n} MINUTES "
                        "D = (${a}, 1) E = env(${n})",
                        parameters)
             ->definition;
    const sw_settings *settings = &connection->settings;
    assert_int_equal(value_of(settings, "A")->kind, SW_VALUE_STRING);
    assert_string_equal(value_of(settings, "A")->text, "x'); --${b}\\");
    assert_string_equal(value_of(settings, "B")->text, "n5");
    assert_int_equal(value_of(settings, "C")->kind, SW_VALUE_DURATION);
    assert_string_equal(value_of(settings, "C")->text, "5 MINUTES");
    assert_string_equal(value_of(settings, "D")->items.items[0], "x'); --${b}\\");
    assert_string_equal(value_of(settings, "E")->text, "5");
    assert_round_trip(connection);
}

/* DuckDB is the judge of what a literal means. */
static void duckdb_reads_any_parameter_back(void **state SW_UNUSED)
{
    static const char *const pieces[] = {"'", "\\", "\"", "$$", "${v}", ";", "--", "/*", "\n", "é"};
    duckdb_database database = NULL;
    duckdb_connection connection = NULL;
    assert_int_equal(duckdb_open(NULL, &database), DuckDBSuccess);
    assert_int_equal(duckdb_connect(database, &connection), DuckDBSuccess);
    uint64_t seed = 1;
    for (int round = 0; round < 100; round++) {
        SW_AUTO(sw_buf) pair = {0};
        sw_buf_add(&pair, "v=");
        for (int i = 0; i < 5; i++)
            sw_buf_add(&pair, pieces[next_random(&seed) % SW_COUNT(pieces)]);
        const char *sql = sql_of("SELECT ${v}, '${v}', E'${v}', E'' -- joined\n'${v}'",
                                 parameters_of(pair.data, NULL));
        duckdb_result result;
        if (duckdb_query(connection, sql, &result) != DuckDBSuccess)
            fail_msg("%s: %s", sql, duckdb_result_error(&result));
        assert_int_equal(duckdb_column_count(&result), 4);
        duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
        for (idx_t i = 0; i < 4; i++) {
            duckdb_string_t *cell = duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk, i));
            assert_string_equal(sw_arena_copy(script_arena(), duckdb_string_t_data(cell),
                                              duckdb_string_t_length(*cell)),
                                pair.data + 2);
        }
        duckdb_destroy_data_chunk(&chunk);
        duckdb_destroy_result(&result);
    }
    duckdb_disconnect(&connection);
    duckdb_close(&database);
}

static const char *located(const sw_query *query, const char *part)
{
    return text_at(sw_query_locate(query, (size_t)(strstr(query->sql, part) - query->sql)));
}

static void locates_tokens_in_the_users_text(void **state SW_UNUSED)
{
    const sw_query *query =
        &statement_with(
             "CREATE MATERIALIZED VIEW d.v AS\r\nSELECT\u00A0${p}, $x,\r\n wrong FROM t;",
             parameters_of("p=a long value", NULL))
             ->definition.query;
    assert_string_equal(sql_of("SELECT 1e\u200B1", NULL), "SELECT 1 e1");
    assert_string_equal(located(query, "SELECT"), "SELECT");
    assert_string_equal(located(query, "long"), "${p}");
    assert_string_equal(located(query, "\"_x"), "$x");
    assert_string_equal(located(query, " wrong"), "wrong");
    assert_string_equal(text_at(sw_query_locate(query, strlen(query->sql) + 9)), "t");
}

static void lists_dotted_names(void **state SW_UNUSED)
{
    const sw_query *query = &definition_of("SELECT m.*, 'x.y', f(1).a.b, main.sum(1), c.d.e.f\n"
                                           "FROM Sap . \"M m\", sap.\"m m\" -- no.name\n, c.d.e")
                                 ->query;
    const sw_names names = sw_query_dotted_names(script_arena(), query);
    SW_AUTO(sw_buf) listed = {0};
    SW_EACH (name, &names)
        sw_buf_printf(&listed, "%s=%s|", sw_name_text(script_arena(), name), text_at(name->span));
    assert_string_equal(sw_buf_text(&listed), "c.d=c.d|c.d.e=c.d.e|sap.\"m m\"=Sap . \"M m\"|");
}

static void knows_when_a_shell_has_a_whole_statement(void **state SW_UNUSED)
{
    assert_true(sw_parse_is_complete("SELECT 1;"));
    assert_true(sw_parse_is_complete("SELECT ';'; -- done\n"));
    static const char *const partial[] = {"",
                                          "SELECT 1",
                                          "SELECT ';",
                                          "SELECT $$;",
                                          "SELECT 1 --;",
                                          "SELECT 1; /*",
                                          "SELECT 1; x",
                                          "SELECT E'\\';"};
    for (size_t i = 0; i < SW_COUNT(partial); i++)
        assert_false(sw_parse_is_complete(partial[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        script_test(finds_the_end_of_a_query),
        script_test(renames_system_columns),
        script_test(substitutes_parameters_as_values),
        script_test(duckdb_reads_any_parameter_back),
        script_test(locates_tokens_in_the_users_text),
        script_test(lists_dotted_names),
        script_test(knows_when_a_shell_has_a_whole_statement),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
