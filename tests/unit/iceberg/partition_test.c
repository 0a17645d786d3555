#include "iceberg/partition.h"

#include "fixture.h"

static duckdb_connection connect_in_another_zone(void)
{
    duckdb_connection duck = connect_duckdb();
    assert_ok(sw_partition_register_functions(duck, &err));
    query(duck, "SET TimeZone = 'Asia/Kolkata'");
    return duck;
}

/* Also checks the result's type, and that a NULL in the same batch stays NULL. */
static const char *transformed(duckdb_connection duck, sw_type type, const char *transform,
                               const char *text)
{
    sw_table_layout layout = {.location = root};
    add_column(&layout.columns, "v", type);
    SW_PUSH(&arena, &layout.partitions, (sw_partition_request){"v", transform});
    const sw_partition_field *field = &new_table(layout)->spec->fields.items[0];
    const char *sql = sw_arena_printf(
        &arena,
        "SELECT CASE WHEN count(p) FILTER (v IS NULL) = 0 AND typeof(max(p)) = '%s' "
        "THEN max(p)::VARCHAR ELSE 'wrong' END "
        "FROM (SELECT v, %s p FROM (VALUES (NULL), ('%s'::%s), (NULL)) t(v))",
        sw_type_sql(&arena, &field->result), sw_partition_sql(&arena, field, &type, "v"), text,
        sw_type_sql(&arena, &type));
    return query(duck, sql);
}

static void buckets_follow_the_specifications_vectors(SW_UNUSED void **state)
{
    const struct {
        sw_type type;
        const char *text;
        int32_t hash;
    } cases[] = {
        {TYPE(SW_INT), "34", 2017239379},
        {TYPE(SW_LONG), "34", 2017239379},
        {DECIMAL(4, 2), "14.20", -500754589},
        {DECIMAL(9, 2), "14.20", -500754589},
        {DECIMAL(18, 2), "14.20", -500754589},
        {DECIMAL(38, 2), "14.20", -500754589},
        {TYPE(SW_DATE), "2017-11-16", -653330422},
        {TYPE(SW_TIME), "22:31:08", -662762989},
        {TYPE(SW_TIMESTAMP), "2017-11-16 22:31:08", -2047944441},
        {TYPE(SW_TIMESTAMP), "2017-11-16 22:31:08.000001", -1207196810},
        {TYPE(SW_TIMESTAMPTZ), "2017-11-16 14:31:08-08", -2047944441},
        {TYPE(SW_STRING), "iceberg", 1210000089},
        {TYPE(SW_STRING), "", 0},
        {TYPE(SW_UUID), "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
        {TYPE(SW_BINARY), "\\x00\\x01\\x02\\x03", -188683207},
    };
    duckdb_connection duck = connect_in_another_zone();
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const int32_t positive = cases[i].hash & INT32_MAX;
        assert_string_equal(transformed(duck, cases[i].type, "bucket[2147483647]", cases[i].text),
                            sw_arena_printf(&arena, "%d", positive));
        assert_string_equal(transformed(duck, cases[i].type, "bucket[10]", cases[i].text),
                            sw_arena_printf(&arena, "%d", positive % 10));
    }
    assert_contains(query(duck, "SELECT sapwood_iceberg_bucket(1, 0)"), "must be positive");
    assert_contains(query(duck, "SELECT sapwood_iceberg_bucket([1], 2)"), "no buckets");
}

static void other_transforms_round_down(SW_UNUSED void **state)
{
    const struct {
        sw_type type;
        const char *transform;
        const char *text;
        const char *expected;
    } cases[] = {
        {TYPE(SW_STRING), "identity", "a", "a"},
        {TYPE(SW_STRING), "void", "a", "NULL"},
        {TYPE(SW_DATE), "year", "1969-12-31", "-1"},
        {TYPE(SW_DATE), "year", "0001-01-01 (BC)", "-1970"},
        {TYPE(SW_DATE), "month", "1969-12-31", "-1"},
        {TYPE(SW_DATE), "month", "2017-11-16", "574"},
        {TYPE(SW_DATE), "day", "9999-12-31", "9999-12-31"},
        {TYPE(SW_TIMESTAMP), "day", "1969-12-31 23:59:59.999999", "1969-12-31"},
        {TYPE(SW_TIMESTAMP), "hour", "1969-12-31 23:59:59.999999", "-1"},
        {TYPE(SW_TIMESTAMP), "hour", "1969-12-31 23:00:00", "-1"},
        {TYPE(SW_TIMESTAMP), "hour", "2017-11-16 22:31:08", "419686"},
        {TYPE(SW_TIMESTAMPTZ), "year", "1969-12-31 23:45:00+00", "-1"},
        {TYPE(SW_TIMESTAMPTZ), "month", "1970-01-31 23:45:00+00", "0"},
        {TYPE(SW_TIMESTAMPTZ), "day", "2020-02-29 23:45:00+00", "2020-02-29"},
        {TYPE(SW_TIMESTAMPTZ), "hour", "1970-01-01 00:45:00+00", "0"},
        {TYPE(SW_INT), "truncate[10]", "1", "0"},
        {TYPE(SW_INT), "truncate[10]", "-1", "-10"},
        {TYPE(SW_INT), "truncate[10]", "-10", "-10"},
        {TYPE(SW_INT), "truncate[2147483647]", "2147483646", "0"},
        {TYPE(SW_LONG), "truncate[10]", "9223372036854775807", "9223372036854775800"},
        {DECIMAL(4, 2), "truncate[50]", "10.65", "10.50"},
        {DECIMAL(4, 2), "truncate[50]", "-0.01", "-0.50"},
        {DECIMAL(2, 0), "truncate[1000]", "99", "0"},
        {DECIMAL(38, 4), "truncate[7]", "-1000000000000000000000000000000000.0001",
         "-1000000000000000000000000000000000.0004"},
        {DECIMAL(38, 38), "truncate[10]", "-.00000000000000000000000000000000000001",
         "-.00000000000000000000000000000000000010"},
        {TYPE(SW_STRING), "truncate[3]", "iceberg", "ice"},
        {TYPE(SW_STRING), "truncate[2]", "\U0001f600e\u0301", "\U0001f600e"},
        {TYPE(SW_STRING), "truncate[2147483647]", "é", "é"},
        {TYPE(SW_BINARY), "truncate[2]", "\\xFF\\x00\\x01", "\\xFF\\x00"},
        {TYPE(SW_BINARY), "truncate[2]", "", ""},
    };
    duckdb_connection duck = connect_in_another_zone();
    for (size_t i = 0; i < SW_COUNT(cases); i++)
        assert_string_equal(transformed(duck, cases[i].type, cases[i].transform, cases[i].text),
                            cases[i].expected);
}

static void a_value_without_a_partition_is_an_error(SW_UNUSED void **state)
{
    duckdb_connection duck = connect_in_another_zone();
    assert_contains(transformed(duck, TYPE(SW_DATE), "year", "infinity"), "no partition");
    assert_contains(transformed(duck, TYPE(SW_TIMESTAMPTZ), "hour", "-infinity"), "no partition");
    assert_contains(transformed(duck, TYPE(SW_INT), "truncate[10]", "-2147483648"), "Overflow");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(buckets_follow_the_specifications_vectors),
        TEST(other_transforms_round_down),
        TEST(a_value_without_a_partition_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
