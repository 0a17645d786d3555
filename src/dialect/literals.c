/* Strings, and the parameters in and beside them. */
#include "dialect/grammar.h"

#include <string.h>

#include "dialect/parser.h"
#include "engine/batch.h"

bool sw_is_text(sw_slice bytes)
{
    return bytes.size == 0 || (sw_slice_is_utf8(bytes) && !memchr(bytes.data, '\0', bytes.size));
}

bool sw_at_string(const sw_reader *reader)
{
    return reader->token.kind == SW_TOKEN_STRING || reader->token.kind == SW_TOKEN_PARAMETER;
}

/* As on any command line, the last value counts. */
static const char *find_parameter(const sw_strings *parameters, sw_slice name)
{
    for (size_t i = parameters ? parameters->count : 0; i > 0; i--) {
        const char *pair = parameters->items[i - 1];
        if (strncmp(pair, name.data, name.size) == 0 && pair[name.size] == '=')
            return pair + name.size + 1;
    }
    return NULL;
}

/* Appends the value of the `${name}` at `at`, escaped for the inside of a string. */
static bool add_parameter(sw_reader *reader, const char *at, sw_quoting quoting, sw_buf *out)
{
    const size_t size = sw_parameter_size(at);
    const sw_span span = sw_span_between(reader, at, at + size);
    const sw_span name = sw_span_between(reader, at + 2, at + size - 1);
    const char *value = find_parameter(reader->parameters, (sw_slice){at + 2, name.size});
    if (!value) {
        const char *shown = sw_shown(reader, name);
        sw_report(reader, span, NULL, "parameter `%s` is not set", shown);
        sw_diagnostics_hint(reader->found, "give it a value with --set %s=…", shown);
        return false;
    }
    reader->substituted_bytes += strlen(value);
    if (reader->substituted_bytes > SW_MAX_SCRIPT_BYTES)
        return sw_refuse(reader, span, NULL, "the values of parameters add up to more than %d MiB",
                         SW_MAX_SCRIPT_BYTES >> 20);
    if (!sw_is_text(sw_slice_of(value)))
        return sw_refuse(reader, span, NULL, "the value of parameter `%s` is not UTF-8",
                         sw_shown(reader, name));
    for (; *value; value++) {
        if (*value == '\'' || (*value == '\\' && quoting == SW_QUOTING_ESCAPES))
            sw_buf_add_byte(out, *value);
        sw_buf_add_byte(out, *value);
    }
    return true;
}

bool sw_add_literal(sw_reader *reader, sw_buf *out)
{
    const sw_token *token = &reader->token;
    if (token->kind == SW_TOKEN_PARAMETER) {
        sw_buf_add_byte(out, '\'');
        SW_NEED(add_parameter(reader, token->start, SW_QUOTING_PLAIN, out));
        sw_buf_add_byte(out, '\'');
        return true;
    }
    const bool substitutes = reader->parameters && token->quoting != SW_QUOTING_DOLLARS;
    for (const char *at = token->start; at < token->end;) {
        size_t size = substitutes ? sw_parameter_size(at) : 0;
        if (size) {
            SW_NEED(add_parameter(reader, at, token->quoting, out));
        } else {
            size = *at == '\\' && token->quoting == SW_QUOTING_ESCAPES ? 2 : 1;
            sw_buf_append(out, at, size);
        }
        at += size;
    }
    return true;
}

bool sw_decode_string(const sw_token *token, sw_buf *out)
{
    static const char letters[] = "bfnrt";
    static const char controls[] = "\b\f\n\r\t";
    const char *end = token->body.data + token->body.size;
    for (const char *at = token->body.data; at < end; at++) {
        char byte = *at;
        if (byte == '\'' && token->quoting != SW_QUOTING_DOLLARS) {
            at++;
        } else if (byte == '\\' && token->quoting == SW_QUOTING_ESCAPES) {
            byte = *++at;
            if (strchr("01234567xuU", byte))
                return false;
            const char *letter = strchr(letters, byte);
            if (letter)
                byte = controls[letter - letters];
        }
        sw_buf_add_byte(out, byte);
    }
    return true;
}

bool sw_read_string(sw_reader *reader, const char **out)
{
    if (!sw_at_string(reader)) {
        sw_report_expected(reader, "a string", NULL);
        if (sw_token_is_name(&reader->token))
            sw_diagnostics_hint(reader->found,
                                "text goes in single quotes; double quotes are for names");
        return false;
    }
    SW_AUTO(sw_buf) literal = {0};
    SW_NEED(sw_check_token(reader) && sw_add_literal(reader, &literal));

    SW_AUTO(sw_buf) value = {0};
    const sw_token whole = sw_lex(sw_buf_text(&literal));
    if (!sw_decode_string(&whole, &value))
        return sw_refuse(reader, sw_span_of(reader, &reader->token), "write the character itself",
                         "escapes that give a character's code are not supported here");
    *out = sw_buf_finish(&value, reader->arena);
    sw_advance(reader);
    return true;
}
