/* The parts of a page's data that a profile and a comparison share. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_DATA_H
#define XAGENT_TOOLS_EXPORT_HTML_DATA_H

#include "tools/base/json.h"
#include "tools/export/html_cells.h"

/* Writes the functions and sites, which all profiles of a page refer to. */
void html_data_write_names(struct json *json, const struct flame *flame);

void html_data_write_unit(struct json *json, const struct unit_type *unit);

/* Writes an item of the array "profiles". */
void html_data_write_profile(struct json *json, const struct flame_heading *heading,
                             const struct flame_tree *tree, const struct html_cells *cells);

/* Writes an item of the array "lanes", and frees `detail`. */
void html_data_write_lane(struct json *json, const char *name, char *detail);

#endif
