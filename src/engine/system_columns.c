#include "engine/system_columns.h"

#include "base/text.h"

static const sw_field columns[] = {
    {.name = SW_FETCH_SEQ, .type.kind = SW_LONG, .doc = "Order of arrival"},
    {.name = SW_DML_STATUS, .type.kind = SW_STRING, .doc = "UPDATED or DELETED"},
    {.name = SW_DELTA_TOKEN, .type.kind = SW_STRING, .doc = "The token that the change follows"},
    {.name = SW_SOURCE_TIME, .type.kind = SW_TIMESTAMP, .doc = "When the row was fetched (UTC)"},
    {.name = SW_EVENT_TIME, .type.kind = SW_TIMESTAMP, .doc = "When the row was fetched (UTC)"},
    {.name = SW_EVENT_DATE, .type.kind = SW_DATE, .doc = "The date of _event_time"},
};

const sw_field *sw_system_column(const char *name)
{
    for (size_t i = 0; i < SW_COUNT(columns); i++)
        if (sw_text_equal_fold(columns[i].name, name))
            return &columns[i];
    return NULL;
}

bool sw_is_time_column(const char *name)
{
    const sw_field *column = sw_system_column(name);
    return column && (column->type.kind == SW_TIMESTAMP || column->type.kind == SW_DATE);
}
