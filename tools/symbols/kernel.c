#include "tools/symbols/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/symbols/names.h"
#include "tools/symbols/range_index.h"

/* kallsyms has no sizes. This keeps the last function of a module from naming what lies beyond. */
enum { MAX_FUNCTION_SIZE = 256 * 1024 };

struct kernel_symbols {
    struct range_index extents; /* the values are positions in `names` */
    ARRAY(const char *) names;  /* NULL for what is not a function */
    struct arena arena;
};

static bool is_current_boot(const char *boot_id) {
    char current[64] = "";
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file == NULL)
        return false;
    bool has_line = fgets(current, sizeof current, file) != NULL;
    fclose(file);
    size_t size = strcspn(current, "\n");
    return has_line && strcspn(boot_id, "\n") == size && memcmp(boot_id, current, size) == 0;
}

/* A line is `ADDRESS TYPE name`, then perhaps a module. Hidden addresses read as 0. */
static void add_line(struct kernel_symbols *symbols, const char *line) {
    char *next = NULL;
    uint64_t start = strtoull(line, &next, 16);
    if (start == 0 || strlen(next) < sizeof " T x" - 1)
        return;
    const char *name = next + strlen(" T ");
    size_t size = strcspn(name, " \t\n");
    bool is_function = strchr("tTwW", next[1]) != NULL && strncmp(name, "_etext\n", size + 1) != 0;
    uint64_t end = start + MAX_FUNCTION_SIZE > start ? start + MAX_FUNCTION_SIZE : UINT64_MAX;
    /* Markers such as __irqentry_text_start share their address with a function. */
    bool is_marker = memmem(name, size, "text_start", strlen("text_start")) != NULL ||
                     memmem(name, size, "text_end", strlen("text_end")) != NULL ||
                     strncmp(name, "_stext\n", size + 1) == 0 ||
                     strncmp(name, "_text\n", size + 1) == 0;
    if (is_marker)
        return;
    range_index_add(&symbols->extents, start, end, symbols->names.count);
    *ARRAY_APPEND(symbols->names) = is_function ? arena_copy(&symbols->arena, name, size) : NULL;
}

static void load(struct symbol_context *context, struct kernel_symbols *symbols) {
    FILE *file = fopen("/proc/kallsyms", "re");
    char *line = NULL;
    size_t capacity = 0;
    while (file != NULL && getline(&line, &capacity, file) > 0)
        add_line(symbols, line);
    free(line);
    if (file != NULL)
        fclose(file);
    range_index_finish(&symbols->extents);
    if (symbols->names.count == 0)
        context_warn(context, "kernel frames have no names, as /proc/kallsyms hides its addresses "
                              "from this user. Run xagent pack as root, before the next reboot.");
}

void kernel_resolve(struct symbol_context *context, const char *boot_id, const uint64_t *addresses,
                    size_t count, struct symbol_chain *chains) {
    struct kernel_symbols symbols = {0};
    if (is_current_boot(boot_id))
        load(context, &symbols);
    else
        context_warn(context, "kernel frames have no names, as they are from another boot or "
                              "machine. Record with --pack to keep them.");
    for (size_t i = 0; i < count; i++) {
        const struct range *extent = range_index_find(&symbols.extents, addresses[i]);
        struct symbol_frame frame = {0};
        if (extent != NULL && extent->value < symbols.names.count &&
            symbols.names.items[extent->value] != NULL) {
            name_frame(context, symbols.names.items[extent->value], &frame);
            frame.start = extent->start;
        } else {
            frame = context_unnamed_frame(context, "[kernel]", addresses[i]);
        }
        chains[i] = context_chain(context, &frame, 1);
    }
    range_index_free(&symbols.extents);
    free(symbols.names.items);
    arena_free(&symbols.arena);
}
