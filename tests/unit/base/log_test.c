#include "base/log.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "check.h"

/* What `action` writes to stderr. */
static const char *capture(sw_arena *arena, void (*action)(void))
{
    const int original = dup(STDERR_FILENO);
    const int file = memfd_create("stderr", 0);
    SW_ASSERT(original >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
    action();
    SW_ASSERT(dup2(original, STDERR_FILENO) >= 0 && lseek(file, 0, SEEK_SET) == 0);
    sw_buf text = {0};
    sw_error err;
    assert_ok(sw_file_read_all(file, "stderr", 4096, &text, &err));
    close(file);
    close(original);
    return sw_buf_finish(&text, arena);
}

static void hides_the_longest_secret_at_each_place(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_log_hide("open");
    sw_log_hide("open-sesame");
    assert_string_equal(sw_log_redact(&arena, "open-sesame, openopen, ope"), "***, ******, ope");
}

static void leaves_a_very_short_secret(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_log_hide("");
    sw_log_hide("a");
    assert_string_equal(sw_log_redact(&arena, "a table"), "a table");
}

static void log_in_every_way(void)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_diagnostics found = {.arena = &arena};
    sw_log_hide("s3cr\tet");
    sw_log(SW_WARNING, "said %s\n\033[2J", "s3cr\tet");
    sw_log_error("s3cr\tet", &(sw_error){SW_FAILED, "is s3cr\tet", "not s3cr\tet"});
    sw_diagnose(&found, SW_ERROR, (sw_span){0}, "found s3cr\tet");
    sw_log_diagnostics(&found);
}

static void no_line_holds_a_secret_or_a_control_character(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    assert_string_equal(capture(&arena, log_in_every_way), "warning: said ***  [2J\n"
                                                           "error: ***: is ***\n"
                                                           "  hint: not ***\n"
                                                           "error: found ***\n");
}

static void log_under_a_status_line(void)
{
    sw_log_status_line("busy");
    sw_log(SW_NOTE, "done");
    sw_log_status_line("");
}

static void the_status_line_stays_last(void **state SW_UNUSED)
{
    SW_AUTO(sw_arena) arena = {0};
    assert_string_equal(capture(&arena, log_under_a_status_line), "busy\r\033[Kdone\nbusy\r\033[K");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hides_the_longest_secret_at_each_place),
        cmocka_unit_test(leaves_a_very_short_secret),
        cmocka_unit_test(no_line_holds_a_secret_or_a_control_character),
        cmocka_unit_test(the_status_line_stays_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
