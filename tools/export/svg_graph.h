/* Draws a flame as SVG without scripts or style sheets, which trackers strip. Not signal-safe. */
#ifndef XAGENT_TOOLS_EXPORT_SVG_GRAPH_H
#define XAGENT_TOOLS_EXPORT_SVG_GRAPH_H

#include <stdio.h>

#include "tools/export/flame.h"
#include "tools/export/flame_heading.h"

struct svg_look {
    uint32_t color; /* 0xRRGGBB */
    bool is_outlined;
};

struct svg_legend_entry {
    const char *text;
    struct svg_look look;
};

struct svg_graph {
    const struct flame *flame;
    const struct flame_heading *heading;
    const uint64_t *totals; /* of each node; they give the widths */
    const struct svg_legend_entry *legend;
    size_t legend_count;
    const void *context;
    struct svg_look (*look)(const struct svg_graph *graph, uint32_t node);
    /* What follows a frame's name in its tooltip; it is freed after use. */
    char *(*remark)(const struct svg_graph *graph, uint32_t node);
    /* Unless NULL, what a frame says in place of its name; it is freed after use. */
    char *(*label)(const struct svg_graph *graph, uint32_t node, size_t columns);
};

void svg_graph_write(const struct svg_graph *graph, FILE *out);

#endif
