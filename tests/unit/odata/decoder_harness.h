/* Runs a decoder and keeps what it hands over, as text. */
#pragma once

#include "check.h"
#include "odata/decoder.h"

typedef struct kept_record {
    const char *bytes;
    const char *reason;
    const char *row;
    int64_t sequence;
    bool removed;
} kept_record;

/* Starts as {0}. A row is its cells with "|" between; a cell is NULL or as DuckDB casts it, with
 * \0 for a zero byte. The sequence number and the tombstone flag are the last two. */
typedef struct harness {
    sw_arena arena;
    SW_LIST(sw_decoder_column) columns;
    sw_decoder *decoder; /* Made by the first response. */
    bool keep_bad;
    sw_status answer; /* What both handlers return. */

    sw_strings rows;
    SW_LIST(kept_record) bad;
    SW_LIST(size_t) batch_bytes;
    sw_page page;
    sw_error err;
} harness;

void harness_release(harness *h);

sw_property *harness_column(harness *h, const char *name, sw_type type);
/* Starts a response at sequence number 0, and forgets what the last one gave. */
void harness_begin(harness *h);
/* Feeds a copy of exactly this size and frees it, so that a sanitizer sees any stray read. */
sw_status harness_feed(harness *h, sw_slice piece);
/* A whole response, in pieces of `piece` bytes; with `seed`, of 1 to `piece` bytes. */
sw_status harness_decode(harness *h, sw_slice body, size_t piece, uint64_t *seed);
/* A whole response in one piece, after checking that single bytes give the same. */
sw_status harness_text(harness *h, const char *body);
/* The rows, with ";" between. */
const char *harness_rows(harness *h);

void harness_add_cell(sw_buf *row, sw_slice text);
