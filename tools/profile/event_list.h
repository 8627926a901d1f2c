/* Ordered lists of event names, each name once. The names must be interned in one profile, as they
 * are compared by pointer. Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_EVENT_LIST_H
#define XAGENT_TOOLS_PROFILE_EVENT_LIST_H

#include <stdbool.h>

#include "tools/base/string_list.h"

/* No real inputs have this many. Names past it are not listed, which keeps a search short. */
enum { EVENT_LIST_MOST = 256 };

bool event_list_has(const struct string_list *events, const char *name);
void event_list_add(struct string_list *events, const char *name);

/* "cpu, page-faults": all names but `except`, which may be NULL. The caller frees it. */
char *event_list_join(const struct string_list *events, const char *except);

#endif
