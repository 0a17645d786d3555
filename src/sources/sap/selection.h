/* Which of an entity's fields are fetched and stored, and how records become the target's rows. */
#pragma once

#include "odata/decoder.h"
#include "sources/sap/request.h"

typedef struct sw_selection {
    SW_LIST(sw_decoder_column) fetched; /* In the model's order. */
    sw_fields batch_columns;            /* Those, then the decoder's own two. */
    sw_shape shape;
    size_t stored_count; /* How many of the shape's columns, from the first, are SAP's. */
    sw_strings stable;   /* Columns that never change in one of SAP's rows. */
    bool is_log;
    const char *select; /* The value for $select; NULL for all fields. */
} sw_selection;

SW_NODISCARD sw_status sw_selection_make(const sw_entity_set *set, const sw_sap_request *request,
                                         const sw_target *target, sw_arena *arena,
                                         sw_selection *out, sw_error *err);

/* Checks the filter against the fields. */
SW_NODISCARD sw_status sw_selection_check_filter(const sw_selection *selection,
                                                 const sw_entity_set *set, const sw_filter *filter,
                                                 sw_engine *engine, sw_error *err);

typedef struct sw_mapping {
    const char *filter; /* SQL; may be NULL. */
    const char *scope; /* SQL that is false for records which never concern the job; may be NULL. */
    const char *token; /* The one that a delta follows; NULL for a whole read. */
} sw_mapping;

/* The transform from batches to rows of the selection's shape. */
const char *sw_selection_sql(const sw_selection *selection, const sw_entity_set *set,
                             sw_mapping mapping, sw_arena *arena);
