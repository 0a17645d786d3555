#include "iceberg/tuple.h"

#include <string.h>

#include "base/text.h"
#include "iceberg/number.h"

static const struct {
    const char *avro;
    const char *logical;
    size_t size; /* Of the single-value form; 0 where it varies. */
} forms[] = {
    [SW_BOOLEAN] = {"boolean", NULL, 1},
    [SW_INT] = {"int", NULL, 4},
    [SW_LONG] = {"long", NULL, 8},
    [SW_FLOAT] = {"float", NULL, 4},
    [SW_DOUBLE] = {"double", NULL, 8},
    [SW_DECIMAL] = {"fixed", "decimal", 0},
    [SW_DATE] = {"int", "date", 4},
    [SW_TIME] = {"long", "time-micros", 8},
    [SW_TIMESTAMP] = {"long", "timestamp-micros", 8},
    [SW_TIMESTAMPTZ] = {"long", "timestamp-micros", 8},
    [SW_STRING] = {"string", NULL, 0},
    [SW_UUID] = {"fixed", "uuid", 16},
    [SW_BINARY] = {"bytes", NULL, 0},
};

static size_t fixed_size(const sw_type *type)
{
    sw_number_bytes room;
    if (type->kind == SW_DECIMAL)
        return sw_unscaled_bytes(&room, sw_unscaled_max(type->precision), 1).size;
    return forms[type->kind].size;
}

static json_t *avro_type(const sw_partition_field *field)
{
    const sw_type *type = &field->result;
    if (!forms[type->kind].logical)
        return json_string(forms[type->kind].avro);
    json_t *json = json_pack("{ss ss}", "type", forms[type->kind].avro, "logicalType",
                             forms[type->kind].logical);
    if (type->kind == SW_TIMESTAMP || type->kind == SW_TIMESTAMPTZ)
        json_object_set_new(json, "adjust-to-utc", json_boolean(type->kind == SW_TIMESTAMPTZ));
    if (type->kind == SW_DECIMAL || type->kind == SW_UUID) {
        json_object_set_new(json, "name", json_sprintf("fixed_%d", field->field_id));
        json_object_set_new(json, "size", json_integer((json_int_t)fixed_size(type)));
    }
    if (type->kind == SW_DECIMAL) {
        json_object_set_new(json, "precision", json_integer(type->precision));
        json_object_set_new(json, "scale", json_integer(type->scale));
    }
    return json;
}

/* Avro allows [A-Za-z_][A-Za-z0-9_]*, once in a record. */
static const char *avro_name(sw_arena *arena, const char *name, sw_strings *used)
{
    SW_AUTO(sw_buf) legal = {0};
    if (!*name || (*name >= '0' && *name <= '9'))
        sw_buf_add_byte(&legal, '_');
    for (; *name; name++) {
        const char c = *name;
        if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_')
            sw_buf_add_byte(&legal, c);
        else
            sw_buf_printf(&legal, "_x%X", (unsigned char)c);
    }
    while (sw_strings_contain(used, sw_buf_text(&legal)))
        sw_buf_add_byte(&legal, '_');
    const char *result = sw_buf_finish(&legal, arena);
    SW_PUSH(arena, used, result);
    return result;
}

json_t *sw_tuple_schema(const sw_partition_spec *spec)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_strings used = {0};
    json_t *fields = json_array();
    SW_EACH (field, &spec->fields) {
        const char *name = avro_name(&arena, field->name, &used);
        json_t *json = sw_avro_optional(field->field_id, name, avro_type(field));
        if (strcmp(name, field->name) != 0)
            json_object_set_new(json, "iceberg-field-name", json_string(field->name));
        json_array_append_new(fields, json);
    }
    return sw_avro_record("r102", fields);
}

sw_status sw_tuple_normalize(sw_arena *arena, const sw_partition_field *field, sw_slice *value,
                             sw_error *err)
{
    if (!value->data)
        return SW_OK;
    const sw_type *type = &field->result;
    sw_number_bytes room;
    sw_slice bytes = *value;
    bool fits = true;
    if (type->kind == SW_LONG && bytes.size == sizeof(int32_t)) {
        bytes = sw_integer_bytes(&room, sw_integer_value(bytes), sizeof(int64_t));
    } else if (type->kind == SW_DOUBLE && bytes.size == sizeof(float)) {
        bytes = sw_real_bytes(&room, sw_real_value(bytes), sizeof(double));
    } else if (type->kind == SW_DECIMAL) {
        bytes = sw_unscaled_bytes(&room, sw_unscaled_value(bytes), 1);
        fits = value->size && value->size <= sizeof room && bytes.size <= fixed_size(type);
    }
    if (!fits || (forms[type->kind].size && forms[type->kind].size != bytes.size))
        return sw_fail(err, SW_FAILED, "a value of partition %s is not of type %s", field->name,
                       sw_type_sql(arena, type));
    *value = (sw_slice){sw_arena_copy(arena, bytes.data, bytes.size), bytes.size};
    return SW_OK;
}

static void write_value(sw_buf *out, const sw_type *type, sw_slice value)
{
    sw_number_bytes room;
    switch (type->kind) {
    case SW_STRING:
    case SW_BINARY:
        sw_avro_put_bytes(out, value);
        break;
    case SW_DECIMAL:
        value = sw_unscaled_bytes(&room, sw_unscaled_value(value), fixed_size(type));
        sw_buf_append(out, value.data, value.size);
        break;
    case SW_BOOLEAN:
    case SW_FLOAT:
    case SW_DOUBLE:
    case SW_UUID:
        sw_buf_append(out, value.data, value.size);
        break;
    default:
        sw_avro_put_long(out, sw_integer_value(value));
    }
}

void sw_tuple_write(sw_buf *out, const sw_partition_spec *spec, const sw_data_file *file)
{
    for (size_t i = 0; i < spec->fields.count; i++)
        if (sw_avro_put_present(out, file->partition.items[i].data != NULL))
            write_value(out, &spec->fields.items[i].result, file->partition.items[i]);
}

sw_status sw_tuple_read(sw_arena *arena, const sw_partition_spec *spec, const sw_avro_value *record,
                        sw_data_file *file, sw_error *err)
{
    SW_EACH (field, &spec->fields) {
        const sw_avro_value *found = sw_avro_field(record, field->field_id);
        if (!found || found->kind > SW_AVRO_FIXED)
            return sw_fail(err, SW_FAILED, "a file has no value for partition %s", field->name);
        sw_number_bytes room;
        sw_slice value = found->bytes;
        if (found->kind == SW_AVRO_INT || found->kind == SW_AVRO_LONG)
            value = sw_integer_bytes(&room, found->number, found->kind == SW_AVRO_INT ? 4 : 8);
        SW_TRY(sw_tuple_normalize(arena, field, &value, err));
        SW_PUSH(arena, &file->partition, value);
    }
    return SW_OK;
}
