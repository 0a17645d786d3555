/* Partition transforms, computed by DuckDB. */
#pragma once

#include "iceberg/metadata.h"

/* Registers what the expressions below call. Once per database. */
SW_NODISCARD sw_status sw_partition_register_functions(duckdb_connection connection, sw_error *err);

/* SQL for the partition value, of type `field->result`, given the SQL of its source column. */
char *sw_partition_sql(sw_arena *arena, const sw_partition_field *field, const sw_type *source,
                       const char *column_sql);
