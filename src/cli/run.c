/* sapwood run, resync and check: the commands that take a pipeline file. */
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "runtime/pipeline.h"

static sw_status reported(sw_status status, const sw_error *err)
{
    if (status != SW_OK)
        sw_log_error(NULL, err);
    return status;
}

static sw_status parse_file(const char *path, const sw_arguments *arguments, sw_diagnostics *found,
                            sw_statements *out)
{
    SW_AUTO(sw_buf) text = {0};
    sw_error err;
    if (reported(sw_file_read(path, SW_MAX_SCRIPT_BYTES, &text, &err), &err) != SW_OK)
        return SW_INVALID;
    *out = sw_parse(path, sw_buf_slice(&text), &arguments->parameters, found);
    return SW_OK;
}

sw_status sw_command_check(const sw_arguments *arguments, sw_arena *arena)
{
    const char *path = arguments->operands.items[0];
    sw_diagnostics found = {.arena = arena};
    sw_statements script;
    sw_runtime runtime;
    sw_error err;
    SW_TRY(parse_file(path, arguments, &found, &script));
    SW_TRY(reported(
        sw_runtime_open(arguments->home, true, arguments->limits, arena, &runtime, &err), &err));
    const sw_status status = sw_pipeline_check(&runtime, &script, arguments->offline, &found);

    /* What will happen is the result; errors and warnings go where they always do. */
    sw_diagnostics problems = {.arena = arena};
    SW_EACH (finding, &found.list)
        if (finding->severity != SW_NOTE)
            SW_PUSH(arena, &problems.list, *finding);
        else if (status == SW_OK)
            (void)printf("%s\n", sw_log_redact(arena, finding->message));
    sw_log_diagnostics(&problems);
    if (status == SW_OK)
        (void)printf("%s is valid\n", path);
    return status;
}

/* Opens the home, and applies the file unless `path` is NULL. A file that does not parse creates
 * no home. */
static sw_status open_and_apply(const sw_arguments *arguments, const char *path, const char *resync,
                                sw_arena *arena, sw_runtime *runtime, sw_definitions *named)
{
    sw_diagnostics found = {.arena = arena};
    sw_statements script = {0};
    sw_error err;
    if (path)
        SW_TRY(parse_file(path, arguments, &found, &script));
    sw_status status = found.errors ? SW_INVALID : SW_OK;
    if (!path && access(arguments->home, F_OK) != 0) {
        sw_error_set(&err, SW_INVALID, "there is no home at %s", arguments->home);
        sw_error_hint(&err,
                      "name it with --home or SAPWOOD_HOME, or start one with `sapwood run FILE`");
        return reported(SW_INVALID, &err);
    }
    if (status == SW_OK)
        SW_TRY(reported(
            sw_runtime_open(arguments->home, false, arguments->limits, arena, runtime, &err),
            &err));
    if (status == SW_OK && path)
        status = sw_pipeline_apply(runtime, &script, (sw_apply_options){.resync = resync}, named,
                                   &found);
    sw_log_diagnostics(&found);
    return status;
}

static void on_signal(SW_UNUSED int number)
{
    sw_set_stopping(true);
}

/* A second signal ends the process at once, which is as safe as any crash. */
static void stop_on_signals(void)
{
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = (int)(SA_RESETHAND | SA_RESTART)};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

static sw_status run_tasks(const sw_runtime *runtime, const sw_tasks *tasks, bool once, int jobs)
{
    sw_progress progress = sw_progress_start();
    const sw_schedule schedule = {once, jobs, sw_progress_show, &progress};
    sw_log_show_time(!once);
    const sw_status status = sw_scheduler_run(runtime, tasks, &schedule);
    sw_log_status_line("");
    if (sw_stopping() && (!once || status == SW_CANCELLED))
        sw_log(SW_NOTE,
               once ? "stopped before the end; the next run goes on from here" : "stopped");
    return status;
}

sw_status sw_command_run(const sw_arguments *arguments, sw_arena *arena)
{
    const char *path = arguments->operands.count ? arguments->operands.items[0] : NULL;
    sw_runtime runtime;
    sw_definitions named = {0};
    sw_tasks tasks;
    sw_error err;
    stop_on_signals();
    SW_TRY(open_and_apply(arguments, path, NULL, arena, &runtime, &named));
    SW_TRY(reported(sw_tasks_select(&runtime, path ? &named : NULL, arena, &tasks, &err), &err));
    if (tasks.count)
        return run_tasks(&runtime, &tasks, arguments->once, arguments->jobs);
    sw_log(path ? SW_NOTE : SW_ERROR, "%s holds no jobs or views to run",
           path ? path : arguments->home);
    return path ? SW_OK : SW_INVALID;
}

/* Finds the job or view that the user typed, whatever its case. */
static sw_status find_root(const sw_runtime *runtime, const char *typed, sw_arena *arena,
                           sw_definitions *out, sw_error *err)
{
    sw_definitions all;
    sw_nearest nearest = {.typed = typed};
    SW_TRY(sw_definitions_load(runtime->home, arena, &all, err));
    SW_EACH (definition, &all) {
        const char *name = sw_short_name(arena, &definition->name);
        if (!sw_definition_output(definition))
            continue;
        if (sw_text_equal(name, typed)) {
            SW_PUSH(arena, out, *definition);
            return SW_OK;
        }
        sw_nearest_offer(&nearest, name);
    }
    sw_error_set(err, SW_INVALID, "there is no job %s", typed);
    return nearest.best ? sw_error_hint(err, "did you mean %s?", nearest.best) : SW_INVALID;
}

sw_status sw_command_resync(const sw_arguments *arguments, sw_arena *arena)
{
    const char *job = sw_text_lower(arena, arguments->operands.items[0]);
    const char *path = arguments->operands.count > 1 ? arguments->operands.items[1] : NULL;
    sw_runtime runtime;
    sw_definitions named = {0};
    sw_definitions root = {0};
    sw_tasks tasks;
    sw_error err;
    stop_on_signals();
    SW_TRY(open_and_apply(arguments, path, job, arena, &runtime, &named));
    SW_TRY(reported(find_root(&runtime, job, arena, &root, &err), &err));
    SW_TRY(reported(sw_tasks_select(&runtime, &root, arena, &tasks, &err), &err));
    SW_EACH (task, &tasks)
        task->resync = sw_text_equal(task->title, job);
    return run_tasks(&runtime, &tasks, true, 1);
}
