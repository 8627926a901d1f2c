/* Writes the page in tools/web, with its data inside. The data is JSON, which tools/web/data.js
 * describes; it is deflated and written as base64, so no name can ever be read as markup.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_HTML_PAGE_H
#define XAGENT_TOOLS_EXPORT_HTML_PAGE_H

#include "tools/base/json.h"

/* `write_data` adds the members of the outermost object. Says why if it fails. */
bool html_page_write(FILE *out, void (*write_data)(struct json *json, const void *context),
                     const void *context);

#endif
