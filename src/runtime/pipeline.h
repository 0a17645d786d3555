/* Checking and applying a script. Findings go to `found`; the status then only says whose fault
 * they are: SW_INVALID for the script's, and another for what kept it from being checked. */
#pragma once

#include "runtime/definitions.h"
#include "runtime/runtime.h"

SW_NODISCARD sw_status sw_pipeline_check(const sw_runtime *runtime, const sw_statements *script,
                                         bool offline, sw_diagnostics *found);

typedef struct sw_apply_options {
    bool strict;        /* Dropping what does not exist is an error. */
    const char *resync; /* A job whose position need not hold for its new definition; or NULL. */
} sw_apply_options;

/* Changes nothing unless the whole script is valid. *named, in the arena of `found`, lists what it
 * creates or alters. */
SW_NODISCARD sw_status sw_pipeline_apply(const sw_runtime *runtime, const sw_statements *script,
                                         sw_apply_options options, sw_definitions *named,
                                         sw_diagnostics *found);
