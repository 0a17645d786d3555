#include "cli/shell.h"

#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "dialect/parser.h"

enum {
    HISTORY_ENTRIES = 1000
};

static const char *prompt(EditLine *editor)
{
    const sw_buf *pending = NULL;
    el_get(editor, EL_CLIENTDATA, (void *)&pending);
    return pending->size ? "    ...> " : "sapwood> ";
}

/* It makes el_gets return, and ends a statement's wait for a running job. */
static void on_interrupt(SW_UNUSED int number)
{
    sw_set_stopping(true);
}

static bool means_leave(const char *line)
{
    static const char *const words[] = {"exit", "quit", "\\q", ".exit", ".quit"};
    SW_AUTO(sw_arena) arena = {0};
    const char *word = sw_arena_copy(&arena, line, strcspn(line, ";\n"));
    for (size_t i = 0; i < SW_COUNT(words); i++)
        if (sw_text_equal_fold(word, words[i]))
            return true;
    return false;
}

static void remember(History *past, const char *path, const char *text)
{
    HistEvent event;
    if (sw_parse_holds_secret(text))
        return;
    history(past, &event, H_ENTER, text);
    if (path)
        history(past, &event, H_SAVE, path);
}

static EditLine *open_editor(History *past, sw_buf *pending)
{
    /* Prompts go to stderr, so that results can be redirected. */
    (void)setlocale(LC_CTYPE, "");
    EditLine *editor = el_init("sapwood", stdin, stderr, stderr);
    el_set(editor, EL_CLIENTDATA, pending);
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_SIGNAL, 1);
    el_set(editor, EL_HIST, history, past);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);
    el_set(editor, EL_BIND, "^W", "ed-delete-prev-word", NULL);
    el_set(editor, EL_BIND, "\\e[3~", "ed-delete-next-char", NULL);
    el_source(editor, NULL);
    return editor;
}

void sw_shell_run(void (*run)(const void *context, const char *text), const void *context)
{
    SW_AUTO(sw_arena) arena = {0};
    SW_AUTO(sw_buf) pending = {0};
    const char *user_home = getenv("HOME");
    const char *path = user_home ? sw_arena_printf(&arena, "%s/.sapwood_history", user_home) : NULL;
    HistEvent event;
    History *past = history_init();
    history(past, &event, H_SETSIZE, HISTORY_ENTRIES);
    history(past, &event, H_SETUNIQUE, 1);
    if (path)
        history(past, &event, H_LOAD, path);
    EditLine *editor = open_editor(past, &pending);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt}, NULL);
    (void)fputs("End a statement with a semicolon; try SHOW TABLES; Ctrl-D leaves.\n", stderr);

    for (;;) {
        int size = 0;
        const char *line = el_gets(editor, &size);
        if (!line) {
            const bool interrupted = size < 0 && errno == EINTR;
            (void)fputs("\n", stderr);
            sw_buf_resize(&pending, 0);
            if (interrupted)
                continue;
        }
        if (!line || (!pending.size && means_leave(line)))
            break;
        if (pending.size || line[strspn(line, " \t\n")])
            sw_buf_add(&pending, line);
        if (!sw_parse_is_complete(sw_buf_text(&pending)))
            continue;
        sw_buf_resize(&pending, pending.size - (pending.data[pending.size - 1] == '\n'));
        remember(past, path, sw_buf_text(&pending));
        sw_set_stopping(false);
        run(context, sw_buf_text(&pending));
        sw_buf_resize(&pending, 0);
    }
    el_end(editor);
    history_end(past);
}
