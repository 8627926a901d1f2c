#include "tools/profile/event_list.h"

#include <stdlib.h>

#include "tools/base/memory.h"

bool event_list_has(const struct string_list *events, const char *name) {
    for (size_t index = 0; index < events->count; index++) {
        if (events->items[index] == name) {
            return true;
        }
    }
    return false;
}

void event_list_add(struct string_list *events, const char *name) {
    if (events->count < EVENT_LIST_MOST && !event_list_has(events, name)) {
        *ARRAY_APPEND(*events) = name;
    }
}

char *event_list_join(const struct string_list *events, const char *except) {
    char *text = memory_copy_string("");
    for (size_t index = 0; index < events->count; index++) {
        if (events->items[index] != except) {
            char *longer =
                memory_format("%s%s%s", text, *text != '\0' ? ", " : "", events->items[index]);
            free(text);
            text = longer;
        }
    }
    return text;
}
