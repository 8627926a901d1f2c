/* Puts the heaviest source lines into a page, each with a few lines around it. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_SOURCE_H
#define XAGENT_TOOLS_EXPORT_HTML_SOURCE_H

#include "tools/analysis/source_file.h"
#include "tools/base/json.h"
#include "tools/export/html_cells.h"

/* Adds each site's share of one profile to `site_shares`. */
void html_source_weigh(double *site_shares, const struct flame_tree *tree,
                       const struct html_cells *cells);

/* Writes the source files, with the text around their heaviest lines unless `sources` is NULL. */
void html_source_write(struct json *json, const struct profile *profile, const struct flame *flame,
                       const double *site_shares, const struct source_options *sources);

#endif
