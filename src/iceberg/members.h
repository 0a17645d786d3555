/* Numbers and ids in Iceberg's JSON, where 0 is a value. Each call accepts a NULL object. */
#pragma once

#include <jansson.h>
#include <limits.h>
#include <stdint.h>

#include "base/json.h"

static inline int64_t sw_member_number(const json_t *object, const char *name, int64_t otherwise)
{
    const json_t *member = json_object_get(object, name);
    return json_is_integer(member) ? json_integer_value(member) : otherwise;
}

/* -1 unless it is an int that is not negative. */
static inline int sw_member_id(const json_t *object, const char *name)
{
    const int64_t id = sw_member_number(object, name, -1);
    return id >= 0 && id <= INT_MAX ? (int)id : -1;
}

/* The object in `array` whose member `name` is `id`. NULL if absent. */
static inline json_t *sw_member_with_id(const json_t *array, const char *name, int id)
{
    for (size_t i = 0; i < json_array_size(array); i++)
        if (sw_member_id(json_array_get(array, i), name) == id)
            return json_array_get(array, i);
    return NULL;
}
