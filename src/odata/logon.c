#include "odata/logon.h"

#include "base/clock.h"
#include "base/text.h"

/* With a proven password, one job's slow request holds the others up no longer than this. */
enum {
    LONGEST_COURTESY_MS = 2 * SW_SECOND_MS,
    TURN_POLL_MS = 2
};

typedef struct session {
    struct session *next;
    const char *language;
    sw_cookie_jar cookies;
} session;

struct sw_logon {
    sw_logon *next;
    const char *user;
    const char *password;
    session *sessions;
    bool turn_taken;
    bool proven;
    sw_error rejection; /* Its status is SW_OK until there is one. */
};

static struct {
    pthread_mutex_t lock; /* Guards the list, and each logon's last four members. */
    sw_arena arena;       /* Never released. */
    sw_logon *first;
} known = {.lock = PTHREAD_MUTEX_INITIALIZER};

sw_logon *sw_logon_get(const char *user, const char *password)
{
    pthread_mutex_lock(&known.lock);
    sw_logon *logon = known.first;
    while (logon && !(sw_text_equal(logon->user, user) && sw_text_equal(logon->password, password)))
        logon = logon->next;
    if (!logon) {
        logon = SW_NEW(&known.arena, sw_logon);
        *logon = (sw_logon){.next = known.first,
                            .user = sw_arena_text(&known.arena, user),
                            .password = sw_arena_text(&known.arena, password)};
        known.first = logon;
    }
    pthread_mutex_unlock(&known.lock);
    return logon;
}

sw_cookie_jar *sw_logon_cookies(sw_logon *logon, const char *language)
{
    pthread_mutex_lock(&known.lock);
    session *found = logon->sessions;
    while (found && !sw_text_equal_fold(found->language, language))
        found = found->next;
    if (!found) {
        found = SW_NEW(&known.arena, session);
        *found =
            (session){logon->sessions, sw_arena_text(&known.arena, language), SW_COOKIE_JAR_INIT};
        logon->sessions = found;
    }
    pthread_mutex_unlock(&known.lock);
    return &found->cookies;
}

sw_status sw_logon_begin(sw_logon *logon, bool first, bool *has_turn, sw_error *err)
{
    const int64_t courtesy_end = sw_steady_ms() + LONGEST_COURTESY_MS;
    for (;;) {
        pthread_mutex_lock(&known.lock);
        const sw_status status = logon->rejection.status;
        if (status != SW_OK)
            *err = logon->rejection;
        const bool needs_turn = !logon->proven || (first && sw_steady_ms() < courtesy_end);
        *has_turn = status == SW_OK && needs_turn && !logon->turn_taken;
        logon->turn_taken |= *has_turn;
        pthread_mutex_unlock(&known.lock);
        if (status != SW_OK || *has_turn || !needs_turn)
            return status;
        SW_TRY(sw_sleep(TURN_POLL_MS, err));
    }
}

void sw_logon_end(sw_logon *logon, bool has_turn, bool accepted, const sw_error *rejection)
{
    pthread_mutex_lock(&known.lock);
    logon->proven |= accepted;
    if (rejection)
        logon->rejection = *rejection;
    if (has_turn)
        logon->turn_taken = false;
    pthread_mutex_unlock(&known.lock);
}
