/* The schema in an Avro file's header, reduced to what decoding needs. */
#pragma once

#include "iceberg/avro.h"

enum {
    SW_AVRO_MAX_DEPTH = 32
};

typedef struct sw_avro_member {
    int field_id; /* -1 without one. */
    const struct sw_avro_type *type;
} sw_avro_member;

typedef struct sw_avro_type {
    sw_avro_kind kind;
    int64_t size;                    /* Of fixed. */
    SW_LIST(sw_avro_member) members; /* Fields, branches, or the one type of items or values. */
} sw_avro_type;

/* A record may refer to itself, so the result can have cycles. */
SW_NODISCARD sw_status sw_avro_schema_parse(sw_arena *arena, const char *text,
                                            const sw_avro_type **out, sw_error *err);
