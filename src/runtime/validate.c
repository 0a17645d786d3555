#include "base/text.h"
#include "runtime/draft.h"
#include "sources/registry.h"
#include "transform/expose.h"

static void report_unsupported(sw_draft *draft, const char *what, const char *kind, sw_span place)
{
    sw_strings known = {0};
    for (const sw_source_kind *const *source = sw_source_kinds; *source; source++)
        SW_PUSH(draft->wiring.arena, &known, (*source)->name);
    sw_diagnose(draft->found, SW_ERROR, place, "%s %s is not supported", what, kind);
    sw_diagnostics_hint(draft->found, "supported: %s",
                        sw_strings_join(draft->wiring.arena, &known, ", "));
}

/* Returns whether they are sound. */
static bool check_options(sw_draft *draft, const sw_option *declared, const sw_settings *given,
                          const char *owner, sw_span place)
{
    const size_t errors = draft->found->errors;
    sw_options_check((sw_options){declared, given}, owner, place, draft->found);
    return draft->found->errors == errors;
}

static void check_connection(sw_draft *draft, const sw_definition *connection)
{
    const sw_connection_kind *kind = sw_connection_kind_find(connection->connection_kind);
    if (!kind)
        report_unsupported(draft, "a connection to", connection->connection_kind,
                           connection->connection_kind_span);
    else if (check_options(draft, kind->options, &connection->settings, "the connection",
                           connection->name.span))
        kind->check((sw_options){kind->options, &connection->settings}, draft->found);
}

/* No two things may write one table, except jobs. */
static void check_sole_owner(sw_draft *draft, const sw_definition *definition, const sw_name *table)
{
    sw_arena *arena = draft->wiring.arena;
    const sw_name own_rejects = sw_rejects_name(arena, table);
    SW_EACH (other, &draft->definitions) {
        const sw_name *theirs = other->kind == SW_OBJECT_JOB ? &other->target : &other->name;
        if (other == definition || other->kind == SW_OBJECT_CONNECTION)
            continue;
        const sw_name their_rejects = sw_rejects_name(arena, theirs);
        const char *them = sw_arena_printf(arena, "the %s %s", sw_object_kind_name(other->kind),
                                           sw_short_name(arena, &other->name));
        /* Of two in the script that clash, the later is told. */
        if (sw_same_name(table, theirs) && (other < definition || !sw_draft_names(draft, other)) &&
            (definition->kind == SW_OBJECT_VIEW || other->kind == SW_OBJECT_VIEW))
            sw_diagnose(draft->found, SW_ERROR, table->span, "%s is taken by %s",
                        sw_short_name(arena, table), them);
        else if (other->kind == SW_OBJECT_JOB && sw_same_name(table, &their_rejects))
            sw_diagnose(draft->found, SW_ERROR, table->span, "%s is taken by the rejects of %s",
                        sw_short_name(arena, table), them);
        else if (definition->kind == SW_OBJECT_JOB && sw_same_name(&own_rejects, theirs) &&
                 !sw_draft_names(draft, other))
            sw_diagnose(draft->found, SW_ERROR, table->span,
                        "the name for this table's rejects is taken by %s", them);
    }
}

static void check_table(sw_draft *draft, const sw_definition *table)
{
    check_sole_owner(draft, table, &table->name);
    if (check_options(draft, sw_table_options, &table->settings, "a table", table->name.span))
        sw_draft_check_layout(draft, table);
}

static const sw_setting *find_named(const sw_settings *settings, const sw_error *err)
{
    SW_EACH (setting, settings)
        if (sw_text_starts_with(err->message, setting->name) ||
            sw_text_starts_with(err->hint, setting->name))
            return setting;
    return NULL;
}

sw_span sw_source_fault(const sw_draft *draft, const sw_definition *job, const sw_error *err)
{
    const sw_definition *connection =
        sw_definitions_find(&draft->definitions, SW_OBJECT_CONNECTION, &job->source.connection);
    const sw_setting *setting = find_named(&job->source.settings, err);
    if (!setting && connection)
        setting = find_named(&connection->settings, err);
    return setting ? setting->value.span : job->source.span;
}

static bool has_its_connection(sw_draft *draft, const sw_definition *job,
                               const sw_source_kind *kind)
{
    const sw_name *name = &job->source.connection;
    const sw_definition *connection =
        sw_definitions_find(&draft->definitions, SW_OBJECT_CONNECTION, name);
    if (!name->name)
        sw_diagnose(draft->found, SW_ERROR, job->source.span,
                    "COPY FROM %s needs the name of a connection", kind->name);
    else if (!connection)
        sw_draft_report_missing(draft, SW_OBJECT_CONNECTION, name);
    else if (!sw_text_equal(connection->connection_kind, kind->connection->name))
        sw_diagnose(draft->found, SW_ERROR, name->span, "%s is a connection to %s, not to %s",
                    name->name, connection->connection_kind, kind->connection->name);
    else
        return true;
    return false;
}

/* Only a warning: without asking the source, it is not known whether the job has subscribed. */
static void warn_of_new_target(sw_draft *draft, const sw_definition *job, const char *name)
{
    const sw_definition *old = sw_definitions_find(&draft->stored, SW_OBJECT_JOB, &job->name);
    const char *position = NULL;
    sw_error ignored;
    if (!old || sw_same_name(&old->target, &job->target) ||
        sw_committed_position(&draft->wiring, old, &position, &ignored) != SW_OK || !position)
        return;
    sw_diagnose(draft->found, SW_WARNING, job->target.span,
                "the position of %s stays with its old table, %s", name,
                sw_short_name(draft->wiring.arena, &old->target));
    sw_diagnostics_hint(draft->found,
                        "if the job reads deltas, load the new table with `sapwood resync %s FILE`",
                        name);
}

static void check_job(sw_draft *draft, const sw_definition *job)
{
    check_sole_owner(draft, job, &job->target);
    check_options(draft, sw_job_options, &job->settings, "a job", job->name.span);
    const sw_source_kind *kind = sw_source_kind_find(job->source.kind);
    if (!kind) {
        report_unsupported(draft, "COPY FROM", job->source.kind, job->source.span);
        return;
    }
    const char *owner = sw_arena_printf(draft->wiring.arena, "COPY FROM %s", kind->name);
    const bool connected = has_its_connection(draft, job, kind);
    if (!connected)
        SW_PUSH(draft->wiring.arena, &draft->faulty, *job);
    if (!check_options(draft, kind->options, &job->source.settings, owner, job->source.span) ||
        !connected)
        return;

    const sw_source_config *config = sw_wire_source_config(&draft->wiring, job);
    const bool starts_anew =
        sw_text_equal(draft->resync, config->job) || sw_draft_drops_table(draft, &job->target);
    const char *position = NULL;
    sw_error err;
    if ((!starts_anew && sw_committed_position(&draft->wiring, job, &position, &err) != SW_OK) ||
        kind->check(config, position, &err) != SW_OK)
        sw_draft_report(draft, sw_source_fault(draft, job, &err), &err);
    else if (!starts_anew && !position && kind->subscription(config, draft->wiring.arena))
        warn_of_new_target(draft, job, config->job);
}

static bool will_exist(sw_draft *draft, const sw_name *table)
{
    SW_EACH (definition, &draft->definitions)
        if (sw_same_name(
                definition->kind == SW_OBJECT_JOB ? &definition->target : &definition->name, table))
            return true;
    return sw_draft_stored_table(draft, table) != NULL;
}

/* Whether `view` reads `table`, directly or through other views. */
static bool reads(const sw_draft *draft, const sw_definition *view, const sw_name *table,
                  sw_names *visited)
{
    const sw_names inputs = sw_definition_inputs(&draft->wiring, view);
    SW_PUSH(draft->wiring.arena, visited, view->name);
    SW_EACH (input, &inputs) {
        const sw_definition *inner =
            sw_definitions_find(&draft->definitions, SW_OBJECT_VIEW, input);
        if (sw_same_name(input, table) ||
            (inner && !sw_names_contain(visited, input) && reads(draft, inner, table, visited)))
            return true;
    }
    return false;
}

static void check_view(sw_draft *draft, const sw_definition *view)
{
    const size_t errors = draft->found->errors;
    check_sole_owner(draft, view, &view->name);
    const sw_metadata *stored = sw_draft_stored_table(draft, &view->name);
    if (stored && !sw_table_is_derived(stored) && draft->found->errors == errors)
        sw_diagnose(draft->found, SW_ERROR, view->name.span,
                    "a table of this name exists, and is no materialized view");
    check_options(draft, sw_view_options, &view->settings, "a materialized view", view->name.span);

    sw_view_query query;
    sw_span place;
    sw_error err;
    if (sw_view_query_parse(draft->wiring.engine, &view->query, draft->wiring.arena, &query, &place,
                            &err) != SW_OK) {
        sw_draft_report(draft, place, &err);
        return;
    }
    SW_EACH (input, &query.inputs)
        if (!will_exist(draft, input) && sw_is_embedded_catalog(input->catalog))
            sw_draft_report_missing(draft, SW_OBJECT_TABLE, input);
        else if (sw_expose_check_name(input, &err) != SW_OK)
            sw_draft_report(draft, input->span, &err);
    if (reads(draft, view, &view->name, &(sw_names){0}))
        sw_diagnose(draft->found, SW_ERROR, view->name.span,
                    "the view reads itself, directly or through other views");
}

void sw_draft_validate(sw_draft *draft)
{
    static void (*const checks[])(sw_draft *, const sw_definition *) = {
        [SW_OBJECT_CONNECTION] = check_connection,
        [SW_OBJECT_TABLE] = check_table,
        [SW_OBJECT_JOB] = check_job,
        [SW_OBJECT_VIEW] = check_view,
    };
    SW_EACH (definition, &draft->definitions) {
        const size_t errors = draft->found->errors;
        if (sw_draft_names(draft, definition))
            checks[definition->kind](draft, definition);
        if (draft->found->errors > errors)
            SW_PUSH(draft->wiring.arena, &draft->faulty, *definition);
    }
    sw_draft_check_rivals(draft);
}
