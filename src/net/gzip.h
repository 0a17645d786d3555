/* Inflates a gzip stream piece by piece, in constant memory. */
#pragma once

#include "net/http.h"

typedef struct sw_gzip sw_gzip;

sw_gzip *sw_gzip_new(void);
/* Accepts NULL. */
void sw_gzip_free(sw_gzip *gzip);

/* Passes what `bytes` inflate to on to `read`. SW_TRANSIENT for a damaged stream. */
SW_NODISCARD sw_status sw_gzip_feed(sw_gzip *gzip, sw_slice bytes, sw_body_reader read,
                                    void *context, sw_error *err);

/* Whether the stream has ended, with the right checksum. */
bool sw_gzip_is_complete(const sw_gzip *gzip);
