/* Allocation, arenas and lists.
 *
 * Running out of memory aborts: every commit is safe against a crash, so no caller checks. */
#pragma once

#include <jansson.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* Zeroed. Release with free(). */
__attribute__((malloc, returns_nonnull)) void *sw_alloc(size_t size);
__attribute__((returns_nonnull)) void *sw_realloc(void *memory, size_t size);

/* Owns everything allocated from it, until it is released. Starts as {0}. One thread at a time. */
typedef struct sw_arena {
    struct sw_arena_block *blocks;
    struct sw_arena_cleanup *cleanups;
} sw_arena;

/* Runs the deferred calls, newest first, and frees the memory. The arena can be used again. */
void sw_arena_release(sw_arena *arena);

/* Zeroed, and aligned for any type. */
__attribute__((returns_nonnull)) void *sw_arena_alloc(sw_arena *arena, size_t size);
#define SW_NEW(arena, type) ((type *)sw_arena_alloc((arena), sizeof(type)))
#define SW_NEW_ARRAY(arena, type, count) ((type *)sw_arena_alloc((arena), sizeof(type) * (count)))

/* The copy is followed by a NUL byte. */
__attribute__((returns_nonnull)) char *sw_arena_copy(sw_arena *arena, const void *data,
                                                     size_t size);
/* NULL gives NULL. */
char *sw_arena_text(sw_arena *arena, const char *text);
SW_PRINTF(2, 3) char *sw_arena_printf(sw_arena *arena, const char *format, ...);
SW_PRINTF(2, 0) char *sw_arena_vprintf(sw_arena *arena, const char *format, va_list arguments);

/* An arena that is released with `parent`, if not before. Another thread may use it. */
sw_arena *sw_arena_child(sw_arena *parent);

void sw_arena_defer(sw_arena *arena, void (*cleanup)(void *), void *argument);

/* Hands one reference to the arena, and returns `json`. Accepts NULL. */
json_t *sw_arena_json(sw_arena *arena, json_t *json);
/* Compact text with sorted keys, so that equal values give equal text. */
char *sw_arena_json_text(sw_arena *arena, const json_t *json);

/* A list that grows in an arena. Starts as {0}. Growing moves the items. */
#define SW_LIST(type)    \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Appends a value: `SW_PUSH(arena, &points, (point){1, 2});` */
#define SW_PUSH(arena, list, ...)                                                                  \
    do {                                                                                           \
        __typeof__(*(list)->items) item_ = __VA_ARGS__;                                            \
        (list)->items =                                                                            \
            (__typeof__((list)->items))sw_list_grow((arena), (void *)(list)->items, (list)->count, \
                                                    &(list)->capacity, sizeof *(list)->items);     \
        (list)->items[(list)->count++] = item_;                                                    \
    } while (0)

/* Visits a pointer to each item: `SW_EACH (p, &points) sum += p->x;` */
#define SW_EACH(item, list)                                \
    for (__typeof__(*(list)->items) *item = (list)->items; \
         item && item < (list)->items + (list)->count; item++)

/* For SW_PUSH: returns storage with room for one more item. */
__attribute__((returns_nonnull)) void *sw_list_grow(sw_arena *arena, void *items, size_t count,
                                                    size_t *capacity, size_t item_size);

typedef SW_LIST(const char *) sw_strings;
