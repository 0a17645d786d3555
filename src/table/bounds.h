/* What files' bounds tell without opening the files. */
#pragma once

#include "iceberg/files.h"

typedef struct sw_range {
    int64_t lowest;
    int64_t highest;
} sw_range;

/* The smallest range that holds zero and the bounds of a BIGINT column. Where a file has no bounds,
 * `lowest` is the lowest possible. */
sw_range sw_files_range(const sw_metadata *table, const sw_data_files *files, const char *column);

/* Those of `files` that may share a key with one of `probes`. */
sw_data_files sw_files_overlapping(const sw_metadata *table, const sw_strings *key,
                                   const sw_data_files *files, const sw_data_files *probes,
                                   sw_arena *arena);
