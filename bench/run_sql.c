/* Runs SQL in the DuckDB library that Sapwood links, with no interpreter's start-up in the time. */
#include <duckdb.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: run_sql SQL\n", stderr);
        return 2;
    }
    duckdb_database database;
    duckdb_connection connection;
    if (duckdb_open(NULL, &database) != DuckDBSuccess ||
        duckdb_connect(database, &connection) != DuckDBSuccess) {
        fputs("cannot open DuckDB\n", stderr);
        return 1;
    }
    duckdb_result result;
    const bool failed = duckdb_query(connection, argv[1], &result) != DuckDBSuccess;
    if (failed)
        fprintf(stderr, "%s\n", duckdb_result_error(&result));
    duckdb_destroy_result(&result);
    duckdb_disconnect(&connection);
    duckdb_close(&database);
    return failed;
}
