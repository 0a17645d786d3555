/* Every spelling of a value, through the decoder and back out of DuckDB. */
#include "odata/decoder_harness.h"

#include <inttypes.h>

#include "odata/value_usual.h"

/* `expected` is DuckDB's text; or "!" and a part of the reason why the value is bad. */
typedef struct spelling {
    const char *json;
    const char *expected;
} spelling;

#define CHECK(type, ...) \
    check((type), (spelling[]){__VA_ARGS__}, sizeof((spelling[]){__VA_ARGS__}) / sizeof(spelling))
#define Q(text) "\"" text "\""

static sw_type kind(sw_kind which)
{
    return (sw_type){.kind = which};
}

static sw_type decimal(int precision, int scale)
{
    return (sw_type){.kind = SW_DECIMAL, .precision = precision, .scale = scale};
}

/* The second record ends the response, where the fast route has no room to read ahead. */
static void check_one(harness *h, spelling s)
{
    const bool bad = *s.expected == '!';
    const char *cell = bad ? "NULL" : s.expected;
    const char *body = sw_arena_printf(
        &h->arena, "{\"d\":[{\"V\":%s,\"padding\":\"................\"},{\"V\":%s}]}", s.json,
        s.json);
    if (harness_text(h, body) != SW_OK || h->bad.count != (bad ? 2 : 0))
        fail_msg("%s gives %s %s", s.json, harness_rows(h),
                 h->bad.count ? h->bad.items[0].reason : h->err.message);
    assert_string_equal(harness_rows(h),
                        sw_arena_printf(&h->arena, "%s|0|false;%s|1|false", cell, cell));
    SW_EACH (record, &h->bad)
        assert_contains(record->reason, s.expected + 1);
}

static void check(sw_type type, const spelling *cases, size_t count)
{
    SW_AUTO(harness) h = {.keep_bad = true};
    harness_column(&h, "V", type);
    for (size_t i = 0; i < count; i++)
        check_one(&h, cases[i]);
    check_one(&h, (spelling){"null", "NULL"});
    check_one(&h, (spelling){"{\"a\":1}", "!is not a plain value"});
    check_one(&h, (spelling){"[]", "!is not a plain value"});
    check_one(&h, (spelling){Q(""), type.kind == SW_STRING ? "" : "NULL"});
    check_one(&h, (spelling){Q("   "), type.kind == SW_STRING ? "   " : "NULL"});
}

static void strings(SW_UNUSED void **state)
{
    CHECK(kind(SW_STRING), {Q("0000000164"), "0000000164"}, {Q("123456789012"), "123456789012"},
          {Q("1234567890123"), "1234567890123"}, {Q("Größe 😀"), "Größe 😀"},
          {Q("a\\\"b\\\\c\\/"), "a\"b\\c/"}, {Q("\\ud83d\\ude00"), "😀"},
          {Q("a\tb\nc\x01"), "a\tb\nc\x01"}, {Q("a\\u0000b"), "a\\0b"}, {"-1.50e3", "-1.50e3"},
          {"true", "true"}, {Q("null"), "null"},
          {Q("\\ud83d"), "!\"\\ud83d\" is not valid Unicode"},
          {Q("Gr\xf6n"), "!\"Gr\\xf6n\" is not valid"}, {Q("\xc0\xaf"), "!Unicode"},
          {Q("\xed\xa0\x80"), "!Unicode"}, {Q("\xf4\x90\x80\x80"), "!Unicode"},
          {Q("a long text that ends inside a character \xe2\x82"), "!Unicode"});
}

static void decimals(SW_UNUSED void **state)
{
    CHECK(decimal(15, 2), {Q("24.25"), "24.25"}, {Q("-24.25"), "-24.25"}, {Q("12.50-"), "-12.50"},
          {Q("12.50 -"), "-12.50"}, {Q("+7"), "7.00"}, {Q("7+"), "7.00"}, {Q("  1.5  "), "1.50"},
          {Q(".5"), "0.50"}, {Q("5."), "5.00"}, {Q("-0.00"), "0.00"}, {"24.25", "24.25"},
          {"1e3", "1000.00"}, {Q("1.25E+2"), "125.00"}, {Q("1250e-3"), "1.25"},
          {Q("0e99999999999999999999"), "0.00"}, {Q("1.2500000000000000000000000"), "1.25"},
          {Q("00000000000000000000000000000000000000000001"), "1.00"}, {Q("\\u0031.00"), "1.00"},
          {Q("9999999999999.99"), "9999999999999.99"},
          {Q("10000000000000"), "!V: \"10000000000000\" is too large (DECIMAL(15,2))"},
          {Q("18446744073709551617"), "!too large"}, {Q("1e99999999999999999999"), "!too large"},
          {Q("1.005"), "!too many decimal places"}, {Q("1e-3"), "!too many decimal places"},
          {Q("-1-"), "!not a number"}, {Q("1,50"), "!not a number"}, {Q("1 2"), "!not a number"},
          {Q("-"), "!not a number"}, {Q("."), "!not a number"}, {Q("1e"), "!not a number"},
          {Q("1.2.3"), "!not a number"}, {Q("NaN"), "!not a number"}, {"true", "!not a number"});
    CHECK(decimal(4, 1), {Q("-999.9"), "-999.9"}, {Q("1000.0"), "!too large"},
          {Q("0999.9"), "999.9"});
    CHECK(decimal(5, 0), {Q("99999"), "99999"}, {Q("100000"), "!too large"});
    CHECK(decimal(9, 3), {Q("-999999.999"), "-999999.999"});
    CHECK(decimal(10, 0), {Q("9999999999"), "9999999999"});
    CHECK(decimal(3, 3), {Q("0.125"), ".125"}, {Q("1.000"), "!too large"});
    CHECK(decimal(18, 0), {Q("-999999999999999999"), "-999999999999999999"});
    CHECK(decimal(19, 0), {Q("9999999999999999999"), "9999999999999999999"}, {Q("-1"), "-1"});
    CHECK(decimal(21, 7), {Q("20200826160717.7307930"), "20200826160717.7307930"});
    CHECK(decimal(38, 14), {Q("-0.1"), "-0.10000000000000"},
          {"-999999999999999999999999.99999999999999", "-999999999999999999999999.99999999999999"},
          {Q("1e24"), "!too large"});
    CHECK(decimal(38, 38), {Q("1e-38"), ".00000000000000000000000000000000000001"});
}

static void integers(SW_UNUSED void **state)
{
    CHECK(kind(SW_INT), {"5", "5"}, {Q("-5"), "-5"}, {Q(" 007 "), "7"}, {Q("5-"), "-5"},
          {"5.0", "5"}, {"1e2", "100"}, {"2147483647", "2147483647"},
          {"-2147483648", "-2147483648"}, {"2147483648", "!too large"},
          {Q("-2147483649"), "!too large"}, {"1.5", "!not a whole number"},
          {Q("0x10"), "!not a number"}, {"false", "!not a number"});
    CHECK(kind(SW_LONG), {"9007199254740993", "9007199254740993"},
          {Q("9223372036854775807"), "9223372036854775807"},
          {Q("-9223372036854775808"), "-9223372036854775808"},
          {Q("9223372036854775808"), "!too large"}, {"-9223372036854775809", "!too large"});
}

static void floating_point(SW_UNUSED void **state)
{
    CHECK(kind(SW_DOUBLE), {"0.1", "0.1"}, {Q("1.5000000000000000E+02"), "150.0"},
          {Q(" 2.5- "), "-2.5"}, {"-0.0", "-0.0"}, {Q("5e-324"), "5e-324"},
          {Q("1.7976931348623157E+308"), "1.7976931348623157e+308"}, {Q("INF"), "inf"},
          {Q("-INF"), "-inf"}, {Q("NaN"), "nan"}, {"1e309", "!too large"},
          {Q("0x1p3"), "!not a number"}, {Q("1.5x"), "!not a number"});
    /* By way of a double, the second would be rounded twice and give 1.0. */
    CHECK(kind(SW_FLOAT), {"0.1", "0.1"}, {Q("1.00000005960464477539062500001"), "1.0000001"},
          {Q("-INF"), "-inf"}, {"1e39", "!too large"});
}

static void dates(SW_UNUSED void **state)
{
    CHECK(kind(SW_DATE), {Q("\\/Date(1552867200000)\\/"), "2019-03-18"},
          {Q("/Date(1552867200000)/"), "2019-03-18"}, {Q("\\/Date(0)\\/"), "1970-01-01"},
          {Q("\\/Date(1552867200000+0060)\\/"), "2019-03-18"},
          {Q("\\/Date(-86400000)\\/"), "1969-12-31"},
          {Q("\\/Date(253402214400000)\\/"), "9999-12-31"},
          {Q("\\/Date(-62135596800000)\\/"), "0001-01-01"},
          {Q("\\/Date(-62135769600000)\\/"), "0001-01-01"},
          {Q("\\/Date(-62135683200000)\\/"), "!outside the years"},
          {Q("\\/Date(253402300800000)\\/"), "!outside the years"},
          {Q("\\/Date(1552867200001)\\/"), "!has a time of day"},
          {Q("/Date(-1)/"), "!has a time of day"}, {Q("2019-03-18T00:00:01"), "!has a time of day"},
          {Q("2019-03-18"), "2019-03-18"}, {Q("2019-03-18T00:00:00+01:00"), "2019-03-18"},
          {Q("20190318"), "2019-03-18"}, {"20190318", "2019-03-18"}, {Q("20000229"), "2000-02-29"},
          {Q("00010101"), "0001-01-01"}, {Q("00000000"), "NULL"}, {Q("0000-00-00"), "NULL"},
          {Q("0000-00-00T00:00:00"), "NULL"}, {Q("0000-01-01"), "!outside the years"},
          {Q("19000229"), "!not a date"}, {Q("20191301"), "!not a date"},
          {Q("20190400"), "!not a date"}, {Q("2019-0318"), "!not a date"},
          {Q("18.03.2019"), "!not a date"}, {Q("201903181"), "!not a date"});
}

static void instants(SW_UNUSED void **state)
{
    CHECK(kind(SW_TIMESTAMP), {Q("\\/Date(1552895997855)\\/"), "2019-03-18 07:59:57.855"},
          {Q("\\/Date(1552895997855+0000)\\/"), "2019-03-18 07:59:57.855"},
          {Q("\\/Date(1552895997855+0060)\\/"), "2019-03-18 06:59:57.855"},
          {Q("/Date(1552895997855-0330)/"), "2019-03-18 13:29:57.855"},
          {Q("/Date(-1)/"), "1969-12-31 23:59:59.999"},
          {Q("\\/Date(253402300799999)\\/"), "9999-12-31 23:59:59.999"},
          {Q("/Date(-62135769600000)/"), "0001-01-01 00:00:00"},
          {Q("/Date(253402300799999-0001)/"), "!outside the years"},
          {Q("/Date(99999999999999999999)/"), "!outside the years"},
          {Q("/Date(0+1440)/"), "!not a date"}, {Q("/Date()/"), "!not a date"},
          {Q("/Date(1)/x"), "!not a date"}, {Q("\\/Date(15528959978x5)\\/"), "!not a date"},
          {Q("2019-03-18T07:59"), "2019-03-18 07:59:00"}, {Q("20190318"), "2019-03-18 00:00:00"},
          {Q("2019-03-18T07:59:57.8555859Z"), "2019-03-18 07:59:57.855585"},
          {Q("2019-03-18 07:59:57-0130"), "2019-03-18 09:29:57"},
          {Q("9999-12-31T23:59:59.9999999"), "9999-12-31 23:59:59.999999"},
          {Q("0001-01-01T00:00:00+01:00"), "!outside the years"},
          {Q("0000-00-00T00:00:00"), "NULL"}, {Q("2019-03-18T25:00:00"), "!not a date"},
          {Q("2019-03-18T07:60:00"), "!not a date"}, {Q("2019-03-18T07:59:57."), "!not a date"});
    CHECK(kind(SW_TIMESTAMPTZ), {Q("2002-10-10T17:00:01+01:00"), "2002-10-10 16:00:01+00"},
          {Q("\\/Date(1552895997855+0000)\\/"), "2019-03-18 07:59:57.855+00"});
}

static void times(SW_UNUSED void **state)
{
    CHECK(kind(SW_TIME), {Q("PT09H50M04S"), "09:50:04"}, {Q("PT0S"), "00:00:00"},
          {Q("PT9H"), "09:00:00"}, {Q("PT90M"), "01:30:00"}, {Q("P0DT1H2S"), "01:00:02"},
          {Q("PT23H59M59.9999999S"), "23:59:59.999999"}, {Q("PT1.5S"), "00:00:01.5"},
          {Q("PT24H00M00S"), "23:59:59.999999"}, {Q("09:50:04"), "09:50:04"},
          {Q("PT24H00M01S"), "!not a time"}, {Q("PT"), "!not a time"}, {Q("PT1S2M"), "!not a time"},
          {Q("PT1.5H"), "!not a time"}, {Q("-PT1H"), "!not a time"}, {Q("PT5"), "!not a time"});
}

static void booleans_guids_and_bytes(SW_UNUSED void **state)
{
    CHECK(kind(SW_BOOLEAN), {"true", "true"}, {"false", "false"}, {Q("true"), "true"},
          {Q("FALSE"), "false"}, {Q("X"), "true"}, {"1", "true"}, {"0", "false"},
          {"2", "!not true or false"}, {"-1", "!not true or false"},
          {Q("tree"), "!not true or false"});
    CHECK(kind(SW_UUID),
          {Q("fa163efd-5489-1ed9-92aa-7a6e4d75c0be"), "fa163efd-5489-1ed9-92aa-7a6e4d75c0be"},
          {Q("0A163EFD54891ED992AA7A6E4D75C0BE"), "0a163efd-5489-1ed9-92aa-7a6e4d75c0be"},
          {Q("fa163efd-5489-1ed9-92aa-7a6e4d75c0bg"), "!not a GUID"},
          {Q("fa163efd5-489-1ed9-92aa-7a6e4d75c0be"), "!not a GUID"}, {Q("fa16"), "!not a GUID"});
    CHECK(kind(SW_BINARY), {Q("YQ=="), "a"}, {Q("YQ"), "a"}, {Q("YWI="), "ab"}, {Q("YWJj"), "abc"},
          {Q("+\\/8A"), "\\xFB\\xFF\\x00"}, {Q("-_8A"), "\\xFB\\xFF\\x00"},
          {Q("YWJjZGVmZ2hp\\r\\namtsbW5v"), "abcdefghijklmno"}, {Q("Y"), "!not base64"},
          {Q("YQ="), "!not base64"}, {Q("YQ==YQ=="), "!not base64"}, {Q("===="), "!not base64"},
          {Q("Y*Q="), "!not base64"});
}

/* Now and then one byte is replaced by a neighbour of the digits, or another intruder. */
static void garble(sw_buf *text, uint64_t *seed)
{
    static const char intruders[] = "/:.-+ e\xb0";
    if (next_random(seed) % 4 == 0) {
        const size_t at = next_random(seed) % text->size;
        text->data[at] = intruders[next_random(seed) % (sizeof intruders - 1)];
    }
    memset(sw_buf_reserve(text, SW_USUAL_SLACK), '7', SW_USUAL_SLACK);
}

static void add_digits(sw_buf *text, uint64_t count, uint64_t *seed)
{
    while (count--)
        sw_buf_add_byte(text, (char)('0' + next_random(seed) % 10));
}

static void fast_decimals_agree_with_general_ones(SW_UNUSED void **state)
{
    uint64_t seed = 2;
    int taken = 0;
    for (int round = 0; round < 100000; round++) {
        const int scale = (int)(next_random(&seed) % 10);
        const int precision = scale + 1 + (int)(next_random(&seed) % 12);
        SW_AUTO(sw_buf) text = {0};
        sw_buf_add(&text, next_random(&seed) % 2 ? "-" : "");
        add_digits(&text, 1 + next_random(&seed) % 10, &seed);
        sw_buf_add(&text, scale ? "." : "");
        add_digits(&text, next_random(&seed) % 4 ? (uint64_t)scale : next_random(&seed) % 4, &seed);
        garble(&text, &seed);
        int64_t fast = 0;
        __int128 general = 0;
        if (!sw_usual_decimal(sw_buf_slice(&text), precision, scale, &fast))
            continue;
        taken++;
        sw_buf_add(&text, "e0"); /* Only the most general reader takes an exponent. */
        assert_null(sw_read_decimal(sw_buf_slice(&text), precision, scale, &general));
        assert_true(general == fast);
    }
    assert_true(taken > 20000);
}

static void fast_instants_agree_with_general_ones(SW_UNUSED void **state)
{
    uint64_t seed = 3;
    int taken = 0;
    for (int round = 0; round < 50000; round++) {
        SW_AUTO(sw_buf) inner = {0};
        add_digits(&inner, 1 + next_random(&seed) % 17, &seed);
        sw_buf_add(&inner, next_random(&seed) % 2 ? "+0000" : "");
        garble(&inner, &seed);
        SW_AUTO(sw_arena) arena = {0};
        const char *raw = sw_arena_printf(&arena, "\\/Date(%.*s)\\/", (int)inner.size, inner.data);
        const char *text = sw_arena_printf(&arena, "/Date(%.*s)/", (int)inner.size, inner.data);
        int64_t fast = 0;
        int64_t general = 0;
        if (!sw_usual_instant(sw_slice_of(round % 2 ? raw : text), &fast))
            continue;
        taken++;
        assert_null(sw_read_timestamp(sw_slice_of(text), &general));
        assert_int_equal(fast, general);
    }
    assert_true(taken > 10000);
}

static void the_calendar_agrees_with_duckdb(SW_UNUSED void **state)
{
    for (int32_t days = -719162; days <= 2932896; days += 37) {
        const duckdb_date_struct date = duckdb_from_date((duckdb_date){days});
        SW_AUTO(sw_buf) text = {0};
        sw_buf_printf(&text, "%04" PRId32 "-%02d-%02d", date.year, date.month, date.day);
        int32_t read = 0;
        assert_null(sw_read_date(sw_buf_slice(&text), &read));
        assert_int_equal(read, days);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strings),
        cmocka_unit_test(decimals),
        cmocka_unit_test(integers),
        cmocka_unit_test(floating_point),
        cmocka_unit_test(dates),
        cmocka_unit_test(instants),
        cmocka_unit_test(times),
        cmocka_unit_test(booleans_guids_and_bytes),
        cmocka_unit_test(fast_decimals_agree_with_general_ones),
        cmocka_unit_test(fast_instants_agree_with_general_ones),
        cmocka_unit_test(the_calendar_agrees_with_duckdb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
