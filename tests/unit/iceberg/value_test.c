#include "iceberg/value.h"

#include <inttypes.h>

#include "fixture.h"
#include "iceberg/number.h"

#define NINES "99999999999999999999999999999999999999"
#define FIFTEEN "abcdefghijklmno"
#define LAST "\U0010ffff"
#define FOUR(text) text text text text

static void values_have_the_specified_bytes(SW_UNUSED void **state)
{
    const struct {
        sw_type type;
        const char *text;
        const char *bytes;
    } cases[] = {
        {TYPE(SW_BOOLEAN), "true", "01"},
        {TYPE(SW_BOOLEAN), "0", "00"},
        {TYPE(SW_INT), "-2147483648", "00000080"},
        {TYPE(SW_LONG), "-9223372036854775808", "0000000000000080"},
        {TYPE(SW_LONG), "258", "0201000000000000"},
        {TYPE(SW_FLOAT), "0.1", "cdcccc3d"},
        {TYPE(SW_FLOAT), "1e-45", "01000000"},
        {TYPE(SW_FLOAT), "-nan", "0000c07f"},
        {TYPE(SW_DOUBLE), "-inf", "000000000000f0ff"},
        {DECIMAL(4, 2), "14.20", "058c"},
        {DECIMAL(4, 2), "14.2", "058c"},
        {DECIMAL(4, 2), "1.28", "0080"},
        {DECIMAL(4, 2), "-1.28", "80"},
        {DECIMAL(4, 2), "-1.29", "ff7f"},
        {DECIMAL(2, 2), ".00", "00"},
        {DECIMAL(38, 0), NINES, "4b3b4ca85a86c47a098a223fffffffff"},
        {DECIMAL(38, 38), "-." NINES, "b4c4b357a5793b85f675ddc000000001"},
        {TYPE(SW_DATE), "1969-12-31", "ffffffff"},
        {TYPE(SW_TIME), "00:00:01.5", "60e3160000000000"},
        {TYPE(SW_TIMESTAMP), "1969-12-31 23:59:59.999999", "ffffffffffffffff"},
        {TYPE(SW_TIMESTAMPTZ), "1970-01-01 00:00:00.000001+00", "0100000000000000"},
        {TYPE(SW_STRING), "", ""},
        {TYPE(SW_STRING), "é", "c3a9"},
        {TYPE(SW_UUID), "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09677c4bbda4793f349cb785e7"},
        {TYPE(SW_BINARY), "00FF", "00ff"},
        {TYPE(SW_BINARY), "", ""},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++)
        assert_string_equal(hex(encoded(cases[i].type, cases[i].text)), cases[i].bytes);
}

static void what_cannot_be_held_is_refused_and_has_no_bound(SW_UNUSED void **state)
{
    const struct {
        sw_type type;
        const char *text;
    } cases[] = {
        {TYPE(SW_BOOLEAN), "2"},
        {TYPE(SW_INT), "2147483648"},
        {TYPE(SW_INT), ""},
        {TYPE(SW_INT), "1.5"},
        {TYPE(SW_LONG), NINES NINES},
        {TYPE(SW_DOUBLE), "1x"},
        {DECIMAL(4, 2), "100.00"},
        {DECIMAL(4, 2), "100"},
        {DECIMAL(4, 2), "1.234"},
        {DECIMAL(38, 0), NINES "9"},
        {TYPE(SW_DATE), "infinity"},
        {TYPE(SW_DATE), "2023-02-29"},
        {TYPE(SW_TIME), "24:00:00"},
        {TYPE(SW_TIMESTAMP), "-infinity"},
        {TYPE(SW_TIMESTAMP), "999999-01-01 00:00:00"},
        {TYPE(SW_TIMESTAMPTZ), "2020-01-01 00:00:00+05:30"},
        {TYPE(SW_UUID), "f79c"},
        {TYPE(SW_BINARY), "abc"},
        {TYPE(SW_STRUCT), "{}"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_type *type = &cases[i].type;
        sw_slice value = {0};
        assert_fails(sw_value_encode(&arena, type, cases[i].text, &value, &err), SW_INVALID,
                     cases[i].text);
        assert_null(sw_value_lower_bound(&arena, type, cases[i].text).data);
        assert_null(sw_value_upper_bound(&arena, type, cases[i].text).data);
    }
}

static void duckdbs_dates_and_timestamps_come_back_exactly(SW_UNUSED void **state)
{
    duckdb_connection duck = connect_duckdb();
    uint64_t seed = 1;
    for (int i = 0; i < 150; i++) {
        const int64_t number = (int64_t)(next_random(&seed) % (UINT64_C(1) << (63 - i % 8)));
        const int64_t micros = i % 3 ? number : -number;
        const char *text = query(
            duck, sw_arena_printf(&arena, "SELECT make_timestamp(%" PRId64 ")::VARCHAR", micros));
        assert_int_equal(sw_integer_value(encoded(TYPE(SW_TIMESTAMP), text)), micros);
        const int64_t days = micros / 5000000000;
        text = query(duck, sw_arena_printf(
                               &arena, "SELECT (DATE '1970-01-01' + %" PRId64 ")::VARCHAR", days));
        assert_int_equal(sw_integer_value(encoded(TYPE(SW_DATE), text)), days);
    }
}

static void long_strings_are_shortened_to_valid_bounds(SW_UNUSED void **state)
{
    const char *cases[][3] = {
        {"", "", ""},
        {FIFTEEN "é", FIFTEEN "é", FIFTEEN "é"},
        {FIFTEEN "pq", FIFTEEN "p", FIFTEEN "q"},
        {FIFTEEN "\x7fz", FIFTEEN "\x7f", FIFTEEN "\xc2\x80"},
        {FIFTEEN "\u07ffz", FIFTEEN "\u07ff", FIFTEEN "\u0800"},
        {FIFTEEN "\ud7ffz", FIFTEEN "\ud7ff", FIFTEEN "\ue000"},
        {FIFTEEN "\xef\xbf\xbfz", FIFTEEN "\xef\xbf\xbf", FIFTEEN "\U00010000"},
        {FIFTEEN LAST "z", FIFTEEN LAST, "abcdefghijklmnp"},
        {FOUR(FOUR(LAST)) "z", FOUR(FOUR(LAST)), NULL},
    };
    const sw_type type = TYPE(SW_STRING);
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        assert_string_equal(hex(sw_value_lower_bound(&arena, &type, cases[i][0])),
                            hex(encoded(type, cases[i][1])));
        assert_string_equal(hex(sw_value_upper_bound(&arena, &type, cases[i][0])),
                            hex(encoded(type, cases[i][2])));
    }
}

static void assert_bounds(sw_type type, const char *text, const char *lower, const char *upper)
{
    assert_string_equal(hex(sw_value_lower_bound(&arena, &type, text)), lower);
    assert_string_equal(hex(sw_value_upper_bound(&arena, &type, text)), upper);
}

static void binaries_zeros_and_nans_have_safe_bounds(SW_UNUSED void **state)
{
    assert_bounds(TYPE(SW_BINARY), FOUR("0001FFFF") "00", FOUR("0001ffff"),
                  "0001ffff0001ffff0001ffff0002");
    assert_bounds(TYPE(SW_BINARY), FOUR("FFFFFFFF") "00", FOUR("ffffffff"), "none");
    assert_bounds(TYPE(SW_FLOAT), "0.0", "00000080", "00000000");
    assert_bounds(TYPE(SW_DOUBLE), "-0.0", "0000000000000080", "0000000000000000");
    assert_bounds(TYPE(SW_DOUBLE), "nan", "none", "none");
    assert_bounds(TYPE(SW_INT), NULL, "none", "none");
}

static void a_misprinted_double_gives_no_wrong_bound(SW_UNUSED void **state)
{
    const char *texts =
        query(connect_duckdb(),
              "SELECT string_agg(pow(2, e)::VARCHAR, ' ' ORDER BY e) FROM range(-1074, 1024) t(e)");
    int bounded = 0;
    double power = 0x1p-1074;
    for (char *rest = sw_arena_text(&arena, texts); rest; power *= 2) {
        const sw_slice bound = sw_value_lower_bound(&arena, &TYPE(SW_DOUBLE), strsep(&rest, " "));
        assert_true(!bound.data || sw_real_value(bound) == power);
        bounded += bound.data != NULL;
    }
    assert_true(bounded > 2090);
}

/* The "min" or "max" that COPY reports for a file of several row groups. */
static const char *reported(duckdb_connection duck, const char *which)
{
    duckdb_result result;
    const char *sql = sw_arena_printf(
        &arena, "COPY t TO '%s' (FORMAT parquet, RETURN_STATS, ROW_GROUP_SIZE 2048)",
        path_to("t.parquet"));
    assert_int_equal(duckdb_query(duck, sql, &result), DuckDBSuccess);
    duckdb_data_chunk chunk = duckdb_fetch_chunk(result);
    duckdb_vector columns = duckdb_list_vector_get_child(duckdb_data_chunk_get_vector(chunk, 4));
    duckdb_vector map = duckdb_struct_vector_get_child(columns, 1);
    duckdb_vector pairs = duckdb_list_vector_get_child(map);
    duckdb_string_t *keys = duckdb_vector_get_data(duckdb_struct_vector_get_child(pairs, 0));
    duckdb_string_t *values = duckdb_vector_get_data(duckdb_struct_vector_get_child(pairs, 1));
    const char *text = NULL;
    for (idx_t i = 0; i < duckdb_list_vector_get_size(map); i++)
        if (!strncmp(duckdb_string_t_data(&keys[i]), which, strlen(which)))
            text = sw_arena_copy(&arena, duckdb_string_t_data(&values[i]),
                                 duckdb_string_t_length(values[i]));
    duckdb_destroy_data_chunk(&chunk);
    duckdb_destroy_result(&result);
    return text;
}

static void bounds_from_duckdbs_statistics_hold_every_row(SW_UNUSED void **state)
{
    const struct {
        sw_type type;
        const char *sql; /* Of i, which rises through zero, and the scattered h. */
        bool bounded;
    } cases[] = {
        {TYPE(SW_BOOLEAN), "i > 0", true},
        {TYPE(SW_INT), "h", true},
        {TYPE(SW_LONG), "h * 1000003", true},
        {TYPE(SW_FLOAT), "h / 7", true},
        {TYPE(SW_DOUBLE), "h / 7", true},
        {DECIMAL(4, 0), "i", true},
        {DECIMAL(9, 2), "i", true},
        {DECIMAL(18, 2), "h", true},
        {DECIMAL(19, 2), "i", false},
        {DECIMAL(38, 2), "-i", false},
        {TYPE(SW_DATE), "DATE '1970-01-01' + h::INTEGER", true},
        {TYPE(SW_TIME), "TIME '12:00:00' + to_microseconds(h * 13)", true},
        {TYPE(SW_TIMESTAMP), "make_timestamp(h * 1000000007)", true},
        {TYPE(SW_TIMESTAMPTZ), "make_timestamptz(h * 1000003)", true},
        {TYPE(SW_UUID), "md5(h::VARCHAR)", true},
        {TYPE(SW_STRING), "repeat(md5(h::VARCHAR), 10)", true},
        {TYPE(SW_STRING), "repeat(chr((abs(h) % 50000 + 1)::INTEGER), 20)", true},
        {TYPE(SW_STRING), "CASE WHEN i < 0 THEN '' ELSE 'a' || repeat('€', 100) END", true},
        {TYPE(SW_BINARY), "unhex(md5(h::VARCHAR) || '00')", true},
    };
    duckdb_connection duck = connect_duckdb();
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_type *type = &cases[i].type;
        query(duck, sw_arena_printf(
                        &arena,
                        "CREATE OR REPLACE TABLE t AS SELECT CAST(%s AS %s) v FROM (SELECT i, "
                        "i * 7654321 %% 1000000007 h FROM range(-3000, 4000) r(i))",
                        cases[i].sql, sw_type_sql(&arena, type)));
        const char *spelling = type->kind == SW_BINARY ? "hex" : "";
        const char *least =
            query(duck, sw_arena_printf(&arena, "SELECT %s(min(v))::VARCHAR FROM t", spelling));
        const char *most =
            query(duck, sw_arena_printf(&arena, "SELECT %s(max(v))::VARCHAR FROM t", spelling));
        const sw_slice lower = sw_value_lower_bound(&arena, type, reported(duck, "min"));
        const sw_slice upper = sw_value_upper_bound(&arena, type, reported(duck, "max"));
        assert_true(!cases[i].bounded || (lower.data && upper.data));
        assert_true(!lower.data || sw_value_compare(type, lower, encoded(*type, least)) <= 0);
        assert_true(!upper.data || sw_value_compare(type, upper, encoded(*type, most)) >= 0);
    }
}

static void values_are_ordered_across_promotions(SW_UNUSED void **state)
{
    const struct {
        sw_type low_type;
        const char *low;
        sw_type type;
        const char *high;
    } cases[] = {
        {TYPE(SW_INT), "-1", TYPE(SW_LONG), "256"},
        {TYPE(SW_FLOAT), "-2.5", TYPE(SW_DOUBLE), "-1"},
        {TYPE(SW_DOUBLE), "-0.0", TYPE(SW_DOUBLE), "0.0"},
        {TYPE(SW_DOUBLE), "inf", TYPE(SW_DOUBLE), "nan"},
        {DECIMAL(4, 2), "-1.29", DECIMAL(38, 2), "-1.28"},
        {TYPE(SW_STRING), "z", TYPE(SW_STRING), "é"},
        {TYPE(SW_BINARY), "", TYPE(SW_BINARY), "00"},
        {TYPE(SW_DATE), "0001-12-31 (BC)", TYPE(SW_DATE), "0001-01-01"},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const sw_slice low = encoded(cases[i].low_type, cases[i].low);
        const sw_slice high = encoded(cases[i].type, cases[i].high);
        assert_true(sw_value_compare(&cases[i].type, low, high) < 0);
        assert_true(sw_value_compare(&cases[i].type, high, low) > 0);
        assert_int_equal(
            sw_value_compare(&cases[i].type, low, encoded(cases[i].type, cases[i].low)), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(values_have_the_specified_bytes),
        TEST(what_cannot_be_held_is_refused_and_has_no_bound),
        TEST(duckdbs_dates_and_timestamps_come_back_exactly),
        TEST(long_strings_are_shortened_to_valid_bounds),
        TEST(binaries_zeros_and_nans_have_safe_bounds),
        TEST(a_misprinted_double_gives_no_wrong_bound),
        TEST(bounds_from_duckdbs_statistics_hold_every_row),
        TEST(values_are_ordered_across_promotions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
