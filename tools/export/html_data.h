/* The parts of a page's data that a profile and a comparison share. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_DATA_H
#define XAGENT_TOOLS_EXPORT_HTML_DATA_H

#include "tools/analysis/source_file.h"
#include "tools/base/json.h"
#include "tools/export/html_cells.h"

/* Writes the heading, functions, sites, nodes and cells. */
void html_data_write(struct json *json, const struct flame_heading *heading,
                     const struct flame *flame, const struct html_cells *cells);

/* Writes an item of the array "lanes", and frees `detail`. */
void html_data_write_lane(struct json *json, const char *name, char *detail);

/* Writes the source files, with the text around their heaviest lines unless `sources` is NULL. */
void html_source_write(struct json *json, const struct profile *profile, const struct flame *flame,
                       const struct html_cells *cells, const struct source_options *sources);

#endif
