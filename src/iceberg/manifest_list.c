#include <inttypes.h>

#include "base/text.h"
#include "iceberg/avro.h"
#include "iceberg/document.h"
#include "iceberg/manifest.h"

enum {
    ID_PATH = 500,
    ID_PARTITIONS = 507,
    ID_SUMMARY = 508,
    ID_HAS_NULL = 509,
    ID_LOWER = 510,
    ID_UPPER = 511,
    ID_HAS_NAN = 518,
    ID_KEY_METADATA = 519,
};

#define REQUIRED INT64_MIN

/* The numbers of an entry, in the order in which they are written. */
static const struct {
    int id;
    const char *name;
    const char *type;
    size_t offset;
    int64_t otherwise; /* For lists from before an upgrade to version 2. */
} numbers[] = {
    {501, "manifest_length", "long", offsetof(sw_manifest, bytes), REQUIRED},
    {502, "partition_spec_id", "int", offsetof(sw_manifest, spec_id), REQUIRED},
    {517, "content", "int", offsetof(sw_manifest, content), 0},
    {515, "sequence_number", "long", offsetof(sw_manifest, sequence_number), 0},
    {516, "min_sequence_number", "long", offsetof(sw_manifest, min_sequence_number), 0},
    {503, "added_snapshot_id", "long", offsetof(sw_manifest, snapshot_id), REQUIRED},
    {504, "added_files_count", "int", offsetof(sw_manifest, files[SW_ENTRY_ADDED]), REQUIRED},
    {505, "existing_files_count", "int", offsetof(sw_manifest, files[SW_ENTRY_EXISTING]), REQUIRED},
    {506, "deleted_files_count", "int", offsetof(sw_manifest, files[SW_ENTRY_DELETED]), REQUIRED},
    {512, "added_rows_count", "long", offsetof(sw_manifest, rows[SW_ENTRY_ADDED]), REQUIRED},
    {513, "existing_rows_count", "long", offsetof(sw_manifest, rows[SW_ENTRY_EXISTING]), REQUIRED},
    {514, "deleted_rows_count", "long", offsetof(sw_manifest, rows[SW_ENTRY_DELETED]), REQUIRED},
};

static int64_t *number_of(sw_manifest *manifest, size_t index)
{
    return (void *)((char *)manifest + numbers[index].offset);
}

static json_t *list_schema(void)
{
    json_t *fields =
        json_pack("[o]", sw_avro_required(ID_PATH, "manifest_path", json_string("string")));
    for (size_t i = 0; i < SW_COUNT(numbers); i++)
        json_array_append_new(
            fields, sw_avro_required(numbers[i].id, numbers[i].name, json_string(numbers[i].type)));
    json_t *summary =
        json_pack("[oooo]", sw_avro_required(ID_HAS_NULL, "contains_null", json_string("boolean")),
                  sw_avro_optional(ID_HAS_NAN, "contains_nan", json_string("boolean")),
                  sw_avro_optional(ID_LOWER, "lower_bound", json_string("bytes")),
                  sw_avro_optional(ID_UPPER, "upper_bound", json_string("bytes")));
    json_t *summaries = sw_avro_array(ID_SUMMARY, sw_avro_record("r508", summary));
    json_array_append_new(fields, sw_avro_optional(ID_PARTITIONS, "partitions", summaries));
    json_array_append_new(fields,
                          sw_avro_optional(ID_KEY_METADATA, "key_metadata", json_string("bytes")));
    return sw_avro_record("manifest_file", fields);
}

static json_t *list_header(const sw_snapshot *snapshot)
{
    json_t *parent =
        snapshot->parent_id ? json_sprintf("%" PRId64, snapshot->parent_id) : json_string("null");
    return json_pack("{so so so ss}", "snapshot-id", json_sprintf("%" PRId64, snapshot->id),
                     "parent-snapshot-id", parent, "sequence-number",
                     json_sprintf("%" PRId64, snapshot->sequence_number), "format-version", "2");
}

static void write_summaries(sw_buf *out, const sw_manifest *manifest)
{
    if (manifest->partitions.count)
        sw_avro_put_long(out, (int64_t)manifest->partitions.count);
    SW_EACH (summary, &manifest->partitions) {
        sw_buf_add_byte(out, (char)summary->has_null);
        if (sw_avro_put_present(out, summary->has_nan >= 0))
            sw_buf_add_byte(out, (char)summary->has_nan);
        sw_avro_put_optional_bytes(out, summary->lower);
        sw_avro_put_optional_bytes(out, summary->upper);
    }
    sw_avro_put_long(out, 0);
}

sw_status sw_manifest_list_write(sw_store *store, const sw_snapshot *snapshot,
                                 const sw_manifests *manifests, sw_error *err)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_avro_writer) writer = {0};
    sw_avro_begin(&writer, sw_arena_json(&arena, list_schema()),
                  sw_arena_json(&arena, list_header(snapshot)));
    sw_buf *out = &writer.block;
    SW_EACH (manifest, manifests) {
        sw_avro_put_bytes(out, sw_slice_of(manifest->uri));
        for (size_t i = 0; i < SW_COUNT(numbers); i++)
            sw_avro_put_long(out, *number_of(manifest, i));
        if (sw_avro_put_present(out, manifest->has_partitions))
            write_summaries(out, manifest);
        sw_avro_put_optional_bytes(out, manifest->key_metadata);
        sw_avro_end_record(&writer);
    }
    return sw_store_create(store, snapshot->manifest_list, sw_avro_finish(&writer), err);
}

static void read_summaries(sw_arena *arena, const sw_avro_value *items, sw_manifest *out)
{
    out->has_partitions = true;
    SW_EACH (item, &items->children)
        SW_PUSH(arena, &out->partitions,
                (sw_partition_summary){
                    .has_null = sw_avro_number(item, ID_HAS_NULL, true),
                    .has_nan = (int)sw_avro_number(item, ID_HAS_NAN, -1),
                    .lower = sw_avro_bytes(arena, item, ID_LOWER),
                    .upper = sw_avro_bytes(arena, item, ID_UPPER),
                });
}

static sw_status read_manifest(sw_arena *arena, const sw_avro_value *record, sw_manifest *out,
                               sw_error *err)
{
    out->uri = sw_avro_bytes(arena, record, ID_PATH).data;
    if (!out->uri)
        return sw_fail(err, SW_FAILED, "an entry lacks manifest_path");
    for (size_t i = 0; i < SW_COUNT(numbers); i++) {
        *number_of(out, i) = sw_avro_number(record, numbers[i].id, numbers[i].otherwise);
        if (*number_of(out, i) == REQUIRED)
            return sw_fail(err, SW_FAILED, "an entry lacks %s", numbers[i].name);
    }
    if (out->content != SW_CONTENT_DATA && out->content != SW_CONTENT_POSITION_DELETES)
        return sw_fail(err, SW_FAILED, "an entry has the unknown content %" PRId64, out->content);
    const sw_avro_value *summaries = sw_avro_field(record, ID_PARTITIONS);
    if (summaries && summaries->kind == SW_AVRO_ARRAY)
        read_summaries(arena, summaries, out);
    out->key_metadata = sw_avro_bytes(arena, record, ID_KEY_METADATA);
    return SW_OK;
}

static sw_status read_list(sw_slice bytes, const sw_snapshot *snapshot, sw_arena *arena,
                           sw_manifests *out, sw_error *err)
{
    SW_AUTO(sw_arena) scratch = {0};
    sw_avro_reader *reader = NULL;
    SW_TRY(sw_avro_open(&scratch, bytes, &reader, err));
    const size_t before = out->count;
    for (;;) {
        const sw_avro_value *record = NULL;
        SW_TRY(sw_avro_next(reader, &record, err));
        if (!record)
            break;
        sw_manifest manifest = {0};
        SW_TRY(read_manifest(arena, record, &manifest, err));
        SW_PUSH(arena, out, manifest);
    }
    /* A list that was cut after its header is valid Avro, and would read as an empty table. */
    const char *total = sw_snapshot_summary(snapshot, "total-data-files");
    if (out->count == before && total && !sw_text_equal(total, "0"))
        return sw_fail(err, SW_FAILED, "it is empty, but its snapshot counts %s files", total);
    return SW_OK;
}

sw_status sw_manifest_list_read(sw_store *store, const sw_snapshot *snapshot, sw_arena *arena,
                                sw_manifests *out, sw_error *err)
{
    if (!snapshot)
        return SW_OK;
    SW_AUTO(sw_buf) bytes = {0};
    SW_TRY(sw_metadata_read_file(store, snapshot->manifest_list, &bytes, err));
    if (read_list(sw_buf_slice(&bytes), snapshot, arena, out, err) != SW_OK)
        return sw_error_wrap(err, "reading manifest list %s", snapshot->manifest_list);
    return SW_OK;
}
