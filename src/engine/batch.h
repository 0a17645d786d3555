/* Batches of rows are DuckDB data chunks. */
#pragma once

#include <duckdb.h>

#include "base/buf.h"
#include "engine/types.h"

/* The rows that a batch can hold: DuckDB's vector size. */
enum {
    SW_BATCH_ROWS = 2048
};

/* Whether a VARCHAR can hold the bytes. */
bool sw_slice_is_utf8(sw_slice slice);

/* One value of a VARCHAR or BLOB vector, valid while that is. NULL has NULL data. */
sw_slice sw_vector_string(duckdb_vector vector, size_t row);

/* One value of a primitive column, spelt as DuckDB casts it to VARCHAR. NULL for NULL. */
char *sw_batch_text(sw_arena *arena, duckdb_data_chunk batch, size_t column, size_t row);
