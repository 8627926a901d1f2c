/* A static flame graph, coloured by the kind of each frame. */
#include <stdlib.h>

#include "tools/base/units.h"
#include "tools/export/export.h"
#include "tools/export/svg_graph.h"

static const uint32_t kind_colors[FLAME_KIND_COUNT] = {
    [FLAME_NATIVE] = 0xfab870,    [FLAME_INLINED] = 0x9bdcd6, [FLAME_KERNEL] = 0xc9b3f2,
    [FLAME_READY] = 0xe6e35c,     [FLAME_OFF_CPU] = 0xa9c9f5, [FLAME_JIT] = 0xaedb8c,
    [FLAME_TRUNCATED] = 0xf58f9b, [FLAME_OTHER] = 0xcfcbc6,   [FLAME_GROUP] = 0xe7e5e4,
    [FLAME_PYTHON] = 0x8fdca4,
};
static const uint32_t native_shades[] = {0xfab870, 0xfcc581, 0xf9aa6e, 0xfbd189, 0xf7b584};

static struct svg_look look_of(const struct svg_graph *graph, uint32_t node) {
    enum flame_kind kind = flame_node_kind(graph->flame, node);
    if (kind != FLAME_NATIVE) {
        return (struct svg_look){.color = kind_colors[kind]};
    }
    uint32_t hash = 0;
    for (const char *next = flame_node_function(graph->flame, node)->name; *next != '\0'; next++) {
        hash = hash * 33 + (unsigned char)*next;
    }
    return (struct svg_look){.color = native_shades[hash % COUNT_OF(native_shades)]};
}

static char *remark_on(const struct svg_graph *graph, uint32_t node) {
    enum flame_kind kind = flame_node_kind(graph->flame, node);
    const char *module = flame_node_function(graph->flame, node)->module;
    bool is_plain = kind == FLAME_NATIVE || kind >= FLAME_OTHER;
    uint64_t total = graph->totals[node];
    return memory_format("%s, %.2f%%%s%s%s%s", graph->heading->unit->format(total).text,
                         units_percent(total, graph->totals[FLAME_ROOT]), is_plain ? "" : ", ",
                         is_plain ? "" : flame_kind_names[kind], module != NULL ? "\n" : "",
                         module != NULL ? module : "");
}

/* Lists the kinds that occur, and returns how many. */
static size_t fill_legend(struct svg_legend_entry *legend, const struct flame *flame) {
    bool occurs[FLAME_KIND_COUNT] = {0};
    for (uint32_t node = 0; node < flame->tree.nodes.count; node++) {
        occurs[flame_node_kind(flame, node)] = true;
    }
    size_t count = 0;
    for (enum flame_kind kind = 0; kind < FLAME_OTHER; kind++) {
        if (occurs[kind]) {
            legend[count++] =
                (struct svg_legend_entry){flame_kind_names[kind], {.color = kind_colors[kind]}};
        }
    }
    return count;
}

static bool write_svg(const struct export_input *input, FILE *out) {
    const struct profile *profile = input->profile;
    struct flame flame = {.detail = FLAME_BY_FUNCTION};
    bool by_process = flame_has_several_programs(profile);
    uint32_t *nodes =
        flame_add(&flame, (struct flame_input){.profile = profile, .by_process = by_process});
    uint64_t *totals = memory_zeroed(flame.tree.nodes.count, sizeof(*totals));
    for (size_t index = 0; index < profile->samples.count; index++) {
        totals[nodes[index]] += profile->samples.items[index].weight;
    }
    flame_sum(&flame.tree, totals);
    struct flame_heading heading = {0};
    flame_heading_describe(&heading, profile);
    struct svg_legend_entry legend[FLAME_KIND_COUNT];
    struct svg_graph graph = {
        .flame = &flame,
        .heading = &heading,
        .totals = totals,
        .legend = legend,
        .legend_count = fill_legend(legend, &flame),
        .look = look_of,
        .remark = remark_on,
    };
    svg_graph_write(&graph, out);
    flame_heading_free(&heading);
    free(totals);
    free(nodes);
    flame_free(&flame);
    return true;
}

const struct exporter svg_exporter = {
    .name = "svg",
    .summary = "a static flame graph, for tickets",
    .suffixes = {".svg"},
    .write = write_svg,
};
