/* The weights of a page, summed by slice of time, lane and stack, and made coarser until they fit
 * fixed limits. Cells own their tables until html_cells_free. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_CELLS_H
#define XAGENT_TOOLS_EXPORT_HTML_CELLS_H

#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"
#include "tools/export/html_cell_types.h"
#include "tools/profile/profile_set.h"

struct html_axis html_axis_choose(const struct profile_set *profiles);

/* If it has to merge rare callers, it replaces the flame's tree and adds a warning. */
void html_cells_build(struct html_cells *cells, struct flame *flame, struct flame_heading *heading,
                      struct html_weights weights);
void html_cells_free(struct html_cells *cells);

#endif
