#include "odata/rows.h"

#include <string.h>

#include "odata/tombstone.h"
#include "odata/value_usual.h"

enum {
    MAX_BATCH_STRING_BYTES = 4 * 1024 * 1024,
    MAX_SHOWN_BYTES = 80,
};

typedef struct column {
    char *data;
    sw_kind kind;
    int precision;
    int scale;
    size_t width;
    duckdb_vector vector;
    uint64_t *validity; /* NULL until the batch's first null: DuckDB is faster without. */
} column;

struct sw_rows {
    sw_decoder_handler handler;
    const sw_decoder_column *wanted;
    size_t count;
    column *columns;            /* Two more than `count`: the sequence and the tombstone flag. */
    duckdb_logical_type *types; /* Likewise. */
    size_t vector_bytes;
    const char *absent_name;

    duckdb_data_chunk batch; /* NULL until a record needs one. */
    size_t row;
    size_t string_bytes;
    sw_buf text;
    sw_buf binary;
};

/* What a conversion returns in place of a problem, for a spelling that means NULL. */
static const char no_value[] = "has no value";

static size_t decimal_width(int precision)
{
    if (precision <= 4)
        return sizeof(int16_t);
    if (precision <= 9)
        return sizeof(int32_t);
    return precision <= 18 ? sizeof(int64_t) : sizeof(duckdb_hugeint);
}

static size_t width_of(const sw_type *type)
{
    static const size_t widths[] = {
        [SW_BOOLEAN] = 1,     [SW_INT] = 4,     [SW_LONG] = 8,  [SW_FLOAT] = 4,
        [SW_DOUBLE] = 8,      [SW_DATE] = 4,    [SW_TIME] = 8,  [SW_TIMESTAMP] = 8,
        [SW_TIMESTAMPTZ] = 8, [SW_STRING] = 16, [SW_UUID] = 16, [SW_BINARY] = 16,
    };
    SW_ASSERT(!sw_type_is_nested(type));
    return type->kind == SW_DECIMAL ? decimal_width(type->precision) : widths[type->kind];
}

static void release_rows(void *argument)
{
    sw_rows *rows = argument;
    sw_rows_discard(rows);
    for (size_t i = 0; i < rows->count + 2; i++)
        duckdb_destroy_logical_type(&rows->types[i]);
}

static void define_column(sw_rows *rows, size_t index, const sw_type *type)
{
    rows->columns[index] = (column){.kind = type->kind,
                                    .precision = type->precision,
                                    .scale = type->scale,
                                    .width = width_of(type)};
    rows->types[index] = sw_type_to_duckdb(type);
    rows->vector_bytes += rows->columns[index].width * SW_BATCH_ROWS;
}

sw_rows *sw_rows_new(sw_arena *arena, const sw_decoder_column *columns, size_t count,
                     sw_decoder_handler handler)
{
    sw_decoder_column *wanted = SW_NEW_ARRAY(arena, sw_decoder_column, count);
    sw_rows *rows = SW_NEW(arena, sw_rows);
    *rows = (sw_rows){.handler = handler,
                      .wanted = wanted,
                      .count = count,
                      .columns = SW_NEW_ARRAY(arena, column, count + 2),
                      .types = SW_NEW_ARRAY(arena, duckdb_logical_type, count + 2)};
    for (size_t i = 0; i < count; i++) {
        wanted[i] = columns[i];
        define_column(rows, i, &columns[i].property->type);
    }
    define_column(rows, count, &(sw_type){.kind = SW_LONG});
    define_column(rows, count + 1, &(sw_type){.kind = SW_BOOLEAN});
    sw_arena_defer(arena, release_rows, rows);
    return rows;
}

static void start_batch(sw_rows *rows)
{
    rows->batch = duckdb_create_data_chunk(rows->types, rows->count + 2);
    SW_ASSERT(rows->batch && duckdb_vector_size() == SW_BATCH_ROWS);
    for (size_t i = 0; i < rows->count + 2; i++) {
        column *c = &rows->columns[i];
        c->vector = duckdb_data_chunk_get_vector(rows->batch, i);
        c->data = duckdb_vector_get_data(c->vector);
        c->validity = NULL;
    }
}

void sw_rows_discard(sw_rows *rows)
{
    duckdb_destroy_data_chunk(&rows->batch);
    rows->row = 0;
    rows->string_bytes = 0;
    sw_buf_release(&rows->text);
    sw_buf_release(&rows->binary);
}

const char *sw_rows_absent_name(const sw_rows *rows)
{
    return rows->absent_name;
}

sw_status sw_rows_flush(sw_rows *rows, sw_error *err)
{
    sw_status status = SW_OK;
    if (rows->row) {
        duckdb_data_chunk_set_size(rows->batch, rows->row);
        status = rows->handler.batch(rows->handler.context, SW_MOVE(rows->batch),
                                     rows->vector_bytes + rows->string_bytes, err);
    }
    sw_rows_discard(rows);
    return status;
}

static void put_null(column *c, size_t row)
{
    if (!c->validity) {
        duckdb_vector_ensure_validity_writable(c->vector);
        c->validity = duckdb_vector_get_validity(c->vector);
    }
    c->validity[row / 64] &= ~(UINT64_C(1) << row % 64);
    memset(c->data + row * c->width, 0, c->width);
}

static void put_bytes(sw_rows *rows, const column *c, sw_slice bytes)
{
    if (bytes.size > SW_INLINE_BYTES) {
        duckdb_unsafe_vector_assign_string_element_len(c->vector, rows->row, bytes.data,
                                                       bytes.size);
        rows->string_bytes += bytes.size;
        return;
    }
    duckdb_string_t string = {.value.inlined.length = (uint32_t)bytes.size};
    memcpy(string.value.inlined.inlined, bytes.data, bytes.size);
    ((duckdb_string_t *)c->data)[rows->row] = string;
}

static inline void put_integer(const column *c, size_t row, __int128 value)
{
    if (c->width == sizeof(int64_t))
        ((int64_t *)c->data)[row] = (int64_t)value;
    else if (c->width == sizeof(int32_t))
        ((int32_t *)c->data)[row] = (int32_t)value;
    else if (c->width == sizeof(int16_t))
        ((int16_t *)c->data)[row] = (int16_t)value;
    else
        ((duckdb_hugeint *)c->data)[row] =
            (duckdb_hugeint){(uint64_t)value, (int64_t)(value >> 64)};
}

static const char *put_decimal(const column *c, size_t row, sw_slice text)
{
    __int128 value = 0;
    const char *problem = sw_read_decimal(text, c->precision, c->scale, &value);
    put_integer(c, row, value);
    return problem;
}

static const char *put_whole(const column *c, size_t row, sw_slice text)
{
    int64_t value = 0;
    const char *problem = sw_read_integer(text, c->kind == SW_INT ? INT32_MAX : INT64_MAX, &value);
    put_integer(c, row, value);
    return problem;
}

static const char *put_real(const column *c, size_t row, sw_slice text)
{
    double value = 0;
    const char *problem = sw_read_real(text, c->kind == SW_FLOAT, &value);
    if (c->kind == SW_FLOAT)
        ((float *)c->data)[row] = (float)value;
    else
        ((double *)c->data)[row] = value;
    return problem;
}

static const char *put_binary(sw_rows *rows, const column *c, sw_slice text, bool hex)
{
    const char *problem =
        hex ? sw_read_hex(text, &rows->binary) : sw_read_base64(text, &rows->binary);
    if (!problem)
        put_bytes(rows, c, sw_buf_slice(&rows->binary));
    return problem;
}

static sw_slice trim(sw_slice text)
{
    while (text.size && sw_is_space(text.data[text.size - 1]))
        text.size--;
    for (; text.size && sw_is_space(*text.data); text.size--)
        text.data++;
    return text;
}

/* The general route: any token into any column. Returns NULL, no_value or a problem. */
static __attribute__((noinline)) const char *put_value(sw_rows *rows, const column *c,
                                                       const sw_token *token)
{
    if (token->kind == SW_TOKEN_NULL)
        return no_value;
    if (token->kind == SW_TOKEN_NESTED)
        return "is not a plain value";
    sw_slice text = sw_token_text(token, &rows->text);
    if (c->kind == SW_STRING) {
        if (token->flags && !sw_slice_is_utf8(text))
            return "is not valid Unicode";
        put_bytes(rows, c, text);
        return NULL;
    }
    text = trim(text);
    if (!text.size)
        return no_value;

    const size_t row = rows->row;
    void *cell = c->data + row * c->width;
    switch (c->kind) {
    case SW_BOOLEAN:
        return sw_read_boolean(text, cell);
    case SW_INT:
    case SW_LONG:
        return put_whole(c, row, text);
    case SW_FLOAT:
    case SW_DOUBLE:
        return put_real(c, row, text);
    case SW_DECIMAL:
        return put_decimal(c, row, text);
    case SW_DATE:
        return sw_is_initial_date(text) ? no_value : sw_read_date(text, cell);
    case SW_TIMESTAMP:
    case SW_TIMESTAMPTZ:
        return sw_is_initial_date(text) ? no_value : sw_read_timestamp(text, cell);
    case SW_TIME:
        return sw_read_time(text, cell);
    case SW_UUID:
        return sw_read_guid(text, cell);
    default:
        return put_binary(rows, c, text, token->flags & SW_TEXT_HEX);
    }
}

/* The fast route. False leaves the value to the general one. */
static inline bool put_usual(sw_rows *rows, const column *c, size_t row, const sw_token *token)
{
    const sw_slice text = token->text;
    int64_t value = 0;
    if (c->kind == SW_STRING) {
        if (token->flags)
            return false;
        if (text.size <= SW_INLINE_BYTES)
            sw_usual_string(text, (duckdb_string_t *)c->data + row);
        else
            put_bytes(rows, c, text);
        return true;
    }
    if (c->kind == SW_DECIMAL || c->kind == SW_INT || c->kind == SW_LONG) {
        const int precision = c->kind == SW_DECIMAL ? c->precision : SW_SHORT_DIGITS;
        if (!sw_usual_decimal(text, precision, c->scale, &value))
            return false;
    } else if (c->kind == SW_DATE) {
        if (!sw_usual_instant(text, &value) || value % SW_DAY_MICROS)
            return false;
        value /= SW_DAY_MICROS;
    } else if (c->kind == SW_BOOLEAN) {
        value = *text.data == 't';
        ((bool *)c->data)[row] = value;
        return token->kind == SW_TOKEN_BARE && *text.data > '9';
    } else if ((c->kind != SW_TIMESTAMP && c->kind != SW_TIMESTAMPTZ) ||
               !sw_usual_instant(text, &value)) {
        return false;
    }
    put_integer(c, row, value);
    return true;
}

/* Appends a token as the server spelt it, but short, on one line, and as UTF-8. */
static void add_shown(sw_buf *out, const sw_token *token)
{
    const char *quote = token->kind == SW_TOKEN_STRING ? "\"" : "";
    const sw_slice text = token->kind == SW_TOKEN_NULL ? sw_slice_of("null") : token->text;
    const bool utf8 = sw_slice_is_utf8(text);
    size_t size = SW_MIN(text.size, (size_t)MAX_SHOWN_BYTES);
    while (utf8 && size < text.size && ((unsigned char)text.data[size] & 0xC0) == 0x80)
        size--;
    sw_buf_add(out, quote);
    for (size_t i = 0; i < size; i++) {
        const unsigned char byte = (unsigned char)text.data[i];
        if (byte < ' ' || byte == 127 || (byte > 127 && !utf8))
            sw_buf_printf(out, "\\x%02x", byte);
        else
            sw_buf_add_byte(out, (char)byte);
    }
    sw_buf_printf(out, "%s%s", size < text.size ? "..." : "", quote);
}

static void explain(sw_buf *reason, const char *name, const sw_token *token, const char *problem)
{
    sw_buf_printf(reason, "%s: ", name);
    add_shown(reason, token);
    sw_buf_printf(reason, " %s", problem);
}

static void explain_column(sw_buf *reason, const sw_property *property, const sw_token *token,
                           const char *problem)
{
    SW_AUTO(sw_arena) arena = {0};
    if (problem == no_value)
        problem = "leaves a required column without a value";
    explain(reason, property->name, token, problem);
    sw_buf_printf(reason, " (%s)", sw_type_sql(&arena, &property->type));
}

/* Fills the current row. If `reason` is empty, the first bad value is explained there. */
static void put_row(sw_rows *rows, const sw_record *record, sw_buf *reason)
{
    /* The fast route reads past a token, so that must lie in the response, and not at its end. */
    const bool inside = record->kind == SW_RECORD_ENTITY;
    const char *const end = record->bytes.data + record->bytes.size + record->slack;
    const size_t row = rows->row;
    const sw_token *token = record->tokens;
    column *c = rows->columns;
    for (size_t i = 0, count = rows->count; i < count; i++, c++, token++) {
        if (inside && (token->kind == SW_TOKEN_STRING || token->kind == SW_TOKEN_BARE) &&
            end - (token->text.data + token->text.size) >= SW_USUAL_SLACK &&
            put_usual(rows, c, row, token))
            continue;
        const char *problem = put_value(rows, c, token);
        if (!problem)
            continue;
        put_null(c, row);
        if (inside && !token->text.data && !rows->absent_name)
            rows->absent_name = rows->wanted[i].property->name;
        if (!reason->size && (problem != no_value || rows->wanted[i].required))
            explain_column(reason, rows->wanted[i].property, token, problem);
    }
}

static void put_tombstone(sw_rows *rows, const sw_record *record, sw_buf *reason)
{
    SW_AUTO(sw_arena) arena = {0};
    const char *problem =
        sw_tombstone_key(&arena, &record->id, rows->wanted, rows->count, record->tokens);
    if (problem)
        explain(reason, "the deleted entity's id", &record->id, problem);
    put_row(rows, record, reason);
}

/* The next record overwrites the values, but it only ever clears validity bits. */
static void drop_row(sw_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        if (rows->columns[i].validity)
            duckdb_validity_set_row_valid(rows->columns[i].validity, rows->row);
}

sw_status sw_rows_add(sw_rows *rows, const sw_record *record, int64_t sequence, sw_error *err)
{
    if (!rows->batch)
        start_batch(rows);
    const bool removed = record->kind == SW_RECORD_TOMBSTONE;
    ((int64_t *)rows->columns[rows->count].data)[rows->row] = sequence;
    ((bool *)rows->columns[rows->count + 1].data)[rows->row] = removed;

    sw_buf reason = {0};
    if (removed)
        put_tombstone(rows, record, &reason);
    else
        put_row(rows, record, &reason);

    bool keep = !reason.size;
    if (!keep) {
        duckdb_data_chunk_set_size(rows->batch, rows->row + 1);
        const sw_bad_record bad = {record->bytes, reason.data, rows->batch,
                                   rows->row,     sequence,    removed};
        const sw_status status = rows->handler.bad_record(rows->handler.context, &bad, &keep, err);
        sw_buf_release(&reason);
        SW_TRY(status);
    }
    if (keep)
        rows->row++;
    else
        drop_row(rows);
    const bool full = rows->row == SW_BATCH_ROWS || rows->string_bytes > MAX_BATCH_STRING_BYTES;
    return full ? sw_rows_flush(rows, err) : SW_OK;
}
