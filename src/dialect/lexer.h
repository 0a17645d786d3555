/* Tokens, cut where DuckDB cuts them. The lexer allocates nothing and accepts any bytes. */
#pragma once

#include <stdbool.h>

#include "base/buf.h"

typedef enum sw_token_kind {
    SW_TOKEN_END,
    SW_TOKEN_WORD,
    SW_TOKEN_QUOTED, /* "a name" */
    SW_TOKEN_SYSTEM, /* $event_time */
    SW_TOKEN_STRING,
    SW_TOKEN_NUMBER,
    SW_TOKEN_PARAMETER, /* ${name} */
    SW_TOKEN_SYMBOL,    /* One character. */
    SW_TOKEN_CURLY,     /* A typographic quote, with what it encloses on its line. */
    SW_TOKEN_COMMENT,   /* Only one that is unclosed: the others lie between tokens. */
} sw_token_kind;

typedef enum sw_quoting {
    SW_QUOTING_PLAIN,   /* 'it''s' */
    SW_QUOTING_ESCAPES, /* E'it\'s' */
    SW_QUOTING_DOLLARS, /* $tag$it's$tag$ */
} sw_quoting;

/* Points into a text that ends with a NUL byte. */
typedef struct sw_token {
    sw_token_kind kind;
    const char *start;
    const char *end;
    sw_slice body; /* Without its quotes, `$` or `${}`. */
    sw_quoting quoting;
    bool unclosed;
    bool continues; /* A string that SQL joins to the one on the line before. */
} sw_token;

/* The first token at or after `text`. */
sw_token sw_lex(const char *text);
sw_token sw_lex_after(const sw_token *token);

bool sw_token_is_symbol(const sw_token *token, char symbol);
/* `keywords` are in upper case, with one space between them. */
bool sw_token_is(const sw_token *token, const char *keywords);
/* A word, a quoted name or a system column. */
bool sw_token_is_name(const sw_token *token);
bool sw_token_is_reserved(const sw_token *token);
bool sw_token_starts_query(const sw_token *token);

/* Appends a name's body: doubled quotes once, and a word without its zero-width characters. */
void sw_token_add_name(const sw_token *token, sw_buf *out);
/* Whether it is `$x` or `"$x"`. */
bool sw_token_is_system_column(const sw_token *token);

/* Whether all of `text` reads back as the same word without quotes. */
bool sw_is_plain_word(sw_slice text);

/* Each gives the size in bytes of such a thing at `text`, or 0. */
size_t sw_space_size(const char *text); /* One space of any kind, line ends included. */
size_t sw_curly_size(const char *text);
size_t sw_word_size(const char *text);
size_t sw_parameter_size(const char *text);
