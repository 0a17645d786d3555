/* Iceberg's single-value form, in which bounds and partition values are held. */
#pragma once

#include "base/buf.h"
#include "engine/types.h"

/* From the text of a primitive value, as DuckDB spells it in a cast to VARCHAR under the time zone
 * UTC; binary values are in hex, and booleans may be 0 and 1. Fails for what Iceberg cannot hold,
 * such as an infinite date. */
SW_NODISCARD sw_status sw_value_encode(sw_arena *arena, const sw_type *type, const char *text,
                                       sw_slice *out, sw_error *err);

/* From the minimum or maximum that DuckDB's COPY … (RETURN_STATS) reports, which may be NULL. Long
 * strings and binaries are shortened. The data is NULL where no safe bound can be given.
 *
 * Pass NULL for a string that holds a NUL character: what precedes it is no upper bound. And do not
 * take a count of NaNs from `has_nan`, which tells of a file's last row group only. */
sw_slice sw_value_lower_bound(sw_arena *arena, const sw_type *type, const char *text);
sw_slice sw_value_upper_bound(sw_arena *arena, const sw_type *type, const char *text);

/* Negative, zero or positive. Either side may be from before a promotion of `type`. */
int sw_value_compare(const sw_type *type, sw_slice a, sw_slice b);
