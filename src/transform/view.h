/* A materialized view's query as a job's source.
 *
 * Its position names the query and the version of each input. When either has changed, the whole
 * result is read, and the table sink commits the difference. */
#pragma once

#include "iceberg/catalog.h"
#include "job/source.h"
#include "transform/view_query.h"

/* The source lives in `arena`, as must `query`. */
sw_source sw_view_source(sw_engine *engine, sw_catalog *catalog, const sw_view_query *query,
                         sw_arena *arena);
