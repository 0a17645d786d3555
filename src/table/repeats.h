/* The quick proof that a load's keys are unique, which spares it the merge. */
#pragma once

#include "engine/engine.h"

/* `select` yields `rows` rows. Hashes are compared, so a yes may be wrong, but a no never is. */
SW_NODISCARD sw_status sw_keys_may_repeat(sw_engine *engine, const char *select, int64_t rows,
                                          const sw_strings *key, bool *out, sw_error *err);
