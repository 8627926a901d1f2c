/* What `xagent top` shows of a watch, as lines of clean text. A view starts as {0}.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_LIVE_VIEW_H
#define XAGENT_TOOLS_LIVE_VIEW_H

#include "tools/live/watch.h"

enum view_list { VIEW_FUNCTIONS, VIEW_CALLERS, VIEW_THREADS };

struct view_row {
    char *name;
    char *place; /* a module, a script's file or a process */
    uint64_t self;
    uint64_t total;
    uint64_t image; /* these two are a thread's */
    uint64_t serial;
};

struct view {
    enum view_list list;
    bool sorts_by_total;
    bool is_paused;
    struct view_row callee; /* whose callers are listed */
    struct view_row thread; /* the only one that counts; no name for all */

    ARRAY(struct view_row) rows;
    uint64_t total;
    uint64_t samples;
    size_t cursor; /* below the top, it stays with its row as that moves */
};

/* Makes the rows anew, after the window or a setting has changed. */
void view_update(struct view *view, const struct profile *window);

/* Shows another list, from its top. */
void view_show(struct view *view, enum view_list list);
/* Goes to the callers of the function at the cursor, or to the functions of that thread. */
void view_enter(struct view *view);
/* Goes back to the functions, and from there to all threads. */
void view_leave(struct view *view);

/* The caller frees these. */
char *view_title(const struct view *view, const struct watch *watch);
char *view_summary(const struct view *view, const struct watch *watch);
char *view_columns(const struct view *view, const struct profile *window, size_t width);
char *view_line(const struct view *view, const struct profile *window, size_t row, size_t width);

void view_free(struct view *view);

#endif
