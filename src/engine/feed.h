/* A bounded queue of batches that SQL reads as a table, on several threads.
 *
 * One producer pushes batches. They stay its own, and can be retracted, until it publishes them.
 * A scan takes published batches until the producer ends it; another scan may follow. */
#pragma once

#include "engine/engine.h"

#define SW_FEED_SQL "sapwood_feed()"

typedef struct sw_feed sw_feed;

/* Attaches a feed to `engine`, which has one at most. `columns` must outlive it. */
sw_feed *sw_feed_new(sw_engine *engine, const sw_fields *columns, size_t capacity_bytes);
/* Accepts NULL. No scan may be running. */
void sw_feed_free(sw_feed *feed);

/* For the producer. */

/* Takes ownership of `batch`, then waits for the scan to make room. */
void sw_feed_push(sw_feed *feed, duckdb_data_chunk batch, size_t bytes);
/* Whether unpublished batches alone fill the queue. */
bool sw_feed_is_full(sw_feed *feed);
bool sw_feed_has_unpublished(sw_feed *feed);
void sw_feed_publish(sw_feed *feed);
void sw_feed_retract(sw_feed *feed);
/* Before a scan starts. */
void sw_feed_begin_scan(sw_feed *feed);
/* The scan ends once it has taken what is published. */
void sw_feed_end_scan(sw_feed *feed);

/* For the scanning side, after its query: published batches are dropped until the next scan. */
void sw_feed_leave(sw_feed *feed);
