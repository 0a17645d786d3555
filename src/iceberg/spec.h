/* Partition specs in Iceberg's JSON. */
#pragma once

#include "iceberg/metadata.h"

enum {
    SW_FIRST_PARTITION_ID = 1000
};

/* The "fields" of a new table's spec, which live in `arena`. `columns` have their ids. */
SW_NODISCARD sw_status sw_spec_fields_new(sw_arena *arena, const sw_table_layout *layout,
                                          const sw_fields *columns, json_t **out, sw_error *err);

/* Needs the table's `json` and `columns`. Fails, naming it, on a transform that is not known. */
SW_NODISCARD sw_status sw_spec_parse(const sw_metadata *table, const json_t *json,
                                     sw_partition_spec *out, sw_error *err);
