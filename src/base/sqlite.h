/* The little of SQLite that the home and the embedded catalog share. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>

#include "base/error.h"
#include "base/memory.h"

/* Opens a database whose commits are durable, and which waits for other processes' locks. With
 * `read_only` nothing is created or changed, and a missing file gives an empty database in
 * memory. Close it with sqlite3_close. */
SW_NODISCARD sw_status sw_sqlite_open(const char *path, bool read_only, sqlite3 **out,
                                      sw_error *err);

/* Runs statements that take no parameters. */
SW_NODISCARD sw_status sw_sqlite_script(sqlite3 *db, const char *sql, sw_error *err);

typedef struct sw_sqlite_result {
    sw_strings cells; /* Row after row; SQL NULL is NULL. */
    int changes;      /* Rows that an INSERT, UPDATE or DELETE changed. */
} sw_sqlite_result;

/* Runs one statement, with one text or NULL per `?` in `parameters`. `out` and `arena` may be NULL
 * together. A violated constraint is SW_CONFLICT. Threads may share `db`. */
SW_NODISCARD sw_status sw_sqlite_run(sqlite3 *db, const char *sql, const char *const *parameters,
                                     sw_arena *arena, sw_sqlite_result *out, sw_error *err);

#define SW_PARAMETERS(...) ((const char *const[]){__VA_ARGS__})
