/* Columns that Sapwood adds to rows. In SQL `$x` stands for the stored name `_x`. */
#pragma once

#include "engine/types.h"

#define SW_FETCH_SEQ "_fetch_seq"
#define SW_DML_STATUS "_dml_status"
#define SW_DELTA_TOKEN "_delta_token"
#define SW_SOURCE_TIME "_source_time"
#define SW_EVENT_TIME "_event_time"
#define SW_EVENT_DATE "_event_date"

/* NULL if `name` is no system column. */
const sw_field *sw_system_column(const char *name);

/* Whether it tells when a row was fetched. A table has such a column only if it declares it. */
bool sw_is_time_column(const char *name);
