/* What a script would make of a home, worked out before anything is changed. */
#pragma once

#include "runtime/wiring.h"

typedef struct sw_drop {
    sw_definition definition;
    bool delete_data;
} sw_drop;

typedef struct sw_draft {
    sw_wiring wiring; /* Over `definitions`. */
    sw_diagnostics *found;
    sw_definitions definitions; /* As the script leaves them. */
    sw_definitions named;       /* The kinds and names that it creates or alters. */
    SW_LIST(sw_drop) drops;

    const char *resync; /* The job that is about to be read anew, whatever its position; or NULL. */
    bool offline;
    size_t unchecked; /* Of the errors, those that are no fault of the script's. */
} sw_draft;

/* Adds the effect of one CREATE, ALTER or DROP. Saying what is already so changes nothing, so a
 * script can run again; with `strict`, dropping what does not exist is an error all the same. */
void sw_draft_add(sw_draft *draft, const sw_statement *statement, bool strict);

bool sw_draft_names(const sw_draft *draft, const sw_definition *definition);
bool sw_draft_drops_table(const sw_draft *draft, const sw_name *table);

/* The stored table that the script leaves in place, or NULL. */
sw_metadata *sw_draft_stored_table(sw_draft *draft, const sw_name *table);

/* Reports a failure that was met while checking. */
void sw_draft_report(sw_draft *draft, sw_span place, const sw_error *err);
/* Reports that there is no such object, with the nearest name. */
void sw_draft_report_missing(sw_draft *draft, sw_object_kind kind, const sw_name *name);

/* The option that an error from the job's source names, or else the source. */
sw_span sw_source_fault(const sw_definition *job, const sw_error *err);

/* Checks the definitions that the script names, and how they fit the others and the lake. It
 * contacts a source only where two jobs might share a subscription. */
void sw_draft_validate(sw_draft *draft);

/* For a valid draft: plans each job against its source unless offline, binds each view to the
 * tables as they would be, and tells how each will be kept. */
void sw_draft_rehearse(sw_draft *draft);
