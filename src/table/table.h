/* An Iceberg table, and the means to read and write its rows. */
#pragma once

#include "engine/engine.h"
#include "iceberg/files.h"

typedef struct sw_table {
    sw_engine *engine;
    sw_store *store;
    sw_metadata *metadata;
} sw_table;

#define SW_COMPRESSION_PROPERTY "write.parquet.compression-codec"
