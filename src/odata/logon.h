/* What the whole process knows about one user's password on one system.
 *
 * A few wrong passwords lock an SAP user. So a password that was rejected is never sent again, by
 * any job, and jobs take turns at their first request. Safe on any thread. */
#pragma once

#include "net/http.h"

typedef struct sw_logon sw_logon;

/* `user` tells systems, clients and users apart. The result lives as long as the process. */
sw_logon *sw_logon_get(const char *user, const char *password);

/* Shared, so that all jobs use one server session. A session keeps the language that it was opened
 * in, so each `language`, which may be NULL, has its own. */
sw_cookie_jar *sw_logon_cookies(sw_logon *logon, const char *language);

/* Before a request. Fails with the first rejection's error, if there was one. A job's `first`
 * request, and any while the password is unproven, waits for its turn; *has_turn says if it got it.
 */
SW_NODISCARD sw_status sw_logon_begin(sw_logon *logon, bool first, bool *has_turn, sw_error *err);

/* After it. `rejection` is NULL unless the server refused the password. */
void sw_logon_end(sw_logon *logon, bool has_turn, bool accepted, const sw_error *rejection);
