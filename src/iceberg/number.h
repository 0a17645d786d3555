/* Numbers in Iceberg's single-value form. Reading goes by the value's own size, so it also
 * accepts a value from before a promotion. */
#pragma once

#include <stdint.h>

#include "base/buf.h"

__extension__ typedef __int128 sw_int128;
__extension__ typedef unsigned __int128 sw_uint128;

/* Room for any of them. The functions that take one return a slice of it. */
typedef struct sw_number_bytes {
    char data[16];
} sw_number_bytes;

/* Little-endian. */
sw_slice sw_integer_bytes(sw_number_bytes *room, int64_t value, size_t size);
int64_t sw_integer_value(sw_slice bytes);

/* A float if `size` is 4, otherwise a double. */
sw_slice sw_real_bytes(sw_number_bytes *room, double value, size_t size);
double sw_real_value(sw_slice bytes);

/* Big-endian, in as few bytes as hold the value but at least `least_size`. */
sw_slice sw_unscaled_bytes(sw_number_bytes *room, sw_int128 value, size_t least_size);
sw_int128 sw_unscaled_value(sw_slice bytes);
/* The greatest unscaled value of a decimal with so many digits. */
sw_int128 sw_unscaled_max(int precision);
