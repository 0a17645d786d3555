/* Pipeline text to statements. */
#pragma once

#include "dialect/statement.h"

enum {
    SW_MAX_SCRIPT_BYTES = 16 * 1024 * 1024,
    SW_MAX_SCRIPT_ERRORS = 1000, /* Past these, the text is no pipeline: parsing stops. */
};

/* Parses `text`, a file's bytes, which `document_name` names in messages. Findings go to `found`,
 * whose arena owns the result. A statement with an error is left out, and parsing goes on with the
 * next. `parameters` holds the values for `${name}`, each as "name=value"; with NULL nothing is
 * substituted and `${` is ordinary text in a string. */
sw_statements sw_parse(const char *document_name, sw_slice text, const sw_strings *parameters,
                       sw_diagnostics *found);

/* Whether a statement with an error may be about this object. A table counts as a view's or a job's
 * that writes it. */
bool sw_parse_may_have_lost(const sw_statements *script, sw_object_kind kind, const sw_name *name);

/* For a shell: whether `text` ends with a semicolon that is outside strings and comments. */
bool sw_parse_is_complete(const char *text);

/* Whether `text` holds a secret as a literal, and so must stay out of a history file. */
bool sw_parse_holds_secret(const char *text);

/* Each `a.b` and `a.b.c` in a query that could name a table, once. In `a.b.c`, both `a.b` and the
 * whole are candidates. The caller asks the catalog which of them exist. */
typedef SW_LIST(sw_name) sw_names;
sw_names sw_query_dotted_names(sw_arena *arena, const sw_query *query);
