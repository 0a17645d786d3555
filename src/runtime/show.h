#pragma once

#include "dialect/statement.h"
#include "runtime/runtime.h"

/* A query of constants that answers a SHOW statement. It holds no secrets. */
SW_NODISCARD sw_status sw_show_sql(const sw_runtime *runtime, const sw_statement *statement,
                                   sw_arena *arena, const char **out, sw_error *err);
