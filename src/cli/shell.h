/* The interactive shell: line editing, and a history in ~/.sapwood_history. */
#pragma once

/* Calls `run` with each input that ends with a semicolon, until the user leaves. */
void sw_shell_run(void (*run)(const void *context, const char *text), const void *context);
