/* Shows functions with a share for each source line and instruction. The caller fills in a view's
 * profile and settings, and the view then owns the profile. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANNOTATE_ANNOTATE_H
#define XAGENT_TOOLS_ANNOTATE_ANNOTATE_H

#include "tools/annotate/view.h"

/* Finds the functions of that name and sums up their samples, or says why it cannot. */
bool annotate_prepare(struct annotate_view *view, const char *name);

/* Writes the prepared functions to stdout. */
void annotate_write(struct annotate_view *view);

void annotate_free(struct annotate_view *view);

#endif
