/* The spellings of Edm values, read exactly.
 *
 * Each function takes text without escapes or padding, which is not empty. It returns NULL, or
 * what is wrong, worded to follow the value: "is not a number". */
#pragma once

#include <duckdb.h>
#include <stdbool.h>

#include "base/buf.h"

#define SW_DAY_MICROS INT64_C(86400000000)
/* Instants lie in the years 1 to 9999, since Python's readers hold no others. */
#define SW_EARLIEST_MICROS INT64_C(-62135596800000000)
#define SW_LATEST_MICROS INT64_C(253402300799999999)

enum {
    /* The digits that always fit 64 bits. */
    SW_SHORT_DIGITS = 18
};

extern const uint64_t sw_powers_of_ten[SW_SHORT_DIGITS + 1];

/* Gives the value times ten to the `scale`. It never rounds. */
const char *sw_read_decimal(sw_slice text, int precision, int scale, __int128 *out);
const char *sw_read_integer(sw_slice text, int64_t largest, int64_t *out);
/* With `single`, the result is the nearest float. */
const char *sw_read_real(sw_slice text, bool single, double *out);

/* Whether this is SAP's initial date, which stands for none. */
bool sw_is_initial_date(sw_slice text);
/* Microseconds since 1970, UTC. */
const char *sw_read_timestamp(sw_slice text, int64_t *out);
/* Days since 1970. An offset does not move a date. */
const char *sw_read_date(sw_slice text, int32_t *out);
/* Microseconds since midnight. */
const char *sw_read_time(sw_slice text, int64_t *out);

const char *sw_read_boolean(sw_slice text, bool *out);
/* As a UUID vector holds it. */
const char *sw_read_guid(sw_slice text, duckdb_hugeint *out);
/* These two replace the contents of `out`. */
const char *sw_read_base64(sw_slice text, sw_buf *out);
const char *sw_read_hex(sw_slice text, sw_buf *out);
