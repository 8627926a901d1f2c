#include "tools/reader/command_line.h"

#include <stdlib.h>
#include <string.h>

const char *command_line_text(struct builder *builder, const char *arguments, size_t size) {
    if (size == 0) {
        return NULL;
    }
    char *line = memory_zeroed(size + 1, strlen(" ''"));
    char *end = line;
    for (size_t offset = 0, length; offset < size; offset += length + 1) {
        const char *argument = arguments + offset;
        length = strnlen(argument, size - offset);
        const char *quote = "";
        if (length == 0 || memchr(argument, ' ', length) != NULL) {
            quote = memchr(argument, '\'', length) != NULL ? "\"" : "'";
        }
        end = stpcpy(stpcpy(end, offset > 0 ? " " : ""), quote);
        end = stpcpy(mempcpy(end, argument, length), quote);
    }
    const char *text = builder_text(builder, line, (size_t)(end - line));
    free(line);
    return text;
}
