#include "base/diagnostics.h"
#include "base/text.h"
#include "check.h"

/* An error at the first `marked` in `text`. */
static const char *render(sw_arena *arena, const char *text, const char *marked)
{
    const sw_document document = {"p.sql", text};
    const sw_span span = {&document, (size_t)(strstr(text, marked) - text), strlen(marked)};
    sw_buf out = {0};
    sw_diagnostic_render(&(sw_diagnostic){SW_ERROR, span, "wrong", "mend it"}, &out);
    return sw_buf_finish(&out, arena);
}

static void marks_the_span_in_characters(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    assert_string_equal(render(&arena, "one\n\tä größe x\nthree", "größe"),
                        "p.sql:2:4: error: wrong\n"
                        "     ä größe x\n"
                        "       ^~~~~\n"
                        "  hint: mend it\n");
}

static void counts_lines_however_they_end(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    assert_contains(render(&arena, "a\r\nb\rc\n x\r\n", "x"), "p.sql:4:2: error: wrong\n     x\n");
    assert_contains(render(&arena, SW_BYTE_ORDER_MARK "a x", "x"), ":1:3: error: wrong\n    a x\n");
    assert_contains(render(&arena, "ab\ncd", "b\nc"), "    ab\n     ^\n");
}

static void cuts_a_long_line_between_characters(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) line = {0};
    for (int i = 0; i <= 2000; i++)
        sw_buf_add(&line, i == 1000 ? "ax" : "€");
    const char *report = render(&arena, sw_buf_text(&line), "x");
    assert_contains(report, "p.sql:1:1002: error: wrong\n    €");
    assert_contains(report, "€\n");
    assert_true(strlen(report) < 400);
}

static void counts_errors_and_sorts_by_place(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) out = {0};
    const sw_document document = {"p.sql", "a b"};
    sw_diagnostics found = {.arena = &arena};
    sw_diagnostics_sort(&found);
    sw_diagnose(&found, SW_NOTE, (sw_span){&document, 2, 1}, "third");
    sw_diagnose(&found, SW_NOTE, (sw_span){&document, 0, 1}, "second");
    sw_diagnose_error(&found, (sw_span){0}, &(sw_error){SW_FAILED, "first", "why"});
    sw_diagnostics_sort(&found);
    SW_EACH (finding, &found.list)
        sw_diagnostic_render(finding, &out);
    assert_int_equal(found.errors, 1);
    assert_string_equal(sw_buf_text(&out), "error: first\n  hint: why\n"
                                           "p.sql:1:1: note: second\n"
                                           "p.sql:1:3: note: third\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(marks_the_span_in_characters),
        cmocka_unit_test(counts_lines_however_they_end),
        cmocka_unit_test(cuts_a_long_line_between_characters),
        cmocka_unit_test(counts_errors_and_sorts_by_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
