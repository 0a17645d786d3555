/* Shows running loads: a moving bar on a terminal, and otherwise a plain line now and then. */
#pragma once

#include "runtime/scheduler.h"

typedef struct sw_progress {
    bool on_terminal;
    bool shown;
    int64_t last_line_ms;
    unsigned frame;
} sw_progress;

sw_progress sw_progress_start(void);

/* For sw_schedule's `watch`, with a sw_progress as its context. */
void sw_progress_show(void *context, const sw_activity *running, size_t count);
