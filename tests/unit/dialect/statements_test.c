#include "script.h"

#include "base/text.h"

static void reads_a_connection_with_every_kind_of_value(void **state SW_UNUSED)
{
    static const struct {
        const char *written;
        sw_value_kind kind;
        const char *text;
    } cases[] = {
        {"'it''s; -- \\'", SW_VALUE_STRING, "it's; -- \\"},
        {"E'\\t\\'\\\\'", SW_VALUE_STRING, "\t'\\"},
        {"$x$a'$$b$x$", SW_VALUE_STRING, "a'$$b"},
        {"007", SW_VALUE_NUMBER, "007"},
        {"-1.5", SW_VALUE_NUMBER, "-1.5"},
        {"Matnr", SW_VALUE_WORD, "Matnr"},
        {"true", SW_VALUE_WORD, "TRUE"},
        {"a.\"b c\"", SW_VALUE_WORD, "a.b c"},
        {"\"/BIC/ZFIELD\"", SW_VALUE_WORD, "/BIC/ZFIELD"},
        {"$event_date", SW_VALUE_WORD, "$event_date"},
        {"timestamp", SW_VALUE_WORD, "timestamp"},
        {"5   minutes", SW_VALUE_DURATION, "5 MINUTES"},
        {"TIMESTAMP '2026-01-01'", SW_VALUE_TIMESTAMP, "2026-01-01"},
        {"env('A')", SW_VALUE_ENV, "A"},
        {"FILE ( '/a b' )", SW_VALUE_FILE, "/a b"},
        {"(a='x' and b<-1 -- note\n)", SW_VALUE_GROUP, "a = 'x' AND b < -1"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_definition *connection = definition_of(
            sw_arena_printf(script_arena(), "create or replace Sap connection ERP x=%s days = 1",
                            cases[i].written));
        assert_int_equal(connection->kind, SW_OBJECT_CONNECTION);
        assert_string_equal(connection->connection_kind, "SAP");
        assert_string_equal(connection->name.name, "erp");
        assert_int_equal(connection->settings.count, 2);
        const sw_value *value = value_of(&connection->settings, "X");
        assert_int_equal(value->kind, cases[i].kind);
        assert_string_equal(value->text, cases[i].text);
        assert_string_equal(text_at(value->span), cases[i].written);
        assert_round_trip(connection);
    }
}

static const sw_value *group(const char *written)
{
    const char *text = sw_arena_printf(script_arena(), "CREATE S3 CONNECTION c X = %s", written);
    return value_of(&definition_of(text)->settings, "X");
}

static void tells_lists_from_other_groups(void **state SW_UNUSED)
{
    const sw_value *list = group("(MATNR,'it''s' , -2, \"a b\".c, $x, end,)");
    assert_true(list->is_list);
    assert_string_equal(sw_strings_join(script_arena(), &list->items, "|"),
                        "MATNR|it's|-2|a b.c|_x|end");
    assert_true(group("()")->is_list);
    assert_int_equal(group("()")->items.count, 0);
    assert_false(group("(a b)")->is_list);
    assert_false(group("(a, f(b))")->is_list);
    assert_false(group("(TYPE = CSV HEADER = ('a', 'b'))")->is_list);
}

static void gives_groups_one_layout(void **state SW_UNUSED)
{
    assert_string_equal(group("( a>=date '2020-01-01'or f ( x . y [1] )::int in(1,-2) )")->text,
                        "a >= DATE '2020-01-01' OR f(x.y[1])::int IN (1, -2)");
    assert_string_equal(group("(a- -1<>b||c->>'k'/**/ limit 5)")->text,
                        "a - -1 <> b || c ->> 'k' limit 5");
    assert_string_equal(group("(a = x'1f' or b = 'p' -- joined\n 'q')")->text,
                        "a = x'1f' OR b = 'p'\n'q'");
}

static void reads_a_table(void **state SW_UNUSED)
{
    const char *text =
        "CREATE ICEBERG TABLE IF NOT EXISTS Lake.Sap.\"Sales Items\" (\n"
        "  ID varchar(10) NOT NULL COMMENT 'Item''s number', amount numeric(15, 2), $seen long,\n"
        "  PRIMARY KEY (id, Day))\n"
        "A = 1 PARTITION BY $event_date, months(at), bucket(id, 16), truncate(4, id), day B = 2;";
    assert_true(statement_of(text)->conditional);
    assert_string_equal(rendered(text), "CREATE TABLE lake.sap.\"sales items\" (\n"
                                        "  id VARCHAR NOT NULL COMMENT 'Item''s number',\n"
                                        "  amount DECIMAL(15,2),\n"
                                        "  _seen BIGINT\n"
                                        ")\n"
                                        "  PRIMARY KEY (id, day)\n"
                                        "  PARTITIONED BY (_event_date, month(at), bucket(16, id), "
                                        "truncate(4, id), day)\n"
                                        "  A = 1\n"
                                        "  B = 2;");
    const sw_definition *table = definition_of(text);
    assert_string_equal(table->partitions.items[0].transform, "identity");
    assert_string_equal(table->partitions.items[2].transform, "bucket[16]");
    assert_string_equal(text_at(table->partitions.items[1].span), "months(at)");
    assert_string_equal(text_at(table->name.span), "Lake.Sap.\"Sales Items\"");
}

static void takes_each_spelling_of_a_key(void **state SW_UNUSED)
{
    const char *expected = rendered("CREATE TABLE d.t (a INT) PRIMARY KEY a PARTITIONED BY b");
    assert_string_equal(rendered("CREATE TABLE d.t (a INT PRIMARY KEY) PARTITIONED BY (b)"),
                        expected);
    assert_string_equal(rendered("create table d.t(a int,) partition by b primary key(a)"),
                        expected);
    assert_string_equal(rendered("CREATE TABLE d.t ()"), "CREATE TABLE d.t;");
}

static void knows_every_type(void **state SW_UNUSED)
{
    static const char *const cases[][2] = {
        {"STRING", "VARCHAR"},
        {"text", "VARCHAR"},
        {"INTEGER", "INTEGER"},
        {"BIGINT", "BIGINT"},
        {"REAL", "FLOAT"},
        {"FLOAT", "FLOAT"},
        {"DOUBLE PRECISION", "DOUBLE"},
        {"DECIMAL(38)", "DECIMAL(38,0)"},
        {"BOOLEAN", "BOOLEAN"},
        {"DATE", "DATE"},
        {"TIME", "TIME"},
        {"TIMESTAMP WITHOUT TIME ZONE", "TIMESTAMP"},
        {"TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"},
        {"TIMESTAMPTZ", "TIMESTAMPTZ"},
        {"UUID", "UUID"},
        {"BINARY", "BLOB"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_definition *table =
            definition_of(sw_arena_printf(script_arena(), "CREATE TABLE d.t (c %s)", cases[i][0]));
        assert_string_equal(sw_type_sql(script_arena(), &table->columns.items[0].field.type),
                            cases[i][1]);
        assert_round_trip(table);
    }
}

static void reads_a_job(void **state SW_UNUSED)
{
    assert_string_equal(rendered("create or replace sync job Load run_interval=5 minutes B='x' as\n"
                                 "copy from sap erp /* why */ Z = 1 B = (A,B) into sap.Materials"),
                        "CREATE SYNC JOB load\n"
                        "  B = 'x'\n"
                        "  RUN_INTERVAL = 5 MINUTES\n"
                        "AS COPY FROM SAP erp\n"
                        "  B = (A, B)\n"
                        "  Z = 1\n"
                        "INTO sap.materials;");
}

static void tells_kinds_connections_and_options_apart(void **state SW_UNUSED)
{
    static const char *const cases[][3] = {
        {"SAP EVENTS erp A = 1", "SAP EVENTS", "erp"},
        {"sap events events", "SAP EVENTS", "events"},
        {"KAFKA events TOPIC = 'a'", "KAFKA", "events"},
        {"FILES LOCATION = 'a/'", "FILES", NULL},
        {"FILES", "FILES", NULL},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_definition *job = definition_of(
            sw_arena_printf(script_arena(), "CREATE JOB j AS COPY FROM %s INTO d.t", cases[i][0]));
        assert_string_equal(job->source.kind, cases[i][1]);
        assert_true(sw_text_equal(job->source.connection.name, cases[i][2]));
        assert_round_trip(job);
    }
}

static void reads_a_view(void **state SW_UNUSED)
{
    assert_string_equal(
        rendered("create sync materialized view d.v a = 1 as\nselect  1 -- one\n, 2 -- two\n;"),
        "CREATE SYNC MATERIALIZED VIEW d.v\n  A = 1\nAS select  1 -- one\n, 2;");
}

static void reads_alter(void **state SW_UNUSED)
{
    const sw_statement *alter =
        statement_of("ALTER S3 CONNECTION c SET a = 1 SET b = 2, c = x, SET d = 4");
    assert_int_equal(alter->verb, SW_VERB_ALTER);
    assert_string_equal(alter->definition.connection_kind, "S3");
    assert_int_equal(alter->definition.settings.count, 4);

    alter = statement_of("ALTER TABLE d.t ADD COLUMN IF NOT EXISTS a INT COMMENT 'x' SET b = 1");
    assert_true(alter->conditional);
    assert_string_equal(alter->definition.columns.items[0].field.doc, "x");

    alter = statement_of("ALTER TABLE d.t ADD COLUMN a INT, ADD COLUMN IF NOT EXISTS b DATE");
    assert_false(alter->conditional);
    assert_false(alter->definition.columns.items[0].conditional);
    assert_true(alter->definition.columns.items[1].conditional);
}

static void reads_drop_and_show(void **state SW_UNUSED)
{
    static const struct {
        const char *text;
        sw_verb verb;
        sw_object_kind kind;
        const char *name;
    } cases[] = {
        {"DROP CONNECTION c", SW_VERB_DROP, SW_OBJECT_CONNECTION, "c"},
        {"DROP S3 CONNECTION IF EXISTS c", SW_VERB_DROP, SW_OBJECT_CONNECTION, "c"},
        {"DROP TABLE connection.t DELETE_DATA = TRUE", SW_VERB_DROP, SW_OBJECT_TABLE,
         "connection.t"},
        {"DROP JOB \"as\"", SW_VERB_DROP, SW_OBJECT_JOB, "\"as\""},
        {"DROP MATERIALIZED VIEW IF EXISTS if.as", SW_VERB_DROP, SW_OBJECT_VIEW, "if.as"},
        {"SHOW CONNECTIONS", SW_VERB_SHOW, SW_OBJECT_CONNECTION, ""},
        {"show tables", SW_VERB_SHOW, SW_OBJECT_TABLE, ""},
        {"SHOW JOBS", SW_VERB_SHOW, SW_OBJECT_JOB, ""},
        {"SHOW VIEWS", SW_VERB_SHOW, SW_OBJECT_VIEW, ""},
        {"SHOW MATERIALIZED VIEWS", SW_VERB_SHOW, SW_OBJECT_VIEW, ""},
        {"SHOW CREATE JOB j", SW_VERB_SHOW_CREATE, SW_OBJECT_JOB, "j"},
        {"SHOW CREATE MATERIALIZED VIEW c.d.v", SW_VERB_SHOW_CREATE, SW_OBJECT_VIEW, "c.d.v"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_statement *statement = statement_of(cases[i].text);
        assert_int_equal(statement->verb, cases[i].verb);
        assert_int_equal(statement->definition.kind, cases[i].kind);
        assert_int_equal(statement->conditional, strstr(cases[i].text, "IF EXISTS") != NULL);
        assert_string_equal(sw_name_text(script_arena(), &statement->definition.name),
                            cases[i].name);
        assert_string_equal(text_at(statement->span), cases[i].text);
    }
}

static void reads_files_as_people_save_them(void **state SW_UNUSED)
{
    static const char *const variants[] = {
        "\uFEFFCREATE MATERIALIZED VIEW sap.v AS\r\nSELECT a_b -- c\r\nFROM t;\r\n",
        "CREATE\tMATERIALIZED VIEW sap.v AS\rSELECT a_b -- c\rFROM t",
        "CREATE\u00A0MATERIALIZED\u3000VIEW\u2003sap.v AS\nSELECT\u00A0a_b\u202F-- c\nFROM "
        "t\u00A0;",
        "\u200BCRE\u00ADATE MATERIALIZED VIEW s\u200Bap.\u200Bv AS SELECT a_\u200Bb -- c\nFROM t;;",
    };
    for (size_t i = 0; i < SW_COUNT(variants); i++)
        assert_string_equal(rendered(variants[i]),
                            "CREATE MATERIALIZED VIEW sap.v\nAS SELECT a_b -- c\nFROM t;");
    assert_string_equal(group("('\u00A0\u200B’\r\n')")->items.items[0], "\u00A0\u200B’\r\n");
}

static void an_empty_script_has_no_statements(void **state SW_UNUSED)
{
    const script empty = parse_bytes((sw_slice){0}, NULL);
    assert_int_equal(empty.statements.count + empty.found.list.count, 0);
    const script comments = parse("-- a\n/* b /* c */ */ ;");
    assert_int_equal(comments.statements.count + comments.found.list.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        script_test(reads_a_connection_with_every_kind_of_value),
        script_test(tells_lists_from_other_groups),
        script_test(gives_groups_one_layout),
        script_test(reads_a_table),
        script_test(takes_each_spelling_of_a_key),
        script_test(knows_every_type),
        script_test(reads_a_job),
        script_test(tells_kinds_connections_and_options_apart),
        script_test(reads_a_view),
        script_test(reads_alter),
        script_test(reads_drop_and_show),
        script_test(reads_files_as_people_save_them),
        script_test(an_empty_script_has_no_statements),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
