/* Writes Parquet through DuckDB, and describes the files as a manifest needs them. */
#pragma once

#include "table/table.h"

typedef struct sw_parquet_request {
    const char *select;       /* Yields `columns`, then any that `options` names. */
    const sw_fields *columns; /* With their field ids. */
    const char *folder;
    const char *file_name; /* Of the one file; NULL lets DuckDB split and name them. */
    const char *options;   /* More options of COPY, each after a comma. */
    bool whole_bounds;     /* Strings in bounds are not shortened. */
} sw_parquet_request;

/* Adds the files that hold rows to `out`, without their partition. They are not yet durable. */
SW_NODISCARD sw_status sw_parquet_write(const sw_table *table, const sw_parquet_request *request,
                                        sw_arena *arena, sw_data_files *out, sw_error *err);
