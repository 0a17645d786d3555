#include "cli/progress.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum {
    BAR_CELLS = 16,
    SLIDER_CELLS = 4,
    LINE_EVERY_MS = 10 * SW_SECOND_MS,
    DEFAULT_WIDTH = 80
};

sw_progress sw_progress_start(void)
{
    return (sw_progress){.on_terminal =
                             isatty(STDERR_FILENO) && !sw_text_equal(getenv("TERM"), "dumb"),
                         .last_line_ms = sw_steady_ms()};
}

static const char *describe(sw_arena *arena, const sw_activity *activity)
{
    const int seconds = (int)(activity->elapsed_ms / 1000);
    if (!activity->rows)
        return sw_arena_printf(arena, "%s: working for %d:%02d", activity->title, seconds / 60,
                               seconds % 60);
    return sw_arena_printf(
        arena, "%s: %s rows, %s rows/s, %d:%02d", activity->title,
        sw_text_count(arena, activity->rows),
        sw_text_count(arena, activity->rows * 1000 / SW_MAX(activity->elapsed_ms, 1)), seconds / 60,
        seconds % 60);
}

/* SAP does not say how many rows will come, so the bar shows motion rather than a fraction. */
static void show_bar(sw_progress *progress, const sw_activity *running, size_t count)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) line = {0};
    const int travel = BAR_CELLS - SLIDER_CELLS;
    const int start = abs((int)(progress->frame++ % (2U * (unsigned)travel)) - travel);
    sw_buf_printf(&line, "[%*s====%*s]", travel - start, "", start, "");
    for (size_t i = 0; i < count; i++)
        sw_buf_printf(&line, "%s%s", i ? " | " : " ", describe(&arena, &running[i]));

    /* A line that wraps could not be erased. */
    struct winsize terminal = {0};
    const size_t width = ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col
                             ? terminal.ws_col
                             : DEFAULT_WIDTH;
    sw_buf_resize(&line, SW_MIN(line.size, width - 1));
    sw_log_status_line(count ? sw_buf_text(&line) : "");
}

void sw_progress_show(void *context, const sw_activity *running, size_t count)
{
    sw_progress *progress = context;
    if (progress->on_terminal) {
        if (count || progress->shown)
            show_bar(progress, running, count);
        progress->shown = count > 0;
        return;
    }
    if (sw_steady_ms() - progress->last_line_ms < LINE_EVERY_MS)
        return;
    SW_AUTO(sw_arena) arena = {0};
    progress->last_line_ms = sw_steady_ms();
    for (size_t i = 0; i < count; i++)
        if (running[i].elapsed_ms >= LINE_EVERY_MS / 2)
            sw_log(SW_NOTE, "%s", describe(&arena, &running[i]));
}
