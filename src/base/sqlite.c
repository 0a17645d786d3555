#include "base/sqlite.h"

#include <string.h>
#include <unistd.h>

enum {
    LOCK_WAIT_MS = 60 * 1000
};

static sw_status failure_at(sqlite3 *db, const char *path, sw_error *err)
{
    const int code = sqlite3_errcode(db);
    /* After any other failure, the number is left over from an earlier one. */
    const int cause =
        code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(db) : 0;
    return sw_fail(err, code == SQLITE_CONSTRAINT ? SW_CONFLICT : SW_FAILED, "%s: %s%s%s",
                   path ? path : "SQLite", sqlite3_errmsg(db), cause ? ": " : "",
                   cause ? strerror(cause) : "");
}

static sw_status failure(sqlite3 *db, sw_error *err)
{
    return failure_at(db, sqlite3_db_filename(db, "main"), err);
}

sw_status sw_sqlite_open(const char *path, bool read_only, sqlite3 **out, sw_error *err)
{
    const bool absent = read_only && access(path, F_OK) != 0;
    /* Even a reader opens for writing: it may have to roll back the journal of a killed writer. */
    const int flags =
        SQLITE_OPEN_READWRITE | SQLITE_OPEN_FULLMUTEX | (read_only ? 0 : SQLITE_OPEN_CREATE);
    sqlite3 *db = NULL;
    sw_status status = SW_OK;
    if (sqlite3_open_v2(absent ? ":memory:" : path, &db, flags, NULL) != SQLITE_OK)
        status = failure_at(db, path, err);
    if (status == SW_OK) {
        sqlite3_busy_timeout(db, LOCK_WAIT_MS);
        /* EXTRA also flushes the journal's removal, which is the moment of commit. */
        status = sw_sqlite_script(
            db, read_only ? "PRAGMA query_only = 1" : "PRAGMA synchronous = EXTRA", err);
    }
    if (status != SW_OK) {
        sqlite3_close(db);
        db = NULL;
    }
    *out = db;
    return status;
}

sw_status sw_sqlite_script(sqlite3 *db, const char *sql, sw_error *err)
{
    sqlite3_mutex_enter(sqlite3_db_mutex(db));
    const sw_status status =
        sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK ? SW_OK : failure(db, err);
    sqlite3_mutex_leave(sqlite3_db_mutex(db));
    return status;
}

sw_status sw_sqlite_run(sqlite3 *db, const char *sql, const char *const *parameters,
                        sw_arena *arena, sw_sqlite_result *out, sw_error *err)
{
    /* Held throughout, so that the error and the count of changes are this statement's. */
    sqlite3_mutex_enter(sqlite3_db_mutex(db));
    sqlite3_stmt *statement = NULL;
    int code = sqlite3_prepare_v2(db, sql, -1, &statement, NULL);
    for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(statement); i++)
        code = sqlite3_bind_text(statement, i + 1, parameters[i], -1, SQLITE_STATIC);

    sw_sqlite_result result = {0};
    if (code == SQLITE_OK)
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            for (int i = 0; out && i < sqlite3_column_count(statement); i++)
                SW_PUSH(arena, &result.cells,
                        sw_arena_text(arena, (const char *)sqlite3_column_text(statement, i)));
    result.changes = sqlite3_changes(db);
    if (out)
        *out = result;

    const sw_status status = code == SQLITE_DONE ? SW_OK : failure(db, err);
    sqlite3_finalize(statement);
    sqlite3_mutex_leave(sqlite3_db_mutex(db));
    return status;
}
