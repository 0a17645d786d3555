#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Formats through a copy, because arguments may point into `out`. */
SW_PRINTF(4, 0)
static void format_with_cause(char *out, size_t size, const char *cause, const char *format,
                              va_list arguments)
{
    char text[sizeof((sw_error){0}.message)];
    const int length = vsnprintf(text, size, format, arguments);
    if (*cause && length >= 0 && (size_t)length < size)
        (void)snprintf(text + length, size - (size_t)length, ": %s", cause);
    memcpy(out, text, strlen(text) + 1);
}

void sw_error_set(sw_error *err, sw_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_with_cause(err->message, sizeof err->message, "", format, arguments);
    va_end(arguments);
    err->hint[0] = '\0';
    err->status = status;
}

sw_status sw_fail_errno(sw_error *err, const char *format, ...)
{
    const int code = errno;
    va_list arguments;
    va_start(arguments, format);
    format_with_cause(err->message, sizeof err->message, strerror(code), format, arguments);
    va_end(arguments);
    err->hint[0] = '\0';
    return err->status = code == ENOENT ? SW_NOT_FOUND : SW_FAILED;
}

sw_status sw_error_wrap(sw_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_with_cause(err->message, sizeof err->message, err->message, format, arguments);
    va_end(arguments);
    return err->status;
}

sw_status sw_error_hint(sw_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    format_with_cause(err->hint, sizeof err->hint, "", format, arguments);
    va_end(arguments);
    return err->status;
}

void sw_panic(const char *file, int line, const char *what)
{
    (void)fprintf(stderr, "sapwood: internal error at %s:%d: %s\n", file, line, what);
    abort();
}
