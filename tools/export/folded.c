/* Folded stacks: `process;outer;...;leaf VALUE`, each distinct stack once, ordered by name.
 *
 * The format has only names. Functions that have the same symbol in one module, such as two
 * static ones, carry their qualifiers. Other namesakes merge: overloads without --full-names,
 * functions that were seen only inlined, and functions of different modules. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/call_tree.h"
#include "tools/export/export.h"

struct line {
    ARRAY(char) text;
    size_t *ends; /* of the frame at each depth */
};

/* The format has no escapes, so a separator in a name becomes a colon. */
static void set_frame(struct line *line, size_t depth, const char *name) {
    line->text.count = line->ends[depth - 1];
    if (depth > 1) {
        *ARRAY_APPEND(line->text) = ';';
    }
    for (; *name != '\0'; name++) {
        *ARRAY_APPEND(line->text) = (char)(*name == ';' ? ':' : *name);
    }
    line->ends[depth] = line->text.count;
}

static bool write_folded(const struct export_input *input, FILE *out) {
    const struct profile *profile = input->profile;
    struct call_tree tree;
    call_tree_build(&tree, profile,
                    (struct call_tree_options){.by_process = true, .by_name = true});
    struct line line = {.ends = memory_zeroed(tree.nodes.count, sizeof(size_t))};
    for (uint32_t index = call_tree_next(&tree, CALL_TREE_ROOT, true); index != CALL_TREE_ROOT;
         index = call_tree_next(&tree, index, true)) {
        const struct call_node *node = &tree.nodes.items[index];
        set_frame(&line, node->depth, node->name);
        if (node->self > 0) {
            fwrite(line.text.items, 1, line.text.count, out);
            fprintf(out, " %" PRIu64 "\n", node->self);
        }
    }
    free(line.text.items);
    free(line.ends);
    call_tree_free(&tree);
    return true;
}

const struct exporter folded_exporter = {
    .name = "folded",
    .summary = "one stack a line, for flame graph tools",
    .suffixes = {".folded", ".collapsed"},
    .write = write_folded,
};
