#include "dialect/statement.h"

#include "dialect/lexer.h"

const char *sw_object_kind_name(sw_object_kind kind)
{
    static const char *const names[] = {
        [SW_OBJECT_CONNECTION] = "connection",
        [SW_OBJECT_TABLE] = "table",
        [SW_OBJECT_JOB] = "job",
        [SW_OBJECT_VIEW] = "materialized view",
    };
    return names[kind];
}

void sw_add_identifier(sw_buf *out, const char *identifier, bool dotted)
{
    const sw_token word = sw_lex(identifier);
    if (sw_is_plain_word(sw_slice_of(identifier)) && (dotted || !sw_token_is_reserved(&word)))
        sw_buf_add(out, identifier);
    else
        sw_buf_add_quoted(out, identifier, '"');
}

char *sw_name_text(sw_arena *arena, const sw_name *name)
{
    const char *const parts[] = {name->catalog, name->database, name->name};
    sw_buf text = {0};
    for (size_t i = 0; i < SW_COUNT(parts); i++)
        if (parts[i]) {
            sw_buf_separate(&text, ".");
            sw_add_identifier(&text, parts[i], name->database != NULL);
        }
    return sw_buf_finish(&text, arena);
}
