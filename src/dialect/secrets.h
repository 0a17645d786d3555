/* Finding secrets in text that may not parse. Where in doubt, too much is hidden. */
#pragma once

#include "base/buf.h"

/* A copy of the same size and with the same line ends, in which secrets are `*`. */
char *sw_mask_secrets(sw_arena *arena, const char *text);

/* The password of the first `scheme://user:password@` in `text`. Its data is NULL without one. */
sw_slice sw_find_url_password(const char *text);
