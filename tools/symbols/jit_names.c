#include "tools/symbols/jit_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char *const V8_KINDS[] = {
    "JS:", "LazyCompile:", "Function:", "Script:", "Eval:", "InterpretedFunction:"};
static const char V8_TIERS[] = "~^+*";

static const char *after_prefix(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *jit_names_path(const char *source) {
    const char *path = after_prefix(source, "file://");
    return path != NULL ? path : source;
}

static const char *keep_between(struct symbol_context *context, const char *start,
                                const char *end) {
    return intern_bytes(&context->strings, start, (size_t)(end - start));
}

/* Where a last `:NUMBER` begins, or `end`. */
static const char *before_number(const char *start, const char *end) {
    const char *digits = end;
    while (digits > start && isdigit((unsigned char)digits[-1]))
        digits--;
    return digits < end && digits > start && digits[-1] == ':' ? digits - 1 : end;
}

/* `JS:*name /path/file.js:LINE:COLUMN`. Both the name (`get size`) and the path may have spaces. */
static void read_v8(struct symbol_context *context, const char *name, struct symbol_frame *frame) {
    if (name[0] != '\0' && strchr(V8_TIERS, name[0]) != NULL)
        name += name[1] == '\'' ? 2 : 1;
    const char *end = name + strlen(name);
    const char *space = strstr(name, " /");
    if (space == NULL)
        space = strstr(name, " file://");
    if (space == NULL)
        space = strrchr(name, ' ');
    frame->full_name = intern_string(&context->strings, name + (name[0] == ' ' && name[1] != '\0'));
    if (space == NULL) {
        frame->name = frame->full_name;
        return;
    }
    frame->name = space > name ? keep_between(context, name, space) : "(anonymous)";
    const char *file = jit_names_path(space + 1);
    const char *line = before_number(file, before_number(file, end));
    if (line > file)
        frame->definition_file = keep_between(context, file, line);
    if (line < end)
        frame->definition_line = (uint32_t)strtoul(line + 1, NULL, 10);
}

/* `py::name:/path/file.py`. The prefix stays, to tell it from the interpreter's own functions. */
static void read_python(struct symbol_context *context, const char *label, const char *name,
                        struct symbol_frame *frame) {
    const char *colon = strchr(name, ':');
    if (colon == NULL)
        return;
    frame->name = keep_between(context, label, colon);
    frame->definition_file = intern_string(&context->strings, colon + 1);
}

/* `int package.Class.method(int, long)` */
static void read_java(struct symbol_context *context, const char *label,
                      struct symbol_frame *frame) {
    const char *space = strchr(label, ' ');
    const char *parameters = strchr(label, '(');
    if (space == NULL || parameters == NULL || parameters < space ||
        label[strlen(label) - 1] != ')')
        return;
    size_t size = (size_t)(parameters - space - 1);
    if (memchr(space + 1, ' ', size) == NULL && memchr(space + 1, '.', size) != NULL)
        frame->name = keep_between(context, space + 1, parameters);
}

struct symbol_frame jit_names_frame(struct symbol_context *context, const char *label) {
    label = intern_string(&context->strings, label);
    struct symbol_frame frame = {.name = label, .full_name = label, .named = true};
    const char *v8_name = NULL;
    for (size_t i = 0; i < COUNT_OF(V8_KINDS) && v8_name == NULL; i++)
        v8_name = after_prefix(label, V8_KINDS[i]);
    const char *python_name = after_prefix(label, "py::");
    if (v8_name != NULL && strlen(v8_name) > 2)
        read_v8(context, v8_name, &frame);
    else if (python_name != NULL)
        read_python(context, label, python_name, &frame);
    else
        read_java(context, label, &frame);
    frame.linkage_name = frame.full_name;
    frame.file = frame.definition_line != 0 ? frame.definition_file : NULL;
    frame.line = frame.definition_line;
    return frame;
}
