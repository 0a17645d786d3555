/* An arena, a folder and a catalog for each test of this layer. */
#pragma once

#include "check.h"
#include "iceberg/catalog.h"
#include "iceberg/files.h"

extern sw_arena arena;
extern sw_error err;
extern sw_store *store;
extern const char *root;
extern sw_catalog *catalog;
extern const sw_table_id orders;

int set_up(void **state);
int tear_down(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

#define TYPE(of) ((sw_type){.kind = (of)})
#define DECIMAL(digits, places) \
    ((sw_type){.kind = SW_DECIMAL, .precision = (digits), .scale = (places)})

#define assert_fails(call, expected, part)  \
    do {                                    \
        assert_int_equal(call, expected);   \
        assert_contains(err.message, part); \
    } while (0)

/* The path of `name` in the test's folder. */
const char *path_to(const char *name);
/* Another connection to the test's catalog. It is closed with the arena. */
sw_catalog *open_catalog(bool read_only);

/* "none" for NULL data. */
const char *hex(sw_slice bytes);
sw_slice encoded(sw_type type, const char *text);
/* Apostrophes stand for quotation marks. */
json_t *json_of(const char *text);

void add_column(sw_fields *columns, const char *name, sw_type type);
/* id int (the key), name string, price decimal(9,2), at timestamp, weight float. */
sw_table_layout orders_layout(void);
sw_metadata *new_table(sw_table_layout layout);
sw_metadata *load_orders(void);

/* An embedded DuckDB that is closed with the arena. */
duckdb_connection connect_duckdb(void);
/* The first row's first column as text, "NULL", or the error's message. */
const char *query(duckdb_connection connection, const char *sql);
