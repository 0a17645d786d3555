/* Statuses name the caller's next move; the error beside them is for the user. */
#pragma once

#include "base/macros.h"

typedef enum sw_status {
    SW_OK = 0,
    SW_FAILED,    /* Give up this attempt and report it. */
    SW_INVALID,   /* The user's input is wrong: nothing helps until it is edited. */
    SW_NOT_FOUND, /* The thing asked for does not exist. */
    SW_TRANSIENT, /* The same call may succeed after a pause. */
    SW_DENIED,    /* Credentials were rejected: never send them again. */
    SW_CONFLICT,  /* Someone else committed first and nothing was applied: reload. */
    SW_IN_DOUBT,  /* A commit may have been applied: keep every file and reconcile. */
    SW_RESTART,   /* What was read so far is void: discard it and plan again. */
    SW_CANCELLED, /* The process was asked to stop. */
} sw_status;

/* Lives on the caller's stack. Functions fill it only when they fail. */
typedef struct sw_error {
    sw_status status;
    char message[1536]; /* The cause: lower case, no final stop. */
    char hint[512];     /* What to do about it, or empty. */
} sw_error;

#define SW_TRY(call)                      \
    do {                                  \
        const sw_status status_ = (call); \
        if (status_ != SW_OK)             \
            return status_;               \
    } while (0)

/* Sets the error, clears its hint and yields `status`. Arguments may point into `err`. This is a
 * macro so that the compiler and the analyser can see which status it yields. */
#define sw_fail(err, status, ...) (sw_error_set((err), (status), __VA_ARGS__), (sw_status)(status))
SW_PRINTF(3, 4) void sw_error_set(sw_error *err, sw_status status, const char *format, ...);

/* Fails with SW_FAILED, or SW_NOT_FOUND for ENOENT, adding the text of errno. */
SW_PRINTF(2, 3) sw_status sw_fail_errno(sw_error *err, const char *format, ...);

/* Puts "<context>: " before the message. Returns the error's status. */
SW_PRINTF(2, 3) sw_status sw_error_wrap(sw_error *err, const char *format, ...);

/* Sets the hint. Returns the error's status. */
SW_PRINTF(2, 3) sw_status sw_error_hint(sw_error *err, const char *format, ...);

/* For broken invariants, never for bad input. Active in every build. */
#define SW_ASSERT(condition) ((condition) ? (void)0 : sw_panic(__FILE__, __LINE__, #condition))
_Noreturn void sw_panic(const char *file, int line, const char *what);
