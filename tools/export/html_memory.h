/* The curves of the live heap and of resident memory in a page. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_MEMORY_H
#define XAGENT_TOOLS_EXPORT_HTML_MEMORY_H

#include "tools/base/json.h"
#include "tools/export/html_cell_types.h"

/* Writes the member "memory", unless the heap has no curves. */
void html_memory_write(struct json *json, const struct profile_heap *heap, struct html_axis axis);

#endif
