/* The layout of a manifest's entries, for its writer and its reader. */
#pragma once

#include <stddef.h>

#include "iceberg/files.h"

enum {
    SW_ID_STATUS = 0,
    SW_ID_SNAPSHOT = 1,
    SW_ID_DATA_FILE = 2,
    SW_ID_SEQUENCE_NUMBER = 3,
    SW_ID_FILE_SEQUENCE_NUMBER = 4,
    SW_ID_FILE_PATH = 100,
    SW_ID_FILE_FORMAT = 101,
    SW_ID_PARTITION = 102,
    SW_ID_RECORD_COUNT = 103,
    SW_ID_FILE_SIZE = 104,
    SW_ID_CONTENT = 134,
    SW_ID_REFERENCED_FILE = 143,
};

/* A map from field id to one member of sw_column_stats. */
typedef struct sw_stats_map {
    const char *name;
    int id;
    int key_id;
    int value_id;
    bool of_bounds; /* The member is a sw_slice; otherwise an int64_t. */
    size_t offset;
} sw_stats_map;

static const sw_stats_map sw_stats_maps[] = {
    {"column_sizes", 108, 117, 118, false, offsetof(sw_column_stats, bytes)},
    {"value_counts", 109, 119, 120, false, offsetof(sw_column_stats, values)},
    {"null_value_counts", 110, 121, 122, false, offsetof(sw_column_stats, nulls)},
    {"nan_value_counts", 137, 138, 139, false, offsetof(sw_column_stats, nans)},
    {"lower_bounds", 125, 126, 127, true, offsetof(sw_column_stats, lower)},
    {"upper_bounds", 128, 129, 130, true, offsetof(sw_column_stats, upper)},
};

static inline void *sw_stats_member(sw_column_stats *stats, const sw_stats_map *map)
{
    return (char *)stats + map->offset;
}

static inline sw_column_stats sw_stats_unknown(int field_id)
{
    return (sw_column_stats){
        .field_id = field_id, .bytes = -1, .values = -1, .nulls = -1, .nans = -1};
}
