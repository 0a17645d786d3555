#include "odata/fault.h"

#include "check.h"
#include "engine/batch.h"

static const char json_fault[] =
    "{\"error\" : {\"code\":\"Z/1\",\"message\":{\"lang\":\"de\",\"value\":\" Zu\\n gro\\u00df \"},"
    "\"innererror\":{\"transactionid\":\"AB12\",\"errordetails\":["
    "{\"code\":\"Z/1\",\"message\":\"Zu groß\"},{\"code\":\"CX_TECH\",\"message\":\"\"},"
    "{\"code\":\"Z/2\",\"message\":\"Why\",\"severity\":\"error\"}]}}}";
static const char xml_fault[] =
    "<m:error><m:code>Z/1</m:code><m:message xml:lang=\"en\">a &lt; <![CDATA[b]]></m:message>"
    "<m:innererror><transactionid>AB12</transactionid><errordetails><errordetail><code>Z/2</code>"
    "<message>Why</message></errordetail></errordetails></m:innererror></m:error>";

static void finds_an_error_anywhere(SW_UNUSED void **state)
{
    static const char *const beginnings[] = {
        "", "<?xml version=\"1.0\"?>\n",
        "\xa4me\":\"an error\",\"error\":{\"__deferred\":{}},\"Na"};
    SW_AUTO(sw_arena) arena = {0};
    for (size_t i = 0; i < SW_COUNT(beginnings); i++) {
        const char *json = sw_arena_printf(&arena, "%s%s\r\n--end", beginnings[i], json_fault);
        const char *xml = sw_arena_printf(&arena, "%s%s\r\n--end", beginnings[i], xml_fault);
        assert_string_equal(sw_fault_describe(&arena, sw_slice_of(json)),
                            "Zu groß [Z/1, CX_TECH]; Why [Z/2] (transaction AB12)");
        assert_string_equal(sw_fault_describe(&arena, sw_slice_of(xml)),
                            "a < b [Z/1]; Why [Z/2] (transaction AB12)");
    }
    assert_string_equal(
        sw_fault_describe(&arena, sw_slice_of("{\"error\":{\"message\":\"Plain\"}}")), "Plain");
}

static void finds_nothing_else(SW_UNUSED void **state)
{
    static const char *const bodies[] = {
        "error",
        "<html><h1>Internal error</h1></html>",
        "{\"error\":\"invalid_client\"}",
        "{\"error\":{}}",
        "{\"d\":[{\"Text\":\"{\\\"error\\\":{\\\"code\\\":\\\"Z\\\"}}\"}]}",
        "<errors><code>Z</code></errors>",
        "<!DOCTYPE error [<!ENTITY e \"text\">]><error><message>&e;</message></error>",
    };
    SW_AUTO(sw_arena) arena = {0};
    assert_null(sw_fault_describe(&arena, (sw_slice){0}));
    for (size_t i = 0; i < SW_COUNT(bodies); i++)
        assert_null(sw_fault_describe(&arena, sw_slice_of(bodies[i])));
    for (size_t size = 0; size < strlen(json_fault) - 1; size++)
        assert_null(sw_fault_describe(&arena, (sw_slice){json_fault, size}));
    for (size_t size = 0; size < strlen(xml_fault); size++)
        assert_null(sw_fault_describe(&arena, (sw_slice){xml_fault, size}));
}

static void a_long_error_keeps_its_transaction(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) text = {0};
    SW_AUTO(sw_buf) body = {0};
    for (int i = 0; i < 1000; i++)
        sw_buf_add(&text, "€");
    sw_buf_printf(&body, "{\"error\":{\"message\":\"%s\",\"innererror\":{\"errordetails\":[",
                  text.data);
    for (int i = 0; i < 50; i++)
        sw_buf_printf(&body, "{\"code\":\"Z/%d\",\"message\":\"%d%s\"},", i, i, text.data);
    sw_buf_add(&body, "{}],\"transactionid\":\"AB12\"}}}");
    const char *line = sw_fault_describe(&arena, sw_buf_slice(&body));
    assert_contains(line, "€... [Z/2] (transaction AB12)");
    assert_true(strlen(line) < 1000 && sw_slice_is_utf8(sw_slice_of(line)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(finds_an_error_anywhere),
        cmocka_unit_test(finds_nothing_else),
        cmocka_unit_test(a_long_error_keeps_its_transaction),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
