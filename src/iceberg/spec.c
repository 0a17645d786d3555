#include "iceberg/spec.h"

#include <string.h>

#include "base/text.h"
#include "iceberg/members.h"
#include "iceberg/schema.h"

#define KIND(kind) (1U << (kind))

enum {
    PRIMITIVES = KIND(SW_STRUCT) - 1,
    TIMESTAMPS = KIND(SW_TIMESTAMP) | KIND(SW_TIMESTAMPTZ),
    DATED = TIMESTAMPS | KIND(SW_DATE),
    HASHED = PRIMITIVES & ~(KIND(SW_BOOLEAN) | KIND(SW_FLOAT) | KIND(SW_DOUBLE)),
    TRUNCATED = KIND(SW_INT) | KIND(SW_LONG) | KIND(SW_DECIMAL) | KIND(SW_STRING) | KIND(SW_BINARY),
};

static const struct {
    const char *name;
    const char *suffix; /* For the name of a new partition field. */
    unsigned sources;
    bool has_argument;
} transforms[] = {
    [SW_TRANSFORM_IDENTITY] = {"identity", "", PRIMITIVES, false},
    [SW_TRANSFORM_YEAR] = {"year", "_year", DATED, false},
    [SW_TRANSFORM_MONTH] = {"month", "_month", DATED, false},
    [SW_TRANSFORM_DAY] = {"day", "_day", DATED, false},
    [SW_TRANSFORM_HOUR] = {"hour", "_hour", TIMESTAMPS, false},
    [SW_TRANSFORM_BUCKET] = {"bucket", "_bucket", HASHED, true},
    [SW_TRANSFORM_TRUNCATE] = {"truncate", "_trunc", TRUNCATED, true},
    [SW_TRANSFORM_VOID] = {"void", "_null", PRIMITIVES, false},
};

static bool parse_transform(sw_partition_field *field)
{
    for (size_t kind = 0; kind < SW_COUNT(transforms); kind++) {
        if (!sw_text_starts_with(field->transform, transforms[kind].name))
            continue;
        const char *rest = field->transform + strlen(transforms[kind].name);
        field->kind = (sw_transform_kind)kind;
        if (!transforms[kind].has_argument)
            return !*rest;
        if (*rest++ != '[')
            return false;
        field->argument = sw_schema_take_number(&rest);
        return field->argument > 0 && !strcmp(rest, "]");
    }
    return false;
}

static sw_type result_type(sw_transform_kind kind, const sw_type *source)
{
    switch (kind) {
    case SW_TRANSFORM_IDENTITY:
    case SW_TRANSFORM_TRUNCATE:
    case SW_TRANSFORM_VOID:
        return *source;
    case SW_TRANSFORM_DAY:
        return (sw_type){.kind = SW_DATE};
    default:
        return (sw_type){.kind = SW_INT};
    }
}

/* Fills in what follows from the field's transform. */
static sw_status bind(sw_arena *arena, sw_partition_field *field, const sw_field *source,
                      sw_error *err)
{
    if (!parse_transform(field)) {
        sw_error_set(err, SW_INVALID, "the partition transform %s of column %s is not supported",
                     field->transform, source->name);
        return sw_error_hint(err, "there are identity, year, month, day, hour, and bucket and "
                                  "truncate with a positive number");
    }
    if (!(transforms[field->kind].sources & KIND(source->type.kind)))
        return sw_fail(err, SW_INVALID, "column %s of type %s cannot be partitioned by %s",
                       source->name, sw_type_sql(arena, &source->type), field->transform);
    field->result = result_type(field->kind, &source->type);
    return SW_OK;
}

static bool is_by_time(sw_transform_kind kind)
{
    return kind >= SW_TRANSFORM_YEAR && kind <= SW_TRANSFORM_HOUR;
}

static sw_status check_not_redundant(const sw_partition_spec *spec, const sw_partition_field *field,
                                     const char *column, sw_error *err)
{
    SW_EACH (other, &spec->fields) {
        const bool alike = (other->kind == field->kind && other->argument == field->argument) ||
                           (is_by_time(other->kind) && is_by_time(field->kind));
        if (alike && other->source_id == field->source_id)
            return sw_fail(err, SW_INVALID, "column %s cannot be partitioned by both %s and %s",
                           column, other->transform, field->transform);
    }
    return SW_OK;
}

/* Only an identity partition may share a column's name. */
static const char *choose_name(sw_arena *arena, const sw_fields *columns, sw_strings *used,
                               const sw_partition_field *field, const char *column)
{
    if (field->kind == SW_TRANSFORM_IDENTITY)
        return column;
    const char *name = sw_arena_printf(arena, "%s%s", column, transforms[field->kind].suffix);
    while (sw_fields_find(columns, name) || sw_strings_contain(used, name))
        name = sw_arena_printf(arena, "%s_", name);
    SW_PUSH(arena, used, name);
    return name;
}

sw_status sw_spec_fields_new(sw_arena *arena, const sw_table_layout *layout,
                             const sw_fields *columns, json_t **out, sw_error *err)
{
    *out = sw_arena_json(arena, json_array());
    sw_partition_spec spec = {0};
    sw_strings names = {0};
    SW_EACH (request, &layout->partitions) {
        const sw_field *source = sw_fields_find(columns, request->column);
        if (!source)
            return sw_fail(err, SW_INVALID, "the partition column %s does not exist",
                           request->column);
        sw_partition_field field = {.field_id = SW_FIRST_PARTITION_ID + (int)spec.fields.count,
                                    .source_id = source->id,
                                    .transform = request->transform};
        SW_TRY(bind(arena, &field, source, err));
        SW_TRY(check_not_redundant(&spec, &field, source->name, err));
        field.name = choose_name(arena, columns, &names, &field, source->name);
        SW_PUSH(arena, &spec.fields, field);
        json_array_append_new(*out, json_pack("{ss ss si si}", "name", field.name, "transform",
                                              field.transform, "source-id", field.source_id,
                                              "field-id", field.field_id));
    }
    return SW_OK;
}

/* A spec that is no longer in use may name a column that only an earlier schema has. */
static sw_status find_source(const sw_metadata *table, const sw_partition_field *field,
                             const sw_field **out, sw_error *err)
{
    *out = sw_schema_find(&table->columns, field->source_id);
    const json_t *schemas = json_object_get(table->json, "schemas");
    for (size_t i = json_array_size(schemas); !*out && i--;) {
        sw_fields columns = {0};
        SW_TRY(sw_schema_parse(table->arena, json_array_get(schemas, i), &columns, err));
        *out = sw_schema_find(&columns, field->source_id);
    }
    if (!*out)
        return sw_fail(err, SW_FAILED, "the partition field %s has no column", field->name);
    return SW_OK;
}

sw_status sw_spec_parse(const sw_metadata *table, const json_t *json, sw_partition_spec *out,
                        sw_error *err)
{
    *out = (sw_partition_spec){.id = sw_member_id(json, "spec-id")};
    if (out->id < 0 || !json_is_array(json_object_get(json, "fields")))
        return sw_fail(err, SW_FAILED, "a partition spec lacks its id or fields");
    size_t i = 0;
    const json_t *member = NULL;
    json_array_foreach (json_object_get(json, "fields"), i, member) {
        sw_partition_field field = {.field_id = sw_member_id(member, "field-id"),
                                    .source_id = sw_member_id(member, "source-id"),
                                    .name = sw_json_text(member, "name"),
                                    .transform = sw_json_text(member, "transform")};
        if (field.field_id < 0 || !field.name || !field.transform)
            return sw_fail(err, SW_FAILED, "a partition field lacks its id, name or transform");
        const sw_field *source = NULL;
        SW_TRY(find_source(table, &field, &source, err));
        SW_TRY(bind(table->arena, &field, source, err));
        SW_PUSH(table->arena, &out->fields, field);
    }
    return SW_OK;
}
