#include "table/bounds.h"

#include <endian.h>
#include <string.h>

#include "iceberg/value.h"

static int64_t long_from(sw_slice bound, int64_t absent)
{
    uint64_t value = 0;
    if (bound.size != sizeof value)
        return absent;
    memcpy(&value, bound.data, sizeof value);
    return (int64_t)le64toh(value);
}

sw_range sw_files_range(const sw_metadata *table, const sw_data_files *files, const char *column)
{
    const sw_field *field = sw_fields_find(&table->columns, column);
    sw_range range = {0, 0};
    SW_EACH (file, files) {
        const sw_column_stats *stats = field ? sw_data_file_stats(file, field->id) : NULL;
        range.lowest = SW_MIN(range.lowest, stats ? long_from(stats->lower, INT64_MIN) : INT64_MIN);
        range.highest = SW_MAX(range.highest, stats ? long_from(stats->upper, 0) : 0);
    }
    return range;
}

static bool lies_below(const sw_type *type, const sw_column_stats *a, const sw_column_stats *b)
{
    return a && b && a->upper.data && b->lower.data &&
           sw_value_compare(type, a->upper, b->lower) < 0;
}

static bool may_share_a_key(const sw_metadata *table, const sw_strings *key, const sw_data_file *a,
                            const sw_data_file *b)
{
    SW_EACH (name, key) {
        const sw_field *column = sw_fields_find(&table->columns, *name);
        const sw_column_stats *in_a = sw_data_file_stats(a, column->id);
        const sw_column_stats *in_b = sw_data_file_stats(b, column->id);
        if (lies_below(&column->type, in_a, in_b) || lies_below(&column->type, in_b, in_a))
            return false;
    }
    return true;
}

sw_data_files sw_files_overlapping(const sw_metadata *table, const sw_strings *key,
                                   const sw_data_files *files, const sw_data_files *probes,
                                   sw_arena *arena)
{
    sw_data_files kept = {0};
    SW_EACH (file, files)
        SW_EACH (probe, probes)
            if (may_share_a_key(table, key, file, probe)) {
                SW_PUSH(arena, &kept, *file);
                break;
            }
    return kept;
}
