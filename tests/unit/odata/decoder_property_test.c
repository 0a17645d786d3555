/* Random pages, which jansson reads too. */
#include "odata/decoder_harness.h"

#include <inttypes.h>
#include <time.h>

#include "base/text.h"

typedef struct generator {
    uint64_t seed;
    harness h;
    sw_buf body;
    bool untidy;      /* White space and needless escapes. */
    bool shuffled;    /* Members out of order, missing and repeated. */
    json_t *meanings; /* DuckDB's text, by column and spelling. What is absent is a bad value. */
} generator;

static void generator_release(generator *g)
{
    harness_release(&g->h);
    sw_buf_release(&g->body);
}

static size_t pick(generator *g, size_t count)
{
    return next_random(&g->seed) % count;
}

static void put(generator *g, const char *text)
{
    while (g->untidy && pick(g, 3) == 0)
        sw_buf_add_byte(&g->body, " \t\r\n"[pick(g, 4)]);
    sw_buf_add(&g->body, text);
}

static void put_ascii(generator *g, char c)
{
    if ((unsigned char)c < ' ' || (g->untidy && pick(g, 16) == 0))
        sw_buf_printf(&g->body, pick(g, 2) ? "\\u%04x" : "\\u%04X", c);
    else if (c == '"' || c == '\\' || (c == '/' && (!g->untidy || pick(g, 2))))
        sw_buf_printf(&g->body, "\\%c", c);
    else
        sw_buf_add_byte(&g->body, c);
}

static void put_string(generator *g, const char *ascii)
{
    put(g, "\"");
    for (; *ascii; ascii++)
        put_ascii(g, *ascii);
    sw_buf_add(&g->body, "\"");
}

static void put_name(generator *g, const char *name)
{
    put_string(g, name);
    put(g, ":");
}

static void put_random_string(generator *g)
{
    static const char *const wide[] = {"ä", "€", "😀", "\\u00e4", "\\ud83d\\ude00", "\\n"};
    const bool plain = pick(g, 2);
    put(g, "\"");
    for (size_t left = pick(g, pick(g, 4) ? 15 : 80); left; left--) {
        if (!plain && pick(g, 8) == 0)
            sw_buf_add(&g->body, wide[pick(g, SW_COUNT(wide))]);
        else
            put_ascii(g, (char)(plain ? 'a' + pick(g, 26) : pick(g, 128)));
    }
    sw_buf_add(&g->body, "\"");
}

static void put_anything(generator *g, int depth)
{
    static const char *const bare[] = {"null", "true", "false", "0", "-12.5e-3"};
    const size_t choice = pick(g, depth ? 4 : 2);
    if (choice == 0) {
        put(g, bare[pick(g, SW_COUNT(bare))]);
    } else if (choice == 1) {
        put_random_string(g);
    } else {
        put(g, choice == 2 ? "{" : "[");
        for (size_t i = 0, count = pick(g, 4); i < count; i++) {
            put(g, i ? "," : "");
            if (choice == 2)
                put_name(g, pick(g, 2) ? "results" : "__next");
            put_anything(g, depth - 1);
        }
        put(g, choice == 2 ? "}" : "]");
    }
}

static char *random_digits(generator *g, size_t count)
{
    char *digits = sw_arena_alloc(&g->h.arena, count + 1);
    for (size_t i = 0; i < count; i++)
        digits[i] = (char)(i ? '0' + pick(g, 10) : '1' + pick(g, 9));
    return digits;
}

static const char *random_number(generator *g, int precision, int scale, const char **meaning)
{
    sw_arena *arena = &g->h.arena;
    const char *sign = pick(g, 2) ? "-" : "";
    const char *whole = random_digits(g, 1 + pick(g, (size_t)(precision - scale)));
    const char *fraction = random_digits(g, (size_t)scale);
    *meaning = sw_arena_printf(arena, "%s%s%s%s", sign, whole, scale ? "." : "", fraction);
    switch (pick(g, 6)) {
    case 0:
        return sw_arena_printf(arena, " 00%s.%s00%s", whole, fraction, sign);
    case 1:
        return sw_arena_printf(arena, "%s%s%sE-%d", sign, whole, fraction, scale);
    default:
        return *meaning;
    }
}

static const char *random_instant(generator *g, bool date, const char **meaning)
{
    const time_t day = (time_t)pick(g, 2932896 + 300000) - 300000;
    const time_t second = day * 86400 + (date ? 0 : (time_t)pick(g, 86400));
    struct tm parts;
    char *text = sw_arena_alloc(&g->h.arena, 32);
    gmtime_r(&second, &parts);
    if (date)
        strftime(text, 32, "%Y-%m-%d", &parts);
    else
        strftime(text, 32, "%Y-%m-%d %H:%M:%S", &parts);
    *meaning = text;
    return pick(g, 4) ? sw_arena_printf(&g->h.arena, "/Date(%" PRId64 ")/", (int64_t)second * 1000)
                      : text;
}

static const char *meaning_key(generator *g, size_t column, const char *spelling)
{
    return sw_arena_printf(&g->h.arena, "%zu %s", column, spelling);
}

static void put_typed(generator *g, size_t column, const sw_type *type)
{
    const char *meaning = NULL;
    const char *spelling = NULL;
    if (type->kind == SW_BOOLEAN)
        spelling = meaning = pick(g, 2) ? "true" : "false";
    else if (type->kind == SW_DATE || type->kind == SW_TIMESTAMP)
        spelling = random_instant(g, type->kind == SW_DATE, &meaning);
    else if (type->kind == SW_DECIMAL)
        spelling = random_number(g, type->precision, type->scale, &meaning);
    else
        spelling = random_number(g, type->kind == SW_INT ? 9 : 18, 0, &meaning);
    json_object_set_new(g->meanings, meaning_key(g, column, spelling), json_string(meaning));

    const bool may_be_bare = type->kind <= SW_LONG && spelling == meaning;
    if (may_be_bare && pick(g, 2))
        put(g, spelling);
    else
        put_string(g, spelling);
}

static void put_member(generator *g, size_t column)
{
    const sw_property *property = g->h.columns.items[column].property;
    const size_t choice = pick(g, 40);
    put_name(g, property->name);
    if (choice < 4)
        put(g, "null");
    else if (choice == 4)
        put(g, pick(g, 2) ? "\"?\"" : "[1]");
    else if (property->type.kind == SW_STRING)
        put_random_string(g);
    else
        put_typed(g, column, &property->type);
}

static void put_record(generator *g)
{
    const size_t count = g->h.columns.count;
    put(g, "{");
    put_name(g, "__metadata");
    put_anything(g, 2);
    for (size_t i = 0; i < count; i++) {
        put(g, ",");
        put_member(g, g->shuffled && pick(g, 2) ? pick(g, count) : i);
        if (pick(g, 10) == 0) {
            put(g, ",");
            put_name(g, pick(g, 2) ? "to_Item" : "odd\"name");
            put_anything(g, 3);
        }
    }
    put(g, "}");
}

static void put_page(generator *g, size_t records)
{
    g->body.size = 0;
    g->untidy = pick(g, 2);
    g->shuffled = pick(g, 2);
    const size_t first = pick(g, 3);
    put(g, "{");
    put_name(g, "d");
    for (size_t i = 0; i < 3; i++) {
        static const char *const names[] = {"results", "__count", "__next"};
        const size_t member = (first + i) % 3;
        put(g, i ? "," : "{");
        put_name(g, names[member]);
        if (member) {
            put_string(g, "S?$skiptoken='a/b'");
            continue;
        }
        put(g, "[");
        for (size_t j = 0; j < records; j++) {
            put(g, j ? "," : "");
            put_record(g);
        }
        put(g, "]");
    }
    put(g, "}");
    put(g, "}");
}

/* The names share long beginnings, and their lengths lie around those that are compared at once. */
static void start(generator *g, size_t most_columns)
{
    static const sw_kind kinds[] = {SW_STRING, SW_STRING, SW_STRING, SW_DECIMAL, SW_DECIMAL,
                                    SW_INT,    SW_LONG,   SW_DATE,   SW_BOOLEAN, SW_TIMESTAMP};
    g->meanings = sw_arena_json(&g->h.arena, json_object());
    g->h.keep_bad = pick(g, 2);
    const int stem = (int)pick(g, 40);
    for (size_t i = 0, count = 1 + pick(g, most_columns); i < count; i++) {
        sw_type type = {.kind = kinds[pick(g, SW_COUNT(kinds))]};
        if (type.kind == SW_DECIMAL) {
            type.precision = 1 + (int)pick(g, SW_MAX_PRECISION);
            type.scale = (int)pick(g, (size_t)type.precision);
        }
        const int size = pick(g, 2) ? stem : (int)pick(g, 40);
        harness_column(&g->h,
                       sw_arena_printf(&g->h.arena, "%.*s%zu", size,
                                       "OverallSDDocumentRejectionStatusOfTheItem", i),
                       type);
    }
}

/* Appends what jansson's value should become. False if it is bad. */
static bool expect_cell(generator *g, size_t column, const json_t *value, sw_buf *row)
{
    const char *meaning = NULL;
    if (json_is_string(value) && g->h.columns.items[column].property->type.kind == SW_STRING) {
        harness_add_cell(row, (sw_slice){json_string_value(value), json_string_length(value)});
        return true;
    }
    if (!value || json_is_null(value)) {
        meaning = "NULL";
    } else {
        const char *spelling = json_is_string(value) ? json_string_value(value)
                                                     : sw_arena_json_text(&g->h.arena, value);
        meaning = json_string_value(json_object_get(g->meanings, meaning_key(g, column, spelling)));
    }
    sw_buf_add(row, meaning ? meaning : "NULL");
    return meaning != NULL;
}

static const char *expect_rows(generator *g, const json_t *results, size_t *bad)
{
    sw_strings rows = {0};
    for (size_t i = 0; i < json_array_size(results); i++) {
        SW_AUTO(sw_buf) row = {0};
        bool good = true;
        for (size_t column = 0; column < g->h.columns.count; column++) {
            const char *name = g->h.columns.items[column].property->name;
            good &= expect_cell(g, column, json_object_get(json_array_get(results, i), name), &row);
            sw_buf_add(&row, "|");
        }
        sw_buf_printf(&row, "%zu|false", i);
        *bad += !good;
        if (good || g->h.keep_bad)
            SW_PUSH(&g->h.arena, &rows, sw_buf_finish(&row, &g->h.arena));
    }
    return sw_strings_join(&g->h.arena, &rows, ";");
}

static void agrees_with_jansson_however_it_is_split(SW_UNUSED void **state)
{
    static const size_t pieces[] = {1, 7, 300, 5000, SIZE_MAX};
    for (uint64_t seed = 0; seed < 120; seed++) {
        SW_AUTO(generator) g = {.seed = seed};
        start(&g, 12);
        put_page(&g, pick(&g, 25));
        const json_t *page = json_object_get(
            sw_arena_json(&g.h.arena, json_loads(g.body.data, JSON_ALLOW_NUL, NULL)), "d");
        assert_non_null(page);
        const json_t *results = json_object_get(page, "results");
        size_t bad = 0;
        const char *rows = expect_rows(&g, results, &bad);

        for (size_t i = 0; i < SW_COUNT(pieces); i++) {
            const size_t piece = pieces[(i + seed) % SW_COUNT(pieces)];
            if (harness_decode(&g.h, sw_buf_slice(&g.body), piece, &g.seed) != SW_OK ||
                !sw_text_equal(harness_rows(&g.h), rows))
                fail_msg("seed %" PRIu64 ": %s\n%s\ngives\n%s\nnot\n%s", seed, g.h.err.message,
                         g.body.data, harness_rows(&g.h), rows);
            assert_int_equal(g.h.bad.count, bad);
            assert_int_equal(g.h.page.records, json_array_size(results));
            assert_string_equal(g.h.page.next_link,
                                json_string_value(json_object_get(page, "__next")));
        }
    }
}

static void every_prefix_is_transient(SW_UNUSED void **state)
{
    static const char *const endings[] = {
        "",
        "{\"error\":{\"code\":\"Z/1\",\"message\":{\"lang\":\"en\",\"value\":\"Dump\"}}}",
        "<html><body>Error</body></html>",
    };
    for (uint64_t seed = 0; seed < 8; seed++) {
        SW_AUTO(generator) g = {.seed = seed};
        start(&g, 5);
        put_page(&g, 2);
        for (size_t size = 0; size < g.body.size; size++) {
            for (size_t i = 0; i < SW_COUNT(endings); i++) {
                SW_AUTO(sw_buf) cut = {0};
                sw_buf_append(&cut, g.body.data, size);
                sw_buf_add(&cut, endings[i]);
                const sw_status status = harness_decode(&g.h, sw_buf_slice(&cut), 400, &g.seed);
                if (status != SW_TRANSIENT && (i != 1 || status != SW_FAILED))
                    fail_msg("%s gives %d", cut.data, status);
            }
        }
    }
}

static void mutate(generator *g, sw_buf *out)
{
    static const char marks[] = "{}[]\",:\\0-e.tn u\xff";
    const size_t at = pick(g, g->body.size);
    const size_t dropped = pick(g, 4) ? pick(g, 2) : pick(g, g->body.size - at);
    sw_buf_append(out, g->body.data, at);
    if (!dropped || pick(g, 2))
        sw_buf_add_byte(out, marks[pick(g, sizeof marks)]);
    sw_buf_add(out, g->body.data + at + dropped);
}

/* Jansson judges the structure. It is stricter about characters, so those are replaced; false
 * where it still stops at something other than structure. */
static bool judge(sw_arena *arena, sw_slice body, const json_t **out)
{
    char *text = sw_arena_copy(arena, body.data, body.size);
    for (size_t i = 0; i < body.size; i++) {
        if (text[i] && strchr("\t\r\n", text[i]))
            text[i] = ' ';
        else if (!text[i] || (unsigned char)text[i] > 127)
            text[i] = '?';
    }
    json_error_t error;
    *out = sw_arena_json(arena, json_loads(text, JSON_ALLOW_NUL | JSON_DECODE_ANY, &error));
    return *out || (json_error_code(&error) != json_error_numeric_overflow &&
                    json_error_code(&error) != json_error_null_byte_in_key &&
                    !strstr(error.text, "invalid Unicode"));
}

static void a_garbled_page_passes_only_if_it_is_json(SW_UNUSED void **state)
{
    size_t accepted = 0;
    size_t refused = 0;
    for (uint64_t seed = 0; seed < 30; seed++) {
        SW_AUTO(generator) g = {.seed = seed};
        start(&g, 6);
        put_page(&g, 3);
        for (int round = 0; round < 300; round++) {
            SW_AUTO(sw_buf) body = {0};
            SW_AUTO(sw_arena) arena = {0};
            mutate(&g, &body);
            const sw_status status = harness_decode(&g.h, sw_buf_slice(&body), 2000, &g.seed);
            const json_t *json = NULL;
            if (!judge(&arena, sw_buf_slice(&body), &json))
                continue;
            if (status == (json ? SW_TRANSIENT : SW_OK))
                fail_msg("%s gives %d %s", body.data, status, g.h.err.message);
            const json_t *results = json_object_get(json_object_get(json, "d"), "results");
            if (status == SW_OK && json_is_array(results))
                assert_int_equal(g.h.page.records, json_array_size(results));
            accepted += status == SW_OK;
            refused += status != SW_OK;
        }
    }
    assert_true(accepted > 1000 && refused > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(agrees_with_jansson_however_it_is_split),
        cmocka_unit_test(every_prefix_is_transient),
        cmocka_unit_test(a_garbled_page_passes_only_if_it_is_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
