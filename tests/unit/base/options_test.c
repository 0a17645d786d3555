#include "base/options.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "check.h"

static const sw_option declared[] = {
    {"SIZE", SW_OPTION_INTEGER, "Rows", .fallback = "10", .minimum = 1, .maximum = 99},
    {"EVERY", SW_OPTION_DURATION, "Pause", .fallback = "2 MINUTES"},
    {"TRACK", SW_OPTION_BOOLEAN, .help = "Deltas"},
    {"MODE", SW_OPTION_CHOICE, "Mode", .fallback = "FAIL", .choices = "FAIL, SKIP"},
    {"FIELDS", SW_OPTION_NAMES, .help = "Fields"},
    {"PASSWORD", SW_OPTION_TEXT, .help = "Secret"},
    {0},
};

static sw_arena arena;

static int release(void **state SW_UNUSED)
{
    sw_arena_release(&arena);
    return 0;
}

static sw_options with(const char *name, sw_value_kind kind, const char *text)
{
    sw_settings *given = SW_NEW(&arena, sw_settings);
    SW_PUSH(&arena, given, (sw_setting){.name = name, .value = {.kind = kind, .text = text}});
    return (sw_options){declared, given};
}

static const char *report(sw_options options)
{
    sw_diagnostics found = {.arena = &arena};
    sw_buf out = {0};
    sw_options_check(options, "it", (sw_span){0}, &found);
    SW_EACH (finding, &found.list)
        sw_diagnostic_render(finding, &out);
    return sw_buf_finish(&out, &arena);
}

static void checks_each_type(void **state SW_UNUSED)
{
    static const struct {
        const char *name;
        sw_value_kind kind;
        const char *good;
        const char *bad;
    } cases[] = {
        {"SIZE", SW_VALUE_NUMBER, "99", "100"},
        {"SIZE", SW_VALUE_NUMBER, "1", "1.5"},
        {"SIZE", SW_VALUE_STRING, "7", "99999999999999999999999"},
        {"EVERY", SW_VALUE_DURATION, "1 hour", "0 HOURS"},
        {"EVERY", SW_VALUE_STRING, "36500 DAYS", "9999999999999999999 DAYS"},
        {"EVERY", SW_VALUE_STRING, "5 seconds", "5"},
        {"EVERY", SW_VALUE_DURATION, "1 WEEK", "1.5 WEEKS"},
        {"TRACK", SW_VALUE_WORD, "false", "yes"},
        {"MODE", SW_VALUE_STRING, "skip", "FAIL, SKIP"},
        {"FIELDS", SW_VALUE_STRING, "a,b", " , "},
    };
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        assert_string_equal(report(with(cases[i].name, cases[i].kind, cases[i].good)), "");
        assert_contains(report(with(cases[i].name, cases[i].kind, cases[i].bad)), " takes ");
    }
    assert_contains(report(with("SIZE", SW_VALUE_ENV, "5")), "a whole number from 1 to 99");
}

static void a_misspelt_option_is_not_also_missing(void **state SW_UNUSED)
{
    static const sw_option needed[] = {{"URL", SW_OPTION_TEXT, "Where", .required = true}, {0}};
    assert_string_equal(report((sw_options){needed, with("ULR", SW_VALUE_STRING, "").given}),
                        "error: it does not support the option ULR\n  hint: did you mean URL?\n");
    assert_string_equal(report((sw_options){needed, with("HOST", SW_VALUE_STRING, "").given}),
                        "error: it does not support the option HOST\n  hint: it takes URL\n"
                        "error: it needs the option URL\n  hint: URL: Where\n");
}

static void reads_values_and_defaults(void **state SW_UNUSED)
{
    const sw_options options = with("FIELDS", SW_VALUE_STRING, "a, b,c");
    const sw_strings fields = sw_options_names(options, "FIELDS", &arena);
    assert_string_equal(sw_strings_join(&arena, &fields, "|"), "a|b|c");
    assert_int_equal(sw_options_integer(options, "SIZE"), 10);
    assert_int_equal(sw_options_duration_ms(options, "EVERY"), 2 * SW_MINUTE_MS);
    assert_true(sw_options_is(options, "MODE", "FAIL"));
    assert_false(sw_options_has(options, "MODE") || sw_options_boolean(options, "TRACK"));
}

static sw_status password(sw_value_kind kind, const char *text, const char **out, sw_error *err)
{
    return sw_options_text(with("PASSWORD", kind, text), "PASSWORD", &arena, out, err);
}

static void a_secret_from_the_environment_is_hidden_from_the_log(void **state SW_UNUSED)
{
    const char *text = NULL;
    sw_error err;
    unsetenv("OPTIONS_TEST");
    assert_int_equal(password(SW_VALUE_ENV, "OPTIONS_TEST", &text, &err), SW_INVALID);
    assert_contains(err.message, "OPTIONS_TEST is not set");
    setenv("OPTIONS_TEST", "sesame", 1);
    assert_ok(password(SW_VALUE_ENV, "OPTIONS_TEST", &text, &err));
    assert_string_equal(text, "sesame");
    assert_string_equal(sw_log_redact(&arena, "is sesame"), "is ***");
}

static void a_file_loses_only_what_an_editor_adds(void **state SW_UNUSED)
{
    const int file = memfd_create("password", 0);
    const char *path = sw_arena_printf(&arena, "/proc/self/fd/%d", file);
    const char *text = NULL;
    sw_error err;
    assert_ok(sw_file_write_all(file, sw_slice_of(SW_BYTE_ORDER_MARK " a b \r\n"), path, &err));
    assert_ok(password(SW_VALUE_FILE, path, &text, &err));
    assert_string_equal(text, " a b ");

    assert_ok(sw_file_write_all(file, (sw_slice){"", 1}, path, &err));
    assert_int_equal(password(SW_VALUE_FILE, path, &text, &err), SW_INVALID);
    assert_contains(err.message, "is not UTF-8 text");
    close(file);
    assert_int_equal(password(SW_VALUE_FILE, "/dev/zero", &text, &err), SW_INVALID);
    assert_contains(err.message, "larger than the limit");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_each_type),
        cmocka_unit_test(a_misspelt_option_is_not_also_missing),
        cmocka_unit_test(reads_values_and_defaults),
        cmocka_unit_test(a_secret_from_the_environment_is_hidden_from_the_log),
        cmocka_unit_test(a_file_loses_only_what_an_editor_adds),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}
