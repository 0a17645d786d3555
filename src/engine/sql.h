/* Names and values as SQL text. Whatever they hold, they stay one name or one value. */
#pragma once

#include "engine/types.h"

char *sw_sql_name(sw_arena *arena, const char *name);
/* NULL gives NULL, the SQL value. */
const char *sw_sql_string(sw_arena *arena, const char *text);
/* For a function that reads files, and would take the path for a pattern. */
const char *sw_sql_path(sw_arena *arena, const char *path);

/* `"a", "b"` */
char *sw_sql_names(sw_arena *arena, const sw_strings *names);

/* A query with these columns and no rows. */
char *sw_sql_no_rows(sw_arena *arena, const sw_fields *columns);
