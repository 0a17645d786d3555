/* Attributes and scoped cleanup. They need GCC or Clang. */
#pragma once

#define SW_NODISCARD __attribute__((warn_unused_result))
#define SW_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#define SW_UNUSED __attribute__((unused))

#define SW_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define SW_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SW_MAX(a, b) ((a) > (b) ? (a) : (b))

/* A value that `type_release(&value)` empties when its scope ends: `SW_AUTO(sw_buf) b = {0};` */
#define SW_AUTO(type) __attribute__((cleanup(type##_release))) type

/* A handle freed when its scope ends: `SW_OWNED(sw_engine) *e = NULL;` The type's header makes
 * this possible with SW_DEFINE_OWNED. */
#define SW_OWNED(type) __attribute__((cleanup(type##_cleanup))) type
#define SW_DEFINE_OWNED(type, free_function)         \
    static inline void type##_cleanup(type **handle) \
    {                                                \
        free_function(*handle);                      \
    }

/* Takes a handle out of its scope's care, leaving NULL. */
#define SW_MOVE(handle)                       \
    ({                                        \
        __typeof__(handle) moved_ = (handle); \
        (handle) = NULL;                      \
        moved_;                               \
    })
