#pragma once

#include "base/sqlite.h"
#include "home/home.h"

struct sw_home {
    sw_arena arena;
    const char *path;
    const char *id;
    bool read_only;
    sqlite3 *db; /* NULL for a read-only home that has nothing stored. */
};
