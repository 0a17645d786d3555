#include <isa-l/igzip_lib.h>
#include <string.h>

#include "base/clock.h"
#include "iceberg/avro.h"

enum {
    BLOCK_SIZE = 1024 * 1024
};

void sw_avro_put_long(sw_buf *out, int64_t value)
{
    uint64_t zigzag = ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0);
    for (; zigzag >= 0x80; zigzag >>= 7)
        sw_buf_add_byte(out, (char)(zigzag | 0x80));
    sw_buf_add_byte(out, (char)zigzag);
}

void sw_avro_put_bytes(sw_buf *out, sw_slice bytes)
{
    sw_avro_put_long(out, (int64_t)bytes.size);
    sw_buf_append(out, bytes.data, bytes.size);
}

bool sw_avro_put_present(sw_buf *out, bool present)
{
    sw_avro_put_long(out, present);
    return present;
}

void sw_avro_put_optional_bytes(sw_buf *out, sw_slice bytes)
{
    if (sw_avro_put_present(out, bytes.data != NULL))
        sw_avro_put_bytes(out, bytes);
}

json_t *sw_avro_required(int id, const char *name, json_t *type)
{
    return json_pack("{ss so si}", "name", name, "type", type, "field-id", id);
}

json_t *sw_avro_optional(int id, const char *name, json_t *type)
{
    return json_pack("{ss s[so] sn si}", "name", name, "type", "null", type, "default", "field-id",
                     id);
}

json_t *sw_avro_record(const char *name, json_t *fields)
{
    return json_pack("{ss ss so}", "type", "record", "name", name, "fields", fields);
}

json_t *sw_avro_array(int element_id, json_t *items)
{
    return json_pack("{ss so si}", "type", "array", "items", items, "element-id", element_id);
}

static void put_header_entry(sw_buf *out, const char *key, const char *value)
{
    sw_avro_put_bytes(out, sw_slice_of(key));
    sw_avro_put_bytes(out, sw_slice_of(value));
}

void sw_avro_begin(sw_avro_writer *writer, const json_t *schema, const json_t *header)
{
    SW_AUTO(sw_arena) arena = {0};
    sw_buf *out = &writer->file;
    sw_buf_add(out, SW_AVRO_MAGIC);
    sw_avro_put_long(out, (int64_t)json_object_size(header) + 2);
    put_header_entry(out, "avro.schema", sw_arena_json_text(&arena, schema));
    put_header_entry(out, "avro.codec", "deflate");
    const char *key = NULL;
    const json_t *value = NULL;
    json_object_foreach ((json_t *)header, key, value)
        put_header_entry(out, key, json_string_value(value));
    sw_avro_put_long(out, 0);

    const uint64_t sync[] = {sw_random(), sw_random()};
    memcpy(writer->sync, sync, sizeof writer->sync);
    sw_buf_append(out, writer->sync, sizeof writer->sync);
}

static void put_deflated(sw_buf *out, const sw_buf *plain)
{
    SW_AUTO(sw_arena) arena = {0};
    /* At worst ISA-L stores the input, with five bytes before every 64 KiB. */
    const size_t room = plain->size + plain->size / 1024 + 1024;
    SW_ASSERT(room <= UINT32_MAX);
    char *packed = sw_arena_alloc(&arena, room);
    struct isal_zstream *stream = SW_NEW(&arena, struct isal_zstream);
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->end_of_stream = 1;
    stream->next_in = (uint8_t *)plain->data;
    stream->avail_in = (uint32_t)plain->size;
    stream->next_out = (uint8_t *)packed;
    stream->avail_out = (uint32_t)room;
    const int code = isal_deflate_stateless(stream);
    SW_ASSERT(code == COMP_OK);
    sw_avro_put_bytes(out, (sw_slice){packed, stream->total_out});
}

static void flush_block(sw_avro_writer *writer)
{
    if (!writer->block_records)
        return;
    sw_avro_put_long(&writer->file, writer->block_records);
    put_deflated(&writer->file, &writer->block);
    sw_buf_append(&writer->file, writer->sync, sizeof writer->sync);
    sw_buf_resize(&writer->block, 0);
    writer->block_records = 0;
}

void sw_avro_end_record(sw_avro_writer *writer)
{
    writer->block_records++;
    if (writer->block.size >= BLOCK_SIZE)
        flush_block(writer);
}

sw_slice sw_avro_finish(sw_avro_writer *writer)
{
    flush_block(writer);
    return sw_buf_slice(&writer->file);
}

void sw_avro_writer_release(sw_avro_writer *writer)
{
    sw_buf_release(&writer->file);
    sw_buf_release(&writer->block);
}
