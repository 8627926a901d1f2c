/* The live heap as the Firefox Profiler's memory track, beside a profile of any event.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_FIREFOX_HEAP_H
#define XAGENT_TOOLS_EXPORT_FIREFOX_HEAP_H

#include "tools/base/json.h"
#include "tools/export/export.h"

/* Writes "counters" if the recording has a heap, and says whether it did. The viewer shows them
 * under the first main thread, and not at all without one. */
bool firefox_write_heap(struct json *json, const struct export_input *input);

#endif
