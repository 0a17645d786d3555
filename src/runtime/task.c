#include "runtime/task.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "dialect/render.h"

/* Whether `writer` may change one of `inputs`. */
static bool feeds(sw_arena *arena, const sw_definition *writer, const sw_names *inputs)
{
    const sw_name *output = sw_definition_output(writer);
    const sw_name rejects = sw_rejects_name(arena, output);
    return sw_names_contain(inputs, output) || sw_names_contain(inputs, &rejects);
}

uint64_t sw_task_fingerprint(const sw_task *task, const sw_definitions *definitions)
{
    SW_AUTO(sw_arena) arena = {0};
    const sw_definition *own = sw_definitions_find(definitions, task->kind, &task->name);
    if (!own)
        return 0;
    const sw_definition *connection =
        sw_definitions_find(definitions, SW_OBJECT_CONNECTION, &own->source.connection);
    return sw_text_hash(sw_render(&arena, own, SW_SECRETS_KEPT)) ^
           (connection ? sw_text_hash(sw_render(&arena, connection, SW_SECRETS_KEPT)) : 0);
}

typedef struct candidate {
    const sw_definition *definition;
    sw_names inputs;
    bool chosen;
} candidate;

sw_status sw_tasks_select(const sw_runtime *runtime, const sw_definitions *roots, sw_arena *arena,
                          sw_tasks *out, sw_error *err)
{
    SW_AUTO(sw_arena) scope = {0};
    sw_definitions definitions;
    sw_wiring wiring = {.runtime = runtime, .definitions = &definitions, .arena = arena};
    SW_TRY(sw_definitions_load(runtime->home, arena, &definitions, err));

    SW_LIST(candidate) candidates = {0};
    SW_LIST(candidate *) chosen = {0};
    SW_EACH (definition, &definitions) {
        if (definition->kind == SW_OBJECT_VIEW && !wiring.engine)
            SW_TRY(sw_runtime_engine(runtime, 1, &scope, &wiring.engine, err));
        if (sw_definition_output(definition))
            SW_PUSH(&scope, &candidates,
                    (candidate){
                        definition, sw_definition_inputs(&wiring, definition),
                        !roots || sw_definitions_find(roots, definition->kind, &definition->name)});
    }
    SW_EACH (root, &candidates)
        if (root->chosen)
            SW_PUSH(&scope, &chosen, root);
    for (size_t i = 0; i < chosen.count; i++)
        SW_EACH (reader, &candidates)
            if (!reader->chosen && feeds(&scope, chosen.items[i]->definition, &reader->inputs)) {
                reader->chosen = true;
                SW_PUSH(&scope, &chosen, reader);
            }

    *out = (sw_tasks){0};
    SW_EACH (item, &chosen) {
        const sw_definition *definition = (*item)->definition;
        sw_task task = {.kind = definition->kind,
                        .name = definition->name,
                        .title = sw_short_name(arena, &definition->name)};
        for (size_t i = 0; i < chosen.count && (*item)->inputs.count; i++)
            if (chosen.items[i] != *item &&
                feeds(&scope, chosen.items[i]->definition, &(*item)->inputs))
                SW_PUSH(arena, &task.upstream, i);
        task.fingerprint = sw_task_fingerprint(&task, &definitions);
        SW_PUSH(arena, out, task);
    }
    return SW_OK;
}

/* A table exists, empty, during its initial load. A view must not take that for its contents. */
static sw_status is_loaded(const sw_wiring *wiring, const sw_name *table, bool *out, sw_error *err)
{
    sw_metadata *stored = NULL;
    SW_TRY(sw_table_find(wiring->runtime->catalog, sw_table_id_of(table), wiring->arena, &stored,
                         err));
    *out = stored != NULL;
    SW_EACH (writer, wiring->definitions) {
        const char *position = NULL;
        if (!stored || writer->kind != SW_OBJECT_JOB || !sw_same_name(&writer->target, table))
            continue;
        SW_TRY(sw_position_in(stored, writer, wiring->arena, &position, err));
        *out = position != NULL;
        if (*out)
            break;
    }
    return SW_OK;
}

static sw_status run_definition(const sw_wiring *wiring, const sw_definition *definition,
                                const sw_task *task, atomic_int_fast64_t *progress,
                                sw_job_result *result, bool *waiting, sw_error *err)
{
    const sw_names inputs = sw_definition_inputs(wiring, definition);
    SW_EACH (input, &inputs) {
        bool loaded = false;
        SW_TRY(is_loaded(wiring, input, &loaded, err));
        *waiting = !loaded;
        if (!loaded)
            return sw_fail(err, SW_FAILED, "its input %s has not been loaded yet",
                           sw_short_name(wiring->arena, input));
    }
    sw_job job;
    SW_TRY(sw_wire(wiring, definition, &job, err));
    job.resync = task->resync;
    job.progress = progress;
    return sw_job_run(&job, result, err);
}

sw_status sw_task_lock(sw_home *home, const char *title, sw_arena *arena, sw_error *err)
{
    /* Whoever waits holds the gate, so that back-to-back runs cannot shut it out. */
    SW_AUTO(sw_arena) gate = {0};
    const char *waiting = sw_arena_printf(&gate, "%s: waiting for another run to end", title);
    SW_TRY(sw_home_lock(home, sw_arena_printf(&gate, "gate %s", title), waiting, &gate, err));
    return sw_home_lock(home, sw_arena_printf(&gate, "task %s", title), waiting, arena, err);
}

sw_status sw_task_run(const sw_runtime *runtime, const sw_task *task, sw_engine *engine,
                      atomic_int_fast64_t *progress, sw_task_outcome *out, sw_error *err)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_definitions definitions;
    *out = (sw_task_outcome){0};
    /* First the lock: a run of what has been dropped meanwhile would bring its table back. */
    SW_TRY(sw_task_lock(runtime->home, task->title, &arena, err));
    SW_TRY(sw_definitions_load(runtime->home, &arena, &definitions, err));
    const sw_definition *definition = sw_definitions_find(&definitions, task->kind, &task->name);
    out->dropped = !definition;
    if (!definition)
        return SW_OK;

    const int64_t started_ms = sw_wall_ms();
    const sw_wiring wiring = {runtime, engine, &definitions, &arena};
    sw_job_result result = {0};
    const sw_status status =
        run_definition(&wiring, definition, task, progress, &result, &out->waiting, err);
    const bool is_view = task->kind == SW_OBJECT_VIEW;
    out->interval_ms = sw_run_interval_ms(definition, result.interval_ms);
    out->changed = result.changed;
    if (is_view && (out->waiting || (status == SW_OK && !result.changed)))
        return status;

    const sw_run_record record = {task->title, started_ms,     sw_wall_ms(),
                                  result.rows, result.rejects, status == SW_OK ? NULL : err};
    sw_error unrecorded;
    if (sw_home_record_run(runtime->home, &record, &unrecorded) != SW_OK)
        sw_log(SW_WARNING, "%s: the run is missing from the history: %s", task->title,
               unrecorded.message);
    return status;
}
