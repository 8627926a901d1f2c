/* The callgrind format: each function's own cost by line, and the cost of each of its calls.
 *
 * Readers take a function's inclusive cost to be the sum of the calls to it. Two things keep that
 * sum right: every stack starts with a call from one root, and a call to a function that is
 * already on the stack costs nothing.
 *
 * Each profile is an event, and so a column of costs. Readers add up the rows of one place. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/export/columns.h"
#include "tools/export/export.h"
#include "tools/export/identifier.h"

#define UNKNOWN "???"

/* Without a callee, the line's own cost. */
struct cost {
    struct profile_frame place;
    uint32_t callee;
    uint64_t weight;
    uint64_t samples;
    const struct profile *profile;
};

struct node {
    uint64_t weight; /* of the stack and all that it calls */
    uint64_t samples;
    uint32_t first_child;
    uint32_t next_sibling;
};

struct graph {
    const struct profile_set *profiles;
    const struct profile *profile; /* the one being added; all have the same functions */
    uint32_t root;                 /* a function index after the last real one */
    ARRAY(struct cost) costs;
    struct map positions; /* of that profile's costs */
    uint32_t *on_stack;   /* by function */
    const char **files;   /* by function: where its first line was seen */
    struct intern_table object_names, file_names, function_names;
    FILE *out;
};

static void add_cost(struct graph *graph, struct cost cost) {
    uint64_t place = map_hash((uintptr_t)cost.place.file, cost.place.line);
    uint32_t position =
        map_intern(&graph->positions, place, (uint64_t)cost.place.function << 32 | cost.callee,
                   graph->costs.count);
    if (position == graph->costs.count) {
        *ARRAY_APPEND(graph->costs) = cost;
    } else {
        graph->costs.items[position].weight += cost.weight;
        graph->costs.items[position].samples += cost.samples;
    }
}

static struct profile_frame innermost_frame(const struct graph *graph, uint32_t stack) {
    return stack != PROFILE_EMPTY_STACK ? profile_stack_location(graph->profile, stack)->frames[0]
                                        : (struct profile_frame){.function = graph->root};
}

static void enter(struct graph *graph, uint32_t stack, const struct node *node) {
    const struct profile_location *location = profile_stack_location(graph->profile, stack);
    struct profile_frame caller =
        innermost_frame(graph, graph->profile->stacks.items[stack].parent);
    for (size_t depth = location->frame_count; depth > 0; depth--) {
        struct profile_frame callee = location->frames[depth - 1];
        bool is_first = graph->on_stack[callee.function]++ == 0;
        add_cost(graph, (struct cost){caller, callee.function, is_first ? node->weight : 0,
                                      node->samples, graph->profile});
        if (graph->files[callee.function] == NULL) {
            graph->files[callee.function] = callee.file;
        }
        caller = callee;
    }
}

static void leave(struct graph *graph, uint32_t stack) {
    const struct profile_location *location = profile_stack_location(graph->profile, stack);
    for (size_t depth = 0; depth < location->frame_count; depth++) {
        graph->on_stack[location->frames[depth].function]--;
    }
}

static void add_costs(struct graph *graph, const struct profile *profile) {
    graph->profile = profile;
    graph->positions = (struct map){0};
    struct node *nodes = memory_zeroed(profile->stacks.count, sizeof(*nodes));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        nodes[sample->stack].weight += sample->weight;
        nodes[sample->stack].samples += sample->count;
        add_cost(graph, (struct cost){innermost_frame(graph, sample->stack), PROFILE_NONE,
                                      sample->weight, sample->count, profile});
    }
    for (uint32_t stack = (uint32_t)profile->stacks.count - 1; stack > 0; stack--) {
        struct node *parent = &nodes[profile->stacks.items[stack].parent];
        parent->weight += nodes[stack].weight;
        parent->samples += nodes[stack].samples;
        nodes[stack].next_sibling = parent->first_child;
        parent->first_child = stack;
    }
    uint32_t stack = PROFILE_EMPTY_STACK;
    while (stack != PROFILE_EMPTY_STACK || nodes[stack].first_child != PROFILE_EMPTY_STACK) {
        uint32_t child = nodes[stack].first_child;
        if (child != PROFILE_EMPTY_STACK) {
            nodes[stack].first_child = nodes[child].next_sibling;
            enter(graph, child, &nodes[child]);
            stack = child;
        } else {
            leave(graph, stack);
            stack = profile->stacks.items[stack].parent;
        }
    }
    map_free(&graph->positions);
    free(nodes);
}

/* A name is spelled out once, with a number that stands for it later. */
static void write_name(struct graph *graph, const char *prefix, const char *key,
                       struct intern_table *names, const char *name) {
    char *clean = name != NULL && *name != '\0' ? text_clean(name, strlen(name))
                                                : memory_copy_string(UNKNOWN);
    size_t known = names->entries.count;
    uint32_t id = intern_id(names, clean, strlen(clean));
    fprintf(graph->out, "%s%s=(%" PRIu32 ")%s%s\n", prefix, key, id + 1, id == known ? " " : "",
            id == known ? clean : "");
    free(clean);
}

static void write_function(struct graph *graph, uint32_t index, bool is_callee) {
    static const struct profile_function root = {.name = "[all]"};
    const struct profile_function *function =
        index == graph->root ? &root : &graph->profile->functions.items[index];
    const struct profile_module *module = &graph->profile->modules.items[function->module];
    const char *prefix = is_callee ? "c" : "";
    char *name = function->qualifier != NULL
                     ? memory_format("%s (%s)", function->name, function->qualifier)
                     : memory_copy_string(function->name);
    write_name(graph, prefix, "ob", &graph->object_names,
               *module->path != '\0' ? module->path : module->name);
    write_name(graph, prefix, is_callee ? "fi" : "fl", &graph->file_names, graph->files[index]);
    write_name(graph, prefix, "fn", &graph->function_names, name);
    free(name);
}

static int compare_costs(const void *left_pointer, const void *right_pointer) {
    const struct cost *left = left_pointer;
    const struct cost *right = right_pointer;
    if (left->place.function != right->place.function) {
        return left->place.function < right->place.function ? -1 : 1;
    }
    if (left->place.line != right->place.line) {
        return left->place.line < right->place.line ? -1 : 1;
    }
    return (left->callee > right->callee) - (left->callee < right->callee);
}

static void write_row(const struct graph *graph, const struct cost *cost) {
    fprintf(graph->out, "%" PRIu32, cost->place.line);
    for (size_t index = 0; index < graph->profiles->count; index++) {
        bool is_own = &graph->profiles->items[index] == cost->profile;
        fprintf(graph->out, " %" PRIu64, is_own ? cost->weight : 0);
    }
    fputc('\n', graph->out);
}

static void write_costs(struct graph *graph) {
    const char *file = NULL;
    for (size_t index = 0; index < graph->costs.count; index++) {
        const struct cost *cost = &graph->costs.items[index];
        if (index == 0 || cost[-1].place.function != cost->place.function) {
            fputc('\n', graph->out);
            write_function(graph, cost->place.function, false);
            file = graph->files[cost->place.function];
        }
        if (cost->place.file != NULL && cost->place.file != file) {
            file = cost->place.file;
            write_name(graph, "", "fi", &graph->file_names, file);
        }
        if (cost->callee != PROFILE_NONE) {
            write_function(graph, cost->callee, true);
            fprintf(graph->out, "calls=%" PRIu64 " %" PRIu32 "\n",
                    cost->samples > 0 ? cost->samples : 1,
                    graph->profile->functions.items[cost->callee].line);
        }
        write_row(graph, cost);
    }
}

/* A lone event is named for its unit, and several for what they measure. */
static void write_event_name(const struct profile_set *profiles, size_t index, FILE *out) {
    const struct profile *profile = &profiles->items[index];
    char *name = identifier_from(
        columns_are_plain(profiles, profile) ? profile->unit->callgrind_event : profile->event);
    fprintf(out, " %s", name);
    free(name);
}

static void write_header(const struct profile_set *profiles, FILE *out) {
    const struct profile *first = &profiles->items[0];
    fputs("# callgrind format\nversion: 1\ncreator: xagent " XAGENT_VERSION "\n", out);
    if (!first->is_folded && first->processes.count > 0) {
        fprintf(out, "pid: %" PRIu64 "\ncmd: %s\n", first->processes.items[0].pid,
                first->processes.items[0].name);
        for (size_t index = 0; index < profiles->count; index++) {
            fputs("event:", out);
            write_event_name(profiles, index, out);
            fprintf(out, " : %s\n", profiles->items[index].event_type.measure);
        }
    }
    fputs("positions: line\nevents:", out);
    for (size_t index = 0; index < profiles->count; index++) {
        write_event_name(profiles, index, out);
    }
    fputs("\nsummary:", out);
    for (size_t index = 0; index < profiles->count; index++) {
        fprintf(out, " %" PRIu64, profiles->items[index].total);
    }
    fputc('\n', out);
}

static bool write_callgrind(const struct export_input *input, FILE *out) {
    const struct profile *profile = input->profile;
    struct graph graph = {
        .profiles = input->profiles,
        .root = (uint32_t)profile->functions.count,
        .on_stack = memory_zeroed(profile->functions.count, sizeof(uint32_t)),
        .files = memory_zeroed(profile->functions.count + 1, sizeof(const char *)),
        .out = out,
    };
    for (size_t index = 0; index < input->profiles->count; index++) {
        add_costs(&graph, &input->profiles->items[index]);
    }
    if (graph.costs.count > 0) {
        qsort(graph.costs.items, graph.costs.count, sizeof(struct cost), compare_costs);
    }
    write_header(input->profiles, out);
    write_costs(&graph);
    free(graph.costs.items);
    free(graph.on_stack);
    free(graph.files);
    intern_free(&graph.object_names);
    intern_free(&graph.file_names);
    intern_free(&graph.function_names);
    return true;
}

const struct exporter callgrind_exporter = {
    .name = "callgrind",
    .summary = "for KCachegrind and callgrind_annotate",
    .suffixes = {".callgrind", "callgrind."},
    .scope = EXPORT_ALL_UNLESS_CHOSEN,
    .write = write_callgrind,
};
