/* SQL constants as OData V2 literals. */
#pragma once

#include "engine/engine.h"
#include "odata/model.h"

/* The literal for comparing `property` with the parse tree `constant`. NULL unless that is a
 * constant which the property's type holds exactly. */
const char *sw_literal(sw_engine *engine, const sw_property *property, const json_t *constant,
                       sw_arena *arena);
