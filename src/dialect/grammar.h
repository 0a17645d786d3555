/* The parts of the grammar that statements are made of. reader.h states the conventions. */
#pragma once

#include "dialect/reader.h"

/* names.c */

/* A word, in upper case. */
const char *sw_take_keyword(sw_reader *reader);
/* At something that can be a name here: neither a reserved word nor an option. */
bool sw_at_name(const sw_reader *reader);
/* Refuses a quoted name that is empty or holds a parameter. */
SW_NODISCARD bool sw_check_quoted_name(sw_reader *reader);
SW_NODISCARD bool sw_read_name(sw_reader *reader, sw_object_kind kind, sw_name *out);
SW_NODISCARD bool sw_read_column_name(sw_reader *reader, sw_column_ref *out);
/* What a name is stored as: in lower case, and for a system column `_x`. */
char *sw_stored_name(sw_arena *arena, const sw_token *token);

/* literals.c */

/* Whether the bytes are UTF-8 without NUL. */
bool sw_is_text(sw_slice bytes);
bool sw_at_string(const sw_reader *reader);
/* The value of a string or a parameter. */
SW_NODISCARD bool sw_read_string(sw_reader *reader, const char **out);
/* Appends the string or parameter at the reader as one SQL literal, without advancing. */
SW_NODISCARD bool sw_add_literal(sw_reader *reader, sw_buf *out);
/* Appends a string token's value. False, with no report, for an escape that gives a code. */
bool sw_decode_string(const sw_token *token, sw_buf *out);

/* query.c */

/* Up to the end of the statement. */
SW_NODISCARD bool sw_read_query(sw_reader *reader, sw_query *out);
/* From a `(` to its `)`: the SQL between them, with the user's layout. */
SW_NODISCARD bool sw_read_parenthesized(sw_reader *reader, sw_buf *out);

/* group.c */

SW_NODISCARD bool sw_read_group(sw_reader *reader, sw_value *out);

/* settings.c */

/* One `NAME = value`. `role` is as for sw_declare. */
SW_NODISCARD bool sw_read_setting(sw_reader *reader, const char *role, sw_settings *settings);
SW_NODISCARD bool sw_read_settings(sw_reader *reader, const char *role, sw_settings *settings);
/* As sw_report_expected, where an option could stand too. */
void sw_report_after_settings(sw_reader *reader, const char *what, const char *keywords);

/* table.c */

/* All that follows the name in CREATE TABLE, up to the end of the statement. */
SW_NODISCARD bool sw_read_table(sw_reader *reader, sw_definition *table);
/* What follows ADD COLUMN [IF NOT EXISTS]. */
SW_NODISCARD bool sw_read_added_column(sw_reader *reader, sw_definition *table);
