/* A file's partition values, as manifests hold them. */
#pragma once

#include "iceberg/avro.h"
#include "iceberg/files.h"

/* The Avro record for the spec's tuples. The caller owns it. */
json_t *sw_tuple_schema(const sw_partition_spec *spec);

/* Copies `value` in the one form that it has in the field's type, which may have been promoted.
 * Fails if it is no value of that type. */
SW_NODISCARD sw_status sw_tuple_normalize(sw_arena *arena, const sw_partition_field *field,
                                          sw_slice *value, sw_error *err);

/* The file's values are normalised. */
void sw_tuple_write(sw_buf *out, const sw_partition_spec *spec, const sw_data_file *file);

/* Fills `file->partition` with normalised values. */
SW_NODISCARD sw_status sw_tuple_read(sw_arena *arena, const sw_partition_spec *spec,
                                     const sw_avro_value *record, sw_data_file *file,
                                     sw_error *err);
