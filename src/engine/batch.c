#include "engine/batch.h"

bool sw_slice_is_utf8(sw_slice slice)
{
    duckdb_error_data error = slice.size ? duckdb_valid_utf8_check(slice.data, slice.size) : NULL;
    if (!error)
        return true;
    duckdb_destroy_error_data(&error);
    return false;
}

static duckdb_hugeint widen(int64_t value)
{
    return (duckdb_hugeint){(uint64_t)value, value < 0 ? -1 : 0};
}

static duckdb_value decimal_at(duckdb_logical_type type, const void *data, size_t row)
{
    duckdb_decimal decimal = {duckdb_decimal_width(type), duckdb_decimal_scale(type), {0, 0}};
    switch (duckdb_decimal_internal_type(type)) {
    case DUCKDB_TYPE_SMALLINT:
        decimal.value = widen(((const int16_t *)data)[row]);
        break;
    case DUCKDB_TYPE_INTEGER:
        decimal.value = widen(((const int32_t *)data)[row]);
        break;
    case DUCKDB_TYPE_BIGINT:
        decimal.value = widen(((const int64_t *)data)[row]);
        break;
    default:
        decimal.value = ((const duckdb_hugeint *)data)[row];
    }
    return duckdb_create_decimal(decimal);
}

static duckdb_value value_at(duckdb_logical_type type, void *data, size_t row)
{
    switch (duckdb_get_type_id(type)) {
    case DUCKDB_TYPE_BOOLEAN:
        return duckdb_create_bool(((bool *)data)[row]);
    case DUCKDB_TYPE_INTEGER:
        return duckdb_create_int32(((int32_t *)data)[row]);
    case DUCKDB_TYPE_BIGINT:
        return duckdb_create_int64(((int64_t *)data)[row]);
    case DUCKDB_TYPE_UBIGINT:
        return duckdb_create_uint64(((uint64_t *)data)[row]);
    case DUCKDB_TYPE_FLOAT:
        return duckdb_create_float(((float *)data)[row]);
    case DUCKDB_TYPE_DOUBLE:
        return duckdb_create_double(((double *)data)[row]);
    case DUCKDB_TYPE_DECIMAL:
        return decimal_at(type, data, row);
    case DUCKDB_TYPE_DATE:
        return duckdb_create_date(((duckdb_date *)data)[row]);
    case DUCKDB_TYPE_TIME:
        return duckdb_create_time(((duckdb_time *)data)[row]);
    case DUCKDB_TYPE_TIMESTAMP:
        return duckdb_create_timestamp(((duckdb_timestamp *)data)[row]);
    case DUCKDB_TYPE_TIMESTAMP_TZ:
        return duckdb_create_timestamp_tz(((duckdb_timestamp *)data)[row]);
    case DUCKDB_TYPE_UUID: {
        /* In a vector the top bit is flipped, so that UUIDs sort as signed numbers. */
        const duckdb_hugeint stored = ((duckdb_hugeint *)data)[row];
        return duckdb_create_uuid(
            (duckdb_uhugeint){stored.lower, (uint64_t)stored.upper ^ (UINT64_C(1) << 63)});
    }
    case DUCKDB_TYPE_BLOB: {
        duckdb_string_t *blob = (duckdb_string_t *)data + row;
        return duckdb_create_blob((const uint8_t *)duckdb_string_t_data(blob),
                                  duckdb_string_t_length(*blob));
    }
    default:
        sw_panic(__FILE__, __LINE__, "not a primitive column");
    }
}

sw_slice sw_vector_string(duckdb_vector vector, size_t row)
{
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row))
        return (sw_slice){0};
    duckdb_string_t *string = (duckdb_string_t *)duckdb_vector_get_data(vector) + row;
    return (sw_slice){duckdb_string_t_data(string), duckdb_string_t_length(*string)};
}

char *sw_batch_text(sw_arena *arena, duckdb_data_chunk batch, size_t column, size_t row)
{
    duckdb_vector vector = duckdb_data_chunk_get_vector(batch, column);
    if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row))
        return NULL;

    duckdb_logical_type type = duckdb_vector_get_column_type(vector);
    void *data = duckdb_vector_get_data(vector);
    char *text = NULL;
    if (duckdb_get_type_id(type) == DUCKDB_TYPE_VARCHAR) {
        const sw_slice string = sw_vector_string(vector, row);
        text = sw_arena_copy(arena, string.data, string.size);
    } else {
        duckdb_value value = value_at(type, data, row);
        text = duckdb_get_varchar(value);
        sw_arena_defer(arena, duckdb_free, text);
        duckdb_destroy_value(&value);
    }
    duckdb_destroy_logical_type(&type);
    return text;
}
