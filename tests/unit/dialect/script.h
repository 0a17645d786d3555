/* Parsing for tests. Results live until the test ends. */
#pragma once

#include "check.h"
#include "dialect/parser.h"
#include "dialect/render.h"

#define script_test(function) cmocka_unit_test_teardown(function, release_scripts)
int release_scripts(void **state);
sw_arena *script_arena(void);

typedef struct script {
    sw_statements statements;
    sw_diagnostics found;
    const char *report; /* Every finding, as the user sees it. */
} script;

script parse_bytes(sw_slice text, const sw_strings *parameters);
/* With an empty list of parameters. */
script parse(const char *text);
/* Takes "name=value" texts up to a NULL. */
const sw_strings *parameters_of(const char *first, ...);

/* The text must be one statement without findings. */
const sw_statement *statement_with(const char *text, const sw_strings *parameters);
const sw_statement *statement_of(const char *text);
const sw_definition *definition_of(const char *text);
const char *rendered(const char *text);

const char *text_at(sw_span span);
const sw_value *value_of(const sw_settings *settings, const char *name);

/* Fails unless the definition's rendering parses to an equal definition. */
void assert_round_trip(const sw_definition *definition);
