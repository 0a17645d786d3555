/* The spellings that Gateway gives nearly every value, read eight bytes at a time.
 *
 * These functions read up to SW_USUAL_SLACK bytes past their text. Where one returns false, the
 * functions of value.h decide; where it returns true, they would have agreed. */
#pragma once

#include <endian.h>
#include <string.h>

#include "odata/value.h"

enum {
    SW_INLINE_BYTES = 12, /* The longest string that lives inside its duckdb_string_t. */
    SW_USUAL_SLACK = SW_INLINE_BYTES,
};

/* One to eight digits. */
static inline bool sw_usual_digits(const char *at, size_t count, uint64_t *out)
{
    const uint64_t ones = 0x0101010101010101U;
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    /* The shift drops what follows the digits, and puts zeros before them. */
    word = (le64toh(word) ^ (ones * '0')) << (64 - 8 * count);
    const bool digits = !((word | (word + ones * (0x80 - 10))) & (ones * 0x80));
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FFU;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFFU;
    *out = (word * 10000 + (word >> 32)) & 0xFFFFFFFFU;
    return digits;
}

/* Up to eight digits before the point, and after it as many as the scale, which is at most 8. */
static inline bool sw_usual_decimal(sw_slice text, int precision, int scale, int64_t *out)
{
    const bool negative = *text.data == '-';
    const char *first = text.data + negative;
    const size_t places = (size_t)scale;
    const size_t digits = text.size - negative - places - (places > 0);
    uint64_t whole = 0;
    uint64_t fraction = 0;
    if (digits - 1 >= 8 || places > 8 || !sw_usual_digits(first, digits, &whole) ||
        (places &&
         (first[digits] != '.' || !sw_usual_digits(first + digits + 1, places, &fraction))))
        return false;
    const int64_t value = (int64_t)(whole * sw_powers_of_ten[places] + fraction);
    *out = negative ? -value : value;
    return digits + places <= (size_t)precision;
}

/* /Date(ms)/ or /Date(ms+0000)/ with 9 to 15 digits, its slashes escaped or not, as microseconds.
 */
static inline bool sw_usual_instant(sw_slice raw, int64_t *out)
{
    const size_t escape = *raw.data == '\\';
    const size_t before = escape + strlen("/Date(");
    const char *end = raw.data + raw.size;
    if (raw.size < 17 || memcmp(raw.data + escape, "/Date(", strlen("/Date(")) != 0 ||
        (escape ? memcmp(end - 3, ")\\/", 3) : memcmp(end - 2, ")/", 2)) != 0)
        return false;
    end -= 2 + escape;
    end -= memcmp(end - 5, "+0000", 5) == 0 ? 5 : 0;
    const size_t leading = (size_t)(end - raw.data) - before - 8;
    uint64_t high = 0;
    uint64_t low = 0;
    if (leading - 1 >= 7 || !sw_usual_digits(raw.data + before, leading, &high) ||
        !sw_usual_digits(end - 8, 8, &low))
        return false;
    *out = (int64_t)(high * 100000000 + low) * 1000;
    return *out <= SW_LATEST_MICROS;
}

/* Text of at most SW_INLINE_BYTES, padded with zeros without a branch on its length. */
static inline void sw_usual_string(sw_slice text, duckdb_string_t *out)
{
    static const uint8_t masks[2 * SW_INLINE_BYTES] = {255, 255, 255, 255, 255, 255,
                                                       255, 255, 255, 255, 255, 255};
    const uint8_t *mask = masks + SW_INLINE_BYTES - text.size;
    uint32_t head[2];
    uint64_t tail[2];
    memcpy(&head[0], text.data, 4);
    memcpy(&head[1], mask, 4);
    memcpy(&tail[0], text.data + 4, 8);
    memcpy(&tail[1], mask + 4, 8);
    head[0] &= head[1];
    tail[0] &= tail[1];
    out->value.inlined.length = (uint32_t)text.size;
    memcpy(out->value.inlined.inlined, &head[0], 4);
    memcpy(out->value.inlined.inlined + 4, &tail[0], 8);
}
