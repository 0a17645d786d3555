/* Lets SQL call a lake table by its name. */
#pragma once

#include "dialect/statement.h"
#include "engine/engine.h"

#define SW_EMBEDDED_CATALOG "sapwood"

/* Whether a table name's first part, which may be NULL, means the embedded catalog. */
bool sw_is_embedded_catalog(const char *catalog);

/* Refuses an unknown catalog, and a database whose name DuckDB keeps for itself. */
SW_NODISCARD sw_status sw_expose_check_name(const sw_name *name, sw_error *err);

/* From now on `name`, spelt with or without its catalog as given, stands for the query `rows`. */
SW_NODISCARD sw_status sw_expose(sw_engine *engine, const sw_name *name, const char *rows,
                                 sw_error *err);
