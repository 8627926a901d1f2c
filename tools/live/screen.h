/* Shows a view: on the terminal with ncurses, or once as plain text. Not signal-safe. */
#ifndef XAGENT_TOOLS_LIVE_SCREEN_H
#define XAGENT_TOOLS_LIVE_SCREEN_H

#include <signal.h>

#include "tools/live/view.h"

/* What must be blocked from before screen_run until the caller is ready to be ended. */
sigset_t screen_signals(void);

/* Sends one of those to `child`, if it asks to end and the child does not have it already. */
void screen_pass_signal(pid_t child, int number, int code);

/* Whether stdin and stdout are a terminal that can place its cursor. */
bool screen_is_possible(void);

/* Refreshes and takes keys until `q`, a signal that asks to end, or the end of `child`, which may
 * be 0 and is not reaped. Passes that signal on and returns it, SIGCHLD for the child, or 0. The
 * terminal is restored however the process ends, short of SIGKILL. */
int screen_run(struct view *view, struct watch *watch, uint64_t interval_ns, pid_t child);

void screen_print(const struct view *view, const struct watch *watch, size_t most_rows);

#endif
