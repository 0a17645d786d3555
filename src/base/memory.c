#include "base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are seen. */
#ifdef __SANITIZE_ADDRESS__
enum {
    BLOCK_SIZE = 0
};
#else
enum {
    BLOCK_SIZE = 16 * 1024
};
#endif

struct sw_arena_block {
    struct sw_arena_block *next;
    size_t used;
    size_t size;
    alignas(max_align_t) char data[];
};

struct sw_arena_cleanup {
    struct sw_arena_cleanup *next;
    void (*function)(void *);
    void *argument;
};

static void *or_abort(void *memory)
{
    if (!memory)
        sw_panic(__FILE__, __LINE__, "out of memory");
    return memory;
}

void *sw_alloc(size_t size)
{
    return or_abort(calloc(1, SW_MAX(size, 1)));
}

void *sw_realloc(void *memory, size_t size)
{
    return or_abort(realloc(memory, SW_MAX(size, 1)));
}

void sw_arena_release(sw_arena *arena)
{
    /* The arena may live inside its own memory, so it is emptied first. */
    sw_arena owned = *arena;
    *arena = (sw_arena){0};
    for (const struct sw_arena_cleanup *cleanup = owned.cleanups; cleanup; cleanup = cleanup->next)
        cleanup->function(cleanup->argument);
    while (owned.blocks) {
        struct sw_arena_block *next = owned.blocks->next;
        free(owned.blocks);
        owned.blocks = next;
    }
}

void *sw_arena_alloc(sw_arena *arena, size_t size)
{
    struct sw_arena_block *block = arena->blocks;
    const size_t alignment = alignof(max_align_t);
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!block || start + size > block->size) {
        const size_t block_size = SW_MAX(size, (size_t)BLOCK_SIZE);
        block = sw_alloc(sizeof *block + block_size);
        block->size = block_size;
        block->next = arena->blocks;
        arena->blocks = block;
        start = 0;
    }
    block->used = start + size;
    return block->data + start;
}

char *sw_arena_copy(sw_arena *arena, const void *data, size_t size)
{
    char *copy = sw_arena_alloc(arena, size + 1);
    if (size)
        memcpy(copy, data, size);
    return copy;
}

char *sw_arena_text(sw_arena *arena, const char *text)
{
    return text ? sw_arena_copy(arena, text, strlen(text)) : NULL;
}

char *sw_arena_vprintf(sw_arena *arena, const char *format, va_list arguments)
{
    char *text = NULL;
    const int length = vasprintf(&text, format, arguments);
    char *copy = sw_arena_copy(arena, or_abort(length < 0 ? NULL : text), (size_t)length);
    free(text);
    return copy;
}

char *sw_arena_printf(sw_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sw_arena_vprintf(arena, format, arguments);
    va_end(arguments);
    return text;
}

void sw_arena_defer(sw_arena *arena, void (*cleanup)(void *), void *argument)
{
    struct sw_arena_cleanup *entry = SW_NEW(arena, struct sw_arena_cleanup);
    *entry = (struct sw_arena_cleanup){arena->cleanups, cleanup, argument};
    arena->cleanups = entry;
}

static void release_child(void *child)
{
    sw_arena_release(child);
}

sw_arena *sw_arena_child(sw_arena *parent)
{
    sw_arena *child = SW_NEW(parent, sw_arena);
    sw_arena_defer(parent, release_child, child);
    return child;
}

static void drop_json(void *json)
{
    json_decref(json);
}

json_t *sw_arena_json(sw_arena *arena, json_t *json)
{
    sw_arena_defer(arena, drop_json, json);
    return json;
}

char *sw_arena_json_text(sw_arena *arena, const json_t *json)
{
    char *text = or_abort(json_dumps(json, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY));
    sw_arena_defer(arena, free, text);
    return text;
}

void *sw_list_grow(sw_arena *arena, void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = SW_MAX(count * 2, 8);
    void *grown = sw_arena_alloc(arena, *capacity * item_size);
    if (count)
        memcpy(grown, items, count * item_size);
    return grown;
}
