/* Definitions back to text. */
#pragma once

#include "dialect/statement.h"

#define SW_HIDDEN "***"

typedef enum sw_secrets {
    SW_SECRETS_HIDDEN, /* Literal secrets become '***'; env() and file() stay. */
    SW_SECRETS_KEPT,
} sw_secrets;

/* What follows CREATE or DROP, such as MATERIALIZED VIEW. */
const char *sw_object_keyword(sw_object_kind kind);

/* One CREATE statement with its semicolon, which parses (without parameters) to an equal
 * definition. Definitions that differ only in layout, comments, the case of keywords or the order
 * of options give the same text; a view's query keeps its own layout. */
char *sw_render(sw_arena *arena, const sw_definition *definition, sw_secrets secrets);
