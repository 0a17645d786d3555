#include "base/text.h"
#include "engine/sql.h"
#include "runtime/draft.h"
#include "sinks/table/sink.h"
#include "transform/false_friends.h"

/* A table's columns as they would be; NULL where only a run can tell. */
typedef struct foreseen {
    sw_name table;
    const sw_fields *columns;
} foreseen;

typedef struct rehearsal {
    sw_draft *draft;
    sw_arena *arena;
    bool explain;
    SW_LIST(foreseen) tables;
} rehearsal;

static const sw_fields *columns_of(rehearsal *self, const sw_name *table);

static const sw_fields *rehearse_job(rehearsal *self, const sw_definition *definition)
{
    sw_draft *draft = self->draft;
    if (!sw_draft_can_wire(draft, definition))
        return NULL;
    if (sw_draft_drops_table(draft, &definition->target)) {
        sw_diagnose(draft->found, SW_NOTE, definition->name.span,
                    "%s is made anew, so the job %s was not checked against its source",
                    sw_short_name(self->arena, &definition->target),
                    sw_short_name(self->arena, &definition->name));
        return NULL;
    }
    sw_job job;
    sw_plan plan;
    sw_error err;
    const bool wired = sw_wire(&draft->wiring, definition, &job, &err) == SW_OK;
    if (!wired || sw_job_rehearse(&job, self->arena, &plan, &err) != SW_OK) {
        sw_draft_report(draft, sw_source_fault(draft, definition, &err), &err);
        /* The connection's other jobs would only fail in the same way. */
        if (!wired || err.status == SW_DENIED || err.status == SW_TRANSIENT)
            SW_PUSH(self->arena, &draft->faulty,
                    (sw_definition){.kind = SW_OBJECT_CONNECTION,
                                    .name = definition->source.connection});
        return NULL;
    }
    const sw_metadata *table = sw_table_sink_planned(job.sink);
    const char *form = table->key.count
                           ? sw_arena_printf(self->arena, "keyed by (%s)",
                                             sw_strings_join(self->arena, &table->key, ", "))
                           : "a log";
    sw_diagnose(self->draft->found, SW_NOTE, definition->name.span,
                "the next run of %s is its %s into %s, %s; its interval is %s", job.name,
                plan.label, sw_short_name(self->arena, &definition->target), form,
                sw_duration_text(self->arena, sw_run_interval_ms(definition, plan.interval_ms)));
    return &table->columns;
}

static void explain_view(const rehearsal *self, const sw_definition *view,
                         const sw_view_query *query, bool bound)
{
    if (!self->explain)
        return;
    sw_warn_of_false_friends(self->draft->wiring.engine, query, bound, self->draft->found);
    sw_strings names = {0};
    SW_EACH (input, &query->inputs)
        SW_PUSH(self->arena, &names, sw_short_name(self->arena, input));

    sw_diagnose(
        self->draft->found, SW_NOTE, view->name.span,
        "%s is recomputed whole, and the difference merged, when %s changes%s",
        sw_short_name(self->arena, &view->name),
        names.count ? sw_strings_join(self->arena, &names, " or ") : "its query",
        bound ? "" : "; its columns were not checked, since those of an input are not known yet");
}

static const sw_fields *rehearse_view(rehearsal *self, const sw_definition *view)
{
    sw_engine *engine = self->draft->wiring.engine;
    sw_view_query query;
    sw_span place;
    sw_error err;
    if (sw_draft_doubts(self->draft, SW_OBJECT_VIEW, &view->name) ||
        sw_view_query_parse(engine, &view->query, self->arena, &query, &place, &err) != SW_OK)
        return NULL;
    sw_view_input *inputs = SW_NEW_ARRAY(self->arena, sw_view_input, query.inputs.count);
    for (size_t i = 0; i < query.inputs.count; i++) {
        inputs[i].columns = columns_of(self, &query.inputs.items[i]);
        if (!inputs[i].columns) {
            explain_view(self, view, &query, false);
            return NULL;
        }
        inputs[i].rows = sw_sql_no_rows(self->arena, inputs[i].columns);
    }
    sw_shape *shape = SW_NEW(self->arena, sw_shape);
    const char *select = NULL;
    if (sw_view_query_bind(engine, &query, inputs, self->arena, shape, &select, &place, &err) !=
        SW_OK) {
        sw_draft_report(self->draft, place, &err);
        return NULL;
    }
    explain_view(self, view, &query, true);
    return &shape->columns;
}

/* For a table that no job of the script writes: as it is stored and declared. */
static const sw_fields *resting_columns(rehearsal *self, const sw_name *table)
{
    sw_metadata *stored = sw_draft_stored_table(self->draft, table);
    const sw_definition *definition =
        sw_definitions_find(&self->draft->definitions, SW_OBJECT_TABLE, table);
    if (definition) {
        const sw_declaration declared = sw_declaration_of(definition, self->arena);
        sw_error ignored; /* Validation has reported it. */
        if (stored || sw_declaration_is_complete(&declared))
            (void)!sw_table_fit(self->draft->wiring.runtime->catalog, sw_table_id_of(table),
                                &declared, NULL, self->arena, &stored, &ignored);
    }
    return stored ? &stored->columns : NULL;
}

static bool has_loaded(const rehearsal *self, const sw_definition *job)
{
    const char *position = NULL;
    sw_error ignored; /* The job's run reports it. */
    return sw_committed_position(&self->draft->wiring, job, &position, &ignored) == SW_OK &&
           position;
}

static const sw_fields *columns_of(rehearsal *self, const sw_name *table)
{
    SW_EACH (known, &self->tables)
        if (sw_same_name(&known->table, table))
            return known->columns;

    const sw_fields *columns = NULL;
    bool is_written = false;
    SW_EACH (writer, &self->draft->definitions) {
        const sw_name *output = sw_definition_output(writer);
        if (!output || !sw_same_name(output, table))
            continue;
        /* A job may bring columns that its table lacks, so only its source can tell them. */
        const bool asks_source = self->explain && !self->draft->offline;
        if (writer->kind == SW_OBJECT_VIEW)
            columns = rehearse_view(self, writer);
        else if (asks_source)
            columns = rehearse_job(self, writer);
        else if (!sw_draft_names(self->draft, writer) && has_loaded(self, writer))
            continue;
        is_written = true;
    }
    if (!is_written)
        columns = resting_columns(self, table);
    if (sw_draft_doubts(self->draft, SW_OBJECT_TABLE, table))
        columns = NULL;
    SW_PUSH(self->arena, &self->tables, (foreseen){*table, columns});
    return columns;
}

void sw_draft_rehearse(sw_draft *draft, bool explain)
{
    rehearsal self = {.draft = draft, .arena = draft->wiring.arena, .explain = explain};
    SW_EACH (definition, &draft->definitions)
        if (sw_definition_output(definition) && sw_draft_names(draft, definition))
            columns_of(&self, sw_definition_output(definition));
}
