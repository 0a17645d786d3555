/* A plain set of hashes is much faster and smaller than DuckDB's DISTINCT.
 * A large load is checked in slices, each the hashes with one remainder, to keep the set small. */
#include "table/repeats.h"

#include <inttypes.h>

#include "engine/sql.h"

enum {
    ROWS_PER_SLICE = 4 * 1000 * 1000,
    MOST_CHEAP_SLICES = 16,
    LOOKAHEAD = 16
};

typedef struct hash_set {
    uint64_t *slots; /* 0 is empty. */
    uint64_t size;
    uint64_t room;
    bool repeats;
} hash_set;

static uint64_t home_slot(const hash_set *set, uint64_t hash)
{
    return (uint64_t)(((unsigned __int128)hash * set->size) >> 64);
}

static sw_status add_hashes(void *context, duckdb_data_chunk batch, SW_UNUSED sw_error *err)
{
    hash_set *set = context;
    const uint64_t *hashes = duckdb_vector_get_data(duckdb_data_chunk_get_vector(batch, 0));
    const size_t count = duckdb_data_chunk_get_size(batch);
    for (size_t i = 0; i < count && !set->repeats; i++) {
        const uint64_t hash = hashes[i] ? hashes[i] : 1;
        uint64_t at = home_slot(set, hash);
        __builtin_prefetch(&set->slots[home_slot(set, hashes[SW_MIN(i + LOOKAHEAD, count - 1)])],
                           1);
        while (set->slots[at] && set->slots[at] != hash)
            at = at + 1 == set->size ? 0 : at + 1;
        /* Only hashes that are far from even can fill the set. */
        set->repeats = set->slots[at] || --set->room == 0;
        set->slots[at] = hash;
    }
    return SW_OK;
}

sw_status sw_keys_may_repeat(sw_engine *engine, const char *select, int64_t rows,
                             const sw_strings *key, bool *out, sw_error *err)
{
    /* Each slice reads all keys, so a very large load takes larger ones, as memory allows. */
    const int64_t affordable_rows =
        sw_engine_limits(engine).memory_bytes / 2 / (2 * (int64_t)sizeof(uint64_t));
    const int64_t slice_rows =
        SW_MIN(SW_MAX(rows / MOST_CHEAP_SLICES, ROWS_PER_SLICE), affordable_rows);
    const int64_t slices = (rows + slice_rows - 1) / slice_rows;
    *out = false;
    for (int64_t slice = 0; slice < slices && !*out; slice++) {
        SW_AUTO(sw_arena) arena = {0};
        const uint64_t size = (2 * (uint64_t)(rows / slices)) + 2;
        hash_set set = {
            .slots = SW_NEW_ARRAY(&arena, uint64_t, size), .size = size, .room = size - 1};
        const char *sql = sw_arena_printf(
            &arena,
            "SELECT h FROM (SELECT hash(%s) AS h FROM (%s)) WHERE h %% %" PRId64 " = %" PRId64,
            sw_sql_names(&arena, key), select, slices, slice);
        SW_TRY(sw_engine_stream(engine, sql, add_hashes, &set, err));
        *out = set.repeats;
    }
    return SW_OK;
}
