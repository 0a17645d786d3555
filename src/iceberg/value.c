#include "iceberg/value.h"

#include <ctype.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "iceberg/number.h"

enum {
    DAY_SECONDS = 24 * 60 * 60,
    SECOND_US = 1000 * 1000,
    UUID_SIZE = 16,
};

/* Each `take` function advances `*at` past what it recognises. */

static bool take(const char **at, const char *text)
{
    const bool found = sw_text_starts_with(*at, text);
    *at += found ? strlen(text) : 0;
    return found;
}

/* Up to `most` digits, at least one. */
static bool take_number(const char **at, int most, int *out)
{
    const char *start = *at;
    for (*out = 0; isdigit((unsigned char)**at) && *at - start < most; ++*at)
        *out = *out * 10 + (**at - '0');
    return *at > start;
}

/* A number with `scale` decimal places, unscaled, and at most `limit` in magnitude. */
static bool take_unscaled(const char **at, int scale, sw_int128 limit, sw_int128 *out)
{
    const bool negative = take(at, "-");
    sw_int128 value = 0;
    int places = -1;
    bool any = false;
    for (;; ++*at) {
        if (places < 0 && take(at, "."))
            places = 0;
        if (!isdigit((unsigned char)**at))
            break;
        const int digit = **at - '0';
        if (places == scale || value > (limit - digit) / 10)
            return false;
        value = value * 10 + digit;
        places += places >= 0;
        any = true;
    }
    for (places = SW_MAX(places, 0); places < scale; places++) {
        if (value > limit / 10)
            return false;
        value *= 10;
    }
    *out = negative ? -value : value;
    return any;
}

static bool take_days(const char **at, sw_int128 *out)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(at, 7, &year) || !take(at, "-") || !take_number(at, 2, &month) ||
        !take(at, "-") || !take_number(at, 2, &day))
        return false;
    if (take(at, " (BC)"))
        year = 1 - year;
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    *out = timegm(&date) / DAY_SECONDS;
    return date.tm_mon == month - 1 && date.tm_mday == day;
}

static bool take_time(const char **at, sw_int128 *out)
{
    int hours = 0;
    int minutes = 0;
    sw_int128 micros = 0;
    if (!take_number(at, 2, &hours) || !take(at, ":") || !take_number(at, 2, &minutes) ||
        !take(at, ":") || !take_unscaled(at, 6, 60 * SECOND_US - 1, &micros))
        return false;
    *out = (sw_int128)(hours * 60 + minutes) * 60 * SECOND_US + micros;
    return hours < 24 && minutes < 60 && micros >= 0;
}

static bool take_timestamp(const char **at, sw_int128 *out)
{
    sw_int128 days = 0;
    sw_int128 micros = 0;
    if (!take_days(at, &days) || !take(at, " ") || !take_time(at, &micros))
        return false;
    *out = days * DAY_SECONDS * SECOND_US + micros;
    return true;
}

/* For the kinds that are held as an integer. */
static bool take_integer(const char **at, sw_kind kind, sw_int128 *out)
{
    switch (kind) {
    case SW_BOOLEAN:
        *out = take(at, "true") || take(at, "1");
        return *out || take(at, "false") || take(at, "0");
    case SW_DATE:
        return take_days(at, out);
    case SW_TIME:
        return take_time(at, out);
    case SW_TIMESTAMP:
        return take_timestamp(at, out);
    case SW_TIMESTAMPTZ:
        return take_timestamp(at, out) && take(at, "+00");
    default:
        return take_unscaled(at, 0, UINT64_MAX, out);
    }
}

/* The encoders give NULL data for text that they do not accept. */

static sw_slice encode_integer(sw_number_bytes *room, sw_kind kind, const char *text, size_t size)
{
    sw_int128 value = 0;
    if (!take_integer(&text, kind, &value) || *text)
        return (sw_slice){0};
    const sw_slice bytes = sw_integer_bytes(room, (int64_t)value, size);
    return sw_integer_value(bytes) == value ? bytes : (sw_slice){0};
}

static sw_slice encode_decimal(sw_number_bytes *room, const sw_type *type, const char *text)
{
    sw_int128 value = 0;
    if (!take_unscaled(&text, type->scale, sw_unscaled_max(type->precision), &value) || *text)
        return (sw_slice){0};
    return sw_unscaled_bytes(room, value, 1);
}

static sw_slice encode_real(sw_number_bytes *room, const char *text, size_t size)
{
    /* A program that embeds us may have chosen a locale with a decimal comma. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end = NULL;
    const double value =
        size == sizeof(float) ? strtof_l(text, &end, plain) : strtod_l(text, &end, plain);
    freelocale(plain);
    /* DuckDB 1.5.1 prints the doubles 2^81 and 2^91 as twice what they are. */
    const bool ambiguous =
        size == sizeof(double) && (fabs(value) == 0x1p82 || fabs(value) == 0x1p92);
    if (end == text || *end || ambiguous)
        return (sw_slice){0};
    return sw_real_bytes(room, isnan(value) ? NAN : value, size);
}

static sw_slice encode_hex(sw_buf *room, const char *text, bool with_hyphens)
{
    while (*text) {
        const size_t size = strcspn(text, with_hyphens ? "-" : "");
        if (!sw_buf_add_unhexed(room, (sw_slice){text, size}))
            return (sw_slice){0};
        text += size + (text[size] == '-');
    }
    return sw_buf_slice(room);
}

sw_status sw_value_encode(sw_arena *arena, const sw_type *type, const char *text, sw_slice *out,
                          sw_error *err)
{
    sw_number_bytes number = {0};
    SW_AUTO(sw_buf) decoded = {0};
    sw_slice bytes = {0};
    switch (type->kind) {
    case SW_BOOLEAN:
        bytes = encode_integer(&number, type->kind, text, 1);
        break;
    case SW_INT:
    case SW_DATE:
        bytes = encode_integer(&number, type->kind, text, sizeof(int32_t));
        break;
    case SW_LONG:
    case SW_TIME:
    case SW_TIMESTAMP:
    case SW_TIMESTAMPTZ:
        bytes = encode_integer(&number, type->kind, text, sizeof(int64_t));
        break;
    case SW_FLOAT:
        bytes = encode_real(&number, text, sizeof(float));
        break;
    case SW_DOUBLE:
        bytes = encode_real(&number, text, sizeof(double));
        break;
    case SW_DECIMAL:
        bytes = encode_decimal(&number, type, text);
        break;
    case SW_STRING:
        bytes = sw_slice_of(text);
        break;
    case SW_UUID:
    case SW_BINARY:
        bytes = encode_hex(&decoded, text, type->kind == SW_UUID);
        break;
    default:
        break;
    }
    if (!bytes.data || (type->kind == SW_UUID && bytes.size != UUID_SIZE))
        return sw_fail(err, SW_INVALID, "Iceberg cannot hold '%.100s' as a value of type %s", text,
                       sw_type_sql(arena, type));
    *out = (sw_slice){sw_arena_copy(arena, bytes.data, bytes.size), bytes.size};
    return SW_OK;
}

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* -0 precedes +0, and NaN comes last. */
static int compare_reals(double a, double b)
{
    if (isnan(a) || isnan(b))
        return ORDER(isnan(a) != 0, isnan(b) != 0);
    return a == b ? ORDER(!signbit(a), !signbit(b)) : ORDER(a, b);
}

int sw_value_compare(const sw_type *type, sw_slice a, sw_slice b)
{
    switch (type->kind) {
    case SW_FLOAT:
    case SW_DOUBLE:
        return compare_reals(sw_real_value(a), sw_real_value(b));
    case SW_DECIMAL:
        return ORDER(sw_unscaled_value(a), sw_unscaled_value(b));
    case SW_STRING:
    case SW_UUID:
    case SW_BINARY: {
        const int order = a.size && b.size ? memcmp(a.data, b.data, SW_MIN(a.size, b.size)) : 0;
        return order ? order : ORDER(a.size, b.size);
    }
    default:
        return ORDER(sw_integer_value(a), sw_integer_value(b));
    }
}
