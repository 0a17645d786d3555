#include "check.h"

#include "net/url.h"

static void origins_have_one_spelling(SW_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"https://erp.example.com:44300", "https://erp.example.com:44300"},
        {"HTTPS://ERP.Example.com:443/", "https://erp.example.com"},
        {"http://127.0.0.1:80", "http://127.0.0.1"},
        {"http://[::1]:8000/", "http://[::1]:8000"},
    };
    SW_AUTO(sw_arena) arena = {0};
    sw_error err;
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const char *origin = NULL;
        assert_ok(sw_url_origin(&arena, cases[i][0], &origin, &err));
        assert_string_equal(origin, cases[i][1]);
    }
}

static void more_or_less_than_an_origin_is_refused_without_an_echo(SW_UNUSED void **state)
{
    static const char *const cases[] = {
        "",
        "hunter2.example.com",
        "ftp://hunter2",
        "file:///hunter2",
        "https://me:hunter2@host",
        "https://:hunter2@host",
        "https://host/hunter2",
        "https://host/?p=hunter2",
        "https://hunter2:99999",
        "https://hunter2 x",
    };
    SW_AUTO(sw_arena) arena = {0};
    sw_error err;
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        const char *origin = NULL;
        assert_int_equal(sw_url_origin(&arena, cases[i], &origin, &err), SW_INVALID);
        assert_null(strstr(err.message, "hunter2"));
    }
}

static void links_become_targets(SW_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"Set?$skiptoken=1", "/srv;v=2/Set?$skiptoken=1"},
        {"?&!deltatoken='D1'", "/srv;v=2/Set?&!deltatoken='D1'"},
        {"../other/Set", "/other/Set"},
        {"/a/Set?x=1", "/a/Set?x=1"},
        {"https://me:pw@inner.invalid:8000/a/Set?x=1", "/a/Set?x=1"},
        {"//inner.invalid/a", "/a"},
        {"http://inner.invalid", "/"},
        {"Set?$filter=A eq 'x#%26\xc3\xa9'", "/srv;v=2/Set?$filter=A%20eq%20'x%23%26%C3%A9'"},
        {"Set?a=\r\nHost: b", "/srv;v=2/Set?a=%0D%0AHost:%20b"},
    };
    SW_AUTO(sw_arena) arena = {0};
    sw_error err;
    const char *target = NULL;
    for (size_t i = 0; i < SW_COUNT(cases); i++) {
        assert_ok(sw_url_resolve(&arena, "/srv;v=2/Set?old=1", cases[i][0], &target, &err));
        assert_string_equal(target, cases[i][1]);
    }
    assert_int_equal(sw_url_resolve(&arena, "/a", "http://host:port/", &target, &err), SW_FAILED);
}

static void any_value_survives_as_one_parameter(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    char value[256] = {0};
    for (int byte = 1; byte < 256; byte++)
        value[byte - 1] = (char)byte;
    const char *target = sw_url_with(&arena, sw_url_with(&arena, "/a", "$x", value), "y", "'1,2'");
    assert_string_equal(sw_url_parameter(&arena, target, "$x"), value);
    assert_string_equal(strchr(target, '&'), "&y='1,2'");
    assert_null(strpbrk(target, " #+\r\n"));
}

static void parameters_are_found_by_their_whole_decoded_name(SW_UNUSED void **state)
{
    SW_AUTO(sw_arena) arena = {0};
    const char *target = "/top=1?&%24SkipToken=a%3Db=c&bare&empty=";
    assert_string_equal(sw_url_parameter(&arena, target, "$skiptoken"), "a=b=c");
    assert_string_equal(sw_url_parameter(&arena, target, "empty"), "");
    assert_null(sw_url_parameter(&arena, target, "$skip"));
    assert_null(sw_url_parameter(&arena, target, "bare"));
    assert_null(sw_url_parameter(&arena, "/a&top=1", "top"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(origins_have_one_spelling),
        cmocka_unit_test(more_or_less_than_an_origin_is_refused_without_an_echo),
        cmocka_unit_test(links_become_targets),
        cmocka_unit_test(any_value_survives_as_one_parameter),
        cmocka_unit_test(parameters_are_found_by_their_whole_decoded_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
