#include "engine/feed.h"

#include <pthread.h>
#include <stdlib.h>

#include "engine/internal.h"

/* One decoder keeps about this many Parquet writers busy; more would only cost memory. */
enum {
    MOST_SCAN_THREADS = 4
};

typedef struct entry {
    struct entry *next;
    duckdb_data_chunk batch;
    size_t bytes;
} entry;

typedef struct queue {
    entry *first;
    entry *last;
    size_t bytes;
} queue;

struct sw_feed {
    sw_engine *engine;
    const sw_fields *columns;
    size_t capacity_bytes;
    queue unpublished; /* The producer's own. */

    pthread_mutex_t lock; /* Guards what follows. */
    pthread_cond_t has_batches;
    pthread_cond_t has_room;
    queue published;
    bool scanning;
    bool ending;
};

/* Moves all of `from` to the end of `to`. */
static void splice(queue *to, queue *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->bytes += from->bytes;
    *from = (queue){0};
}

/* NULL if the queue is empty. */
static duckdb_data_chunk pop(queue *from)
{
    entry *first = from->first;
    if (!first)
        return NULL;
    duckdb_data_chunk batch = first->batch;
    from->first = first->next;
    from->bytes -= first->bytes;
    free(first);
    return batch;
}

static void clear(queue *batches)
{
    for (duckdb_data_chunk batch = pop(batches); batch; batch = pop(batches))
        duckdb_destroy_data_chunk(&batch);
}

sw_feed *sw_feed_new(sw_engine *engine, const sw_fields *columns, size_t capacity_bytes)
{
    sw_feed *feed = sw_alloc(sizeof *feed);
    *feed = (sw_feed){.engine = engine, .columns = columns, .capacity_bytes = capacity_bytes};
    pthread_mutex_init(&feed->lock, NULL);
    pthread_cond_init(&feed->has_batches, NULL);
    pthread_cond_init(&feed->has_room, NULL);
    SW_ASSERT(!engine->feed);
    engine->feed = feed;
    return feed;
}

void sw_feed_free(sw_feed *feed)
{
    if (!feed)
        return;
    feed->engine->feed = NULL;
    clear(&feed->unpublished);
    clear(&feed->published);
    pthread_cond_destroy(&feed->has_room);
    pthread_cond_destroy(&feed->has_batches);
    pthread_mutex_destroy(&feed->lock);
    free(feed);
}

void sw_feed_push(sw_feed *feed, duckdb_data_chunk batch, size_t bytes)
{
    entry *added = sw_alloc(sizeof *added);
    *added = (entry){.batch = batch, .bytes = bytes};
    splice(&feed->unpublished, &(queue){added, added, bytes});

    pthread_mutex_lock(&feed->lock);
    while (feed->published.first &&
           feed->published.bytes + feed->unpublished.bytes > feed->capacity_bytes)
        pthread_cond_wait(&feed->has_room, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
}

bool sw_feed_is_full(sw_feed *feed)
{
    return feed->unpublished.bytes > feed->capacity_bytes;
}

bool sw_feed_has_unpublished(sw_feed *feed)
{
    return feed->unpublished.first != NULL;
}

void sw_feed_publish(sw_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    if (feed->scanning)
        splice(&feed->published, &feed->unpublished);
    pthread_cond_broadcast(&feed->has_batches);
    pthread_mutex_unlock(&feed->lock);
    clear(&feed->unpublished);
}

void sw_feed_retract(sw_feed *feed)
{
    clear(&feed->unpublished);
}

void sw_feed_begin_scan(sw_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->scanning = true;
    feed->ending = false;
    pthread_mutex_unlock(&feed->lock);
}

void sw_feed_end_scan(sw_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->ending = true;
    pthread_cond_broadcast(&feed->has_batches);
    pthread_mutex_unlock(&feed->lock);
}

void sw_feed_leave(sw_feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    feed->scanning = false;
    clear(&feed->published);
    pthread_cond_signal(&feed->has_room);
    pthread_mutex_unlock(&feed->lock);
}

/* The rest runs on DuckDB's threads. */

static void bind_scan(duckdb_bind_info info)
{
    const sw_engine *engine = duckdb_bind_get_extra_info(info);
    const sw_feed *feed = engine->feed;
    if (!feed) {
        duckdb_bind_set_error(info, SW_FEED_SQL " is for Sapwood's own use");
        return;
    }
    SW_EACH (column, feed->columns) {
        duckdb_logical_type type = sw_type_to_duckdb(&column->type);
        duckdb_bind_add_result_column(info, column->name, type);
        duckdb_destroy_logical_type(&type);
    }
}

static void start_scan(duckdb_init_info info)
{
    duckdb_init_set_max_threads(info, MOST_SCAN_THREADS);
}

static void scan(duckdb_function_info info, duckdb_data_chunk output)
{
    const sw_engine *engine = duckdb_function_get_extra_info(info);
    sw_feed *feed = engine->feed;
    pthread_mutex_lock(&feed->lock);
    while (!feed->published.first && !feed->ending)
        pthread_cond_wait(&feed->has_batches, &feed->lock);
    duckdb_data_chunk batch = pop(&feed->published);
    pthread_cond_signal(&feed->has_room);
    pthread_mutex_unlock(&feed->lock);

    /* An empty output ends the scan, so an empty batch must never be queued. */
    if (!batch)
        return;
    SW_ASSERT(duckdb_data_chunk_get_size(batch) > 0);
    for (size_t i = 0; i < feed->columns->count; i++)
        duckdb_vector_reference_vector(duckdb_data_chunk_get_vector(output, i),
                                       duckdb_data_chunk_get_vector(batch, i));
    duckdb_data_chunk_set_size(output, duckdb_data_chunk_get_size(batch));
    duckdb_destroy_data_chunk(&batch);
}

sw_status sw_feed_register(sw_engine *engine, sw_error *err)
{
    duckdb_table_function function = duckdb_create_table_function();
    duckdb_table_function_set_name(function, "sapwood_feed");
    duckdb_table_function_set_extra_info(function, engine, NULL);
    duckdb_table_function_set_bind(function, bind_scan);
    duckdb_table_function_set_init(function, start_scan);
    duckdb_table_function_set_function(function, scan);
    const duckdb_state state = duckdb_register_table_function(engine->connection, function);
    duckdb_destroy_table_function(&function);
    return state == DuckDBSuccess ? SW_OK : sw_fail(err, SW_FAILED, "cannot register the feed");
}
