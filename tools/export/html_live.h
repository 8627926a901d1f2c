/* The cells of the live heap. They hold every block that outlives a slice of time, by when it was
 * allocated and freed, so the page can tell what is live at the end of any range.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_LIVE_H
#define XAGENT_TOOLS_EXPORT_HTML_LIVE_H

#include "tools/export/html_cell_types.h"

/* Sets the weight of each entry to that of its sample's blocks which the narrowest slices keep. */
void html_live_weigh(struct html_entry *entries, struct html_weights weights);

/* Fills empty cells. It stops early once they pass their limit, unless there is only one slice. */
void html_live_fill(struct html_cells *cells, struct html_weights weights,
                    const struct html_entry *rows, const uint32_t *row_of_entry);

#endif
