/* What a Gateway says when it fails. */
#pragma once

#include "base/buf.h"

/* Finds a Gateway error, in JSON or XML, anywhere in `body`, which may start in the middle of a
 * page. Returns one line with SAP's message, its code, the details that add to it and the
 * transaction id; or NULL where there is no such error. */
const char *sw_fault_describe(sw_arena *arena, sw_slice body);

/* The title of an HTML page, on one line; NULL where it has none. */
const char *sw_fault_title(sw_arena *arena, sw_slice page);
