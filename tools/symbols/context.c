#include "tools/symbols/context.h"

#include <inttypes.h>
#include <stdlib.h>

void context_warn(struct symbol_context *context, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = memory_vformat(format, arguments);
    va_end(arguments);

    size_t known = context->warnings.entries.count;
    intern_string(&context->warnings, message);
    if (context->warnings.entries.count > known && context->options.warn != NULL)
        context->options.warn(context->options.context, message);
    free(message);
}

const char *context_keep(struct symbol_context *context, char *text) {
    const char *kept = intern_string(&context->strings, text);
    free(text);
    return kept;
}

struct symbol_frame context_unnamed_frame(struct symbol_context *context, const char *module,
                                          uint64_t offset) {
    const char *name = context_keep(context, memory_format("%s+0x%" PRIx64, module, offset));
    return (struct symbol_frame){.name = name, .full_name = name, .linkage_name = name};
}

struct symbol_chain context_chain(struct symbol_context *context, const struct symbol_frame *frames,
                                  size_t count) {
    return (struct symbol_chain){
        .frames = arena_copy(&context->arena, frames, count * sizeof *frames), .count = count};
}
