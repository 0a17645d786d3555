/* Borrowed and growing runs of bytes. */
#pragma once

#include <stddef.h>

#include "base/memory.h"

typedef struct sw_slice {
    const char *data;
    size_t size;
} sw_slice;

sw_slice sw_slice_of(const char *text);
bool sw_slice_equal(sw_slice a, sw_slice b);
bool sw_slice_is(sw_slice slice, const char *text);

/* -1 for any other character. */
static inline int sw_hex_digit(char c)
{
    const unsigned letter = (unsigned char)(((unsigned char)c | 0x20U) - 'a');
    if (c >= '0' && c <= '9')
        return c - '0';
    return letter < 6 ? (int)letter + 10 : -1;
}

/* Starts as {0}. Once anything is appended, a NUL byte follows the contents. */
typedef struct sw_buf {
    char *data;
    size_t size;
    size_t capacity;
} sw_buf;

void sw_buf_release(sw_buf *buf);

/* Makes room for `extra` more bytes and the NUL, and returns where they go. */
char *sw_buf_reserve(sw_buf *buf, size_t extra);
/* Sets the size, within what has been reserved. */
void sw_buf_resize(sw_buf *buf, size_t size);

void sw_buf_append(sw_buf *buf, const void *data, size_t size);
void sw_buf_add(sw_buf *buf, const char *text);
void sw_buf_add_byte(sw_buf *buf, char byte);
SW_PRINTF(2, 3) void sw_buf_printf(sw_buf *buf, const char *format, ...);
/* Appends `separator` unless the buffer is empty. */
void sw_buf_separate(sw_buf *buf, const char *separator);
/* Appends `text` between two `quote` characters, doubling those inside, as SQL and CSV do. */
void sw_buf_add_quoted(sw_buf *buf, const char *text, char quote);
void sw_buf_add_hex(sw_buf *buf, sw_slice bytes);
/* The reverse. False, with a part appended, unless `hex` is pairs of digits. */
bool sw_buf_add_unhexed(sw_buf *buf, sw_slice hex);

/* Never NULL. Valid until the next change. */
const char *sw_buf_text(const sw_buf *buf);
sw_slice sw_buf_slice(const sw_buf *buf);
/* Moves the contents into the arena, leaving the buffer empty. */
char *sw_buf_finish(sw_buf *buf, sw_arena *arena);
