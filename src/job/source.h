/* Where a job's rows come from. A source keeps no state between runs but its position. */
#pragma once

#include "base/options.h"
#include "engine/engine.h"
#include "job/output.h"
#include "job/sink.h"

typedef struct sw_plan_request {
    const char *position; /* The source's own text; NULL before the first load. */
    bool reload;          /* Read everything anew, whatever the position says. */
    const sw_target *target;
    bool shared; /* Other jobs write to the target too. */
} sw_plan_request;

typedef struct sw_plan {
    const char *label; /* For the user: "initial load". */
    json_t *splits;    /* An array of plain data. Empty where there is nothing to do. */

    /* The transform: `select` turns SW_FEED_SQL, with these columns, into rows of `shape`. */
    sw_fields batch_columns;
    const char *select;
    sw_shape shape;
    sw_load_mode mode;

    bool exclusive;       /* Reading disturbs any other reader, so a claim must come first. */
    const char *origin;   /* Equal for reads that deliver the same records: it places rejects. */
    int64_t resumable_ms; /* How long a cursor stays good. */
    int64_t interval_ms;  /* The default pause between runs. */
} sw_plan;

typedef struct sw_conclusion {
    const char *position;
    bool behind; /* The source may hold more already. */
} sw_conclusion;

/* One thread calls these. Results belong to the arena given to the latest `plan`. */
typedef struct sw_source_ops {
    /* Changes nothing at the source. */
    sw_status (*plan)(void *self, const sw_plan_request *request, sw_arena *arena, sw_plan *out,
                      sw_error *err);

    /* Reads a split into `output`, after `cursor` unless that is NULL, and ends with a mark.
     * SW_RESTART if all that the load has read is void. It must not use the engine. */
    sw_status (*read)(void *self, const json_t *split, const json_t *cursor, sw_output *output,
                      sw_error *err);

    /* The position that follows the splits, given each one's last cursor. */
    sw_status (*conclude)(void *self, const json_t *cursors, sw_conclusion *out, sw_error *err);

    /* Called once `position` is committed. NULL for a source that takes its next use for that. */
    sw_status (*acknowledge)(void *self, const char *position, sw_error *err);
} sw_source_ops;

typedef struct sw_source {
    const sw_source_ops *ops;
    void *self;
} sw_source;

/* A kind of connection: CREATE <name> CONNECTION. */
typedef struct sw_connection_kind {
    const char *name;
    const sw_option *options;
    /* Checks what the options' types cannot. It contacts nothing. */
    void (*check)(sw_options options, sw_diagnostics *found);
} sw_connection_kind;

typedef struct sw_source_config {
    const char *job;
    sw_options connection;
    sw_options options;
    sw_engine *engine;
    bool no_retries; /* Someone is waiting for the answer, so the first failure is final. */
} sw_source_config;

/* A kind of source: COPY FROM <name>. */
typedef struct sw_source_kind {
    const char *name;
    const sw_connection_kind *connection;
    const sw_option *options;

    /* Checks the options, and that `position`, unless NULL, holds for them. It contacts nothing. */
    sw_status (*check)(const sw_source_config *config, const char *position, sw_error *err);

    /* Names what an exclusive read would disturb; NULL if this source never reads so. */
    const char *(*subscription)(const sw_source_config *config, sw_arena *arena);

    /* The source lives in `arena`, as must `config`. */
    sw_status (*open)(const sw_source_config *config, sw_arena *arena, sw_source *out,
                      sw_error *err);
} sw_source_kind;
