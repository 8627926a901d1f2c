#include "tools/export/svg_graph.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"
#include "tools/base/units.h"

enum {
    WIDTH = 1200,
    MARGIN = 12,
    GRAPH_WIDTH = WIDTH - 2 * MARGIN,
    ROW_HEIGHT = 17,
    BASELINE = 12,
    LABEL_PADDING = 3,
    HEADING_HEIGHT = 52,
    LEGEND_HEIGHT = 24,
    SWATCH = 11,
    LEAST_LABEL_COLUMNS = 4,
    TITLE_COLUMNS = 110,
    NOTE_COLUMNS = 172,
    MOST_WARNINGS = 3,
    MOST_ROWS = 400,
};
static const double LEAST_WIDTH = 0.2;
static const double COLUMN_WIDTH = 6.65; /* of the usual monospace fonts at 11 pixels */

struct box {
    uint32_t node;
    uint32_t depth;
    double left;
    double width;
    double next_child_left;
};

struct layout {
    ARRAY(struct box) boxes;
    uint32_t rows;
    bool is_cut;
};

static void write_escaped(FILE *out, const char *text) {
    char *clean = text_clean(text, strlen(text));
    for (const char *next = clean; *next != '\0'; next++) {
        if (strchr("<>&", *next) != NULL) {
            fputs(*next == '<' ? "&lt;" : *next == '>' ? "&gt;" : "&amp;", out);
        } else {
            fputc(*next, out);
        }
    }
    free(clean);
}

/* Writes the content of a text element whose start tag is out, and closes it. */
static void finish_text(FILE *out, const char *text, size_t columns) {
    char *clean = text_clean(text, strlen(text));
    size_t size = strlen(clean);
    bool is_cut = text_width(clean) > columns;
    for (size_t end = 0, used = 0; is_cut && end < size;) {
        uint32_t character;
        char letter[sizeof(character) + 1] = "";
        size_t length = text_decode(clean + end, size - end, &character);
        used += text_width(memcpy(letter, clean + end, length));
        if (used >= columns) {
            clean[end] = '\0';
            break;
        }
        end += length;
    }
    write_escaped(out, clean);
    fputs(is_cut ? "…</text>" : "</text>", out);
    free(clean);
}

/* Parents first, and siblings by name, so that two graphs of one program look alike. */
static int compare_boxes(const void *left_pointer, const void *right_pointer, void *context) {
    const struct flame *flame = context;
    const struct box *left = left_pointer;
    const struct box *right = right_pointer;
    if (left->depth != right->depth) {
        return left->depth < right->depth ? -1 : 1;
    }
    int by_name = strcmp(flame_node_function(flame, left->node)->name,
                         flame_node_function(flame, right->node)->name);
    return by_name != 0 ? by_name : (left->node > right->node) - (left->node < right->node);
}

static void place_boxes(struct layout *layout, const struct flame *flame) {
    struct box *boxes = layout->boxes.items;
    uint32_t *box_of_node = memory_zeroed(flame->tree.nodes.count, sizeof(*box_of_node));
    qsort_r(boxes, layout->boxes.count, sizeof(*boxes), compare_boxes, (void *)flame);
    for (uint32_t index = 1; index < layout->boxes.count; index++) {
        struct box *box = &boxes[index];
        struct box *parent = &boxes[box_of_node[flame->tree.nodes.items[box->node].parent]];
        box_of_node[box->node] = index;
        box->left = parent->next_child_left;
        box->next_child_left = box->left;
        parent->next_child_left += box->width;
    }
    layout->rows = boxes[layout->boxes.count - 1].depth + 1;
    free(box_of_node);
}

static void lay_out(struct layout *layout, const struct svg_graph *graph) {
    const struct flame_tree *tree = &graph->flame->tree;
    uint32_t *depths = memory_zeroed(tree->nodes.count, sizeof(*depths));
    *ARRAY_APPEND(layout->boxes) = (struct box){FLAME_ROOT, 0, MARGIN, GRAPH_WIDTH, MARGIN};
    for (uint32_t node = FLAME_ROOT + 1; node < tree->nodes.count; node++) {
        double width =
            units_percent(graph->totals[node], graph->totals[FLAME_ROOT]) * GRAPH_WIDTH / 100;
        depths[node] = depths[tree->nodes.items[node].parent] + 1;
        if (width >= LEAST_WIDTH && depths[node] >= MOST_ROWS) {
            layout->is_cut = true;
        } else if (width >= LEAST_WIDTH) {
            *ARRAY_APPEND(layout->boxes) =
                (struct box){.node = node, .depth = depths[node], .width = width};
        }
    }
    free(depths);
    place_boxes(layout, graph->flame);
}

static void write_rectangle(FILE *out, double left, unsigned top, double width, unsigned height,
                            struct svg_look look) {
    fprintf(out,
            "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%u\" rx=\"2\" fill=\"#%06x\"%s/>",
            left, top, width, height, look.color,
            look.is_outlined ? " stroke=\"#1c1917\" stroke-width=\"1.2\"" : "");
}

/* The end of a C++ or Rust name tells it from its neighbours, so outer scopes are the first to go.
 */
static void finish_name(FILE *out, const char *name, size_t columns) {
    const char *kept = name;
    const char *arguments = name + strcspn(name, "<(");
    size_t width = text_width(name);
    while (width + (kept != name) > columns) {
        const char *scope_end = strstr(kept, "::");
        if (scope_end == NULL || scope_end > arguments) {
            break;
        }
        char *scope = memory_format("%.*s::", (int)(scope_end - kept), kept);
        width -= text_width(scope);
        kept += strlen(scope);
        free(scope);
    }
    fputs(kept != name ? "…" : "", out);
    finish_text(out, kept, columns - (kept != name));
}

static void write_box(const struct svg_graph *graph, const struct box *box, unsigned top,
                      FILE *out) {
    const char *name = flame_node_function(graph->flame, box->node)->name;
    char *remark = graph->remark(graph, box->node);
    fputs("<g><title>", out);
    write_escaped(out, name);
    fputc('\n', out);
    for (char *rest = remark; rest != NULL;) {
        write_escaped(out, strsep(&rest, "\n"));
        fputs(rest != NULL ? "\n" : "</title>", out);
    }
    free(remark);
    double gap = box->width > 2 ? 0.6 : 0;
    write_rectangle(out, box->left, top, box->width - gap, ROW_HEIGHT - 1,
                    graph->look(graph, box->node));
    double columns = (box->width - 2 * LABEL_PADDING) / COLUMN_WIDTH;
    if (columns >= LEAST_LABEL_COLUMNS) {
        bool is_inlined = flame_node_kind(graph->flame, box->node) == FLAME_INLINED;
        fprintf(out, "<text x=\"%.2f\" y=\"%u\"%s>", box->left + LABEL_PADDING, top + BASELINE,
                is_inlined ? " font-style=\"italic\"" : "");
        char *label = graph->label != NULL ? graph->label(graph, box->node, (size_t)columns) : NULL;
        finish_name(out, label != NULL ? label : name, (size_t)columns);
        free(label);
    }
    fputs("</g>\n", out);
}

static void write_legend(const struct svg_graph *graph, unsigned top, FILE *out) {
    double left = MARGIN;
    for (size_t index = 0; index < graph->legend_count; index++) {
        const struct svg_legend_entry *entry = &graph->legend[index];
        write_rectangle(out, left, top + 2, SWATCH, SWATCH, entry->look);
        left += SWATCH + COLUMN_WIDTH;
        fprintf(out, "<text x=\"%.2f\" y=\"%u\" fill=\"#57534e\">%s</text>\n", left, top + BASELINE,
                entry->text);
        left += (double)(strlen(entry->text) + 3) * COLUMN_WIDTH;
    }
}

/* A picture travels without the terminal that showed the warnings, so it carries them. */
static void collect_warnings(struct flame_heading *shown, const struct flame_heading *heading,
                             const struct layout *layout) {
    size_t count = 0;
    if (heading->why_empty != NULL) {
        flame_heading_note(shown, true, "%s", heading->why_empty);
    }
    for (size_t index = 0; index < heading->notes.count; index++) {
        if (heading->notes.items[index].is_warning && count++ < MOST_WARNINGS) {
            flame_heading_note(shown, true, "%s", heading->notes.items[index].text);
        }
    }
    if (count > MOST_WARNINGS) {
        flame_heading_note(shown, true, "%zu more warning%s; --format html shows all.",
                           count - MOST_WARNINGS, text_plural(count - MOST_WARNINGS));
    }
    if (layout->is_cut) {
        flame_heading_note(shown, true, "Only %d levels are drawn; --format html shows all.",
                           MOST_ROWS);
    }
}

static void write_heading(const struct flame_heading *heading, const struct flame_heading *warnings,
                          FILE *out) {
    fprintf(out, "<text x=\"%d\" y=\"26\" font-size=\"17\" font-weight=\"bold\">", MARGIN);
    finish_text(out, heading->title, TITLE_COLUMNS);
    fprintf(out, "\n<text x=\"%d\" y=\"44\" fill=\"#57534e\">", MARGIN);
    finish_text(out, heading->subtitle, NOTE_COLUMNS);
    for (size_t index = 0; index < warnings->notes.count; index++) {
        fprintf(out, "\n<text x=\"%d\" y=\"%zu\" fill=\"#9a3412\"><title>", MARGIN,
                HEADING_HEIGHT + index * ROW_HEIGHT + BASELINE);
        write_escaped(out, warnings->notes.items[index].text);
        fputs("</title>", out);
        finish_text(out, warnings->notes.items[index].text, NOTE_COLUMNS);
    }
    fputc('\n', out);
}

void svg_graph_write(const struct svg_graph *graph, FILE *out) {
    struct layout layout = {0};
    struct flame_heading warnings = {0};
    lay_out(&layout, graph);
    collect_warnings(&warnings, graph->heading, &layout);
    unsigned legend_top = HEADING_HEIGHT + (unsigned)warnings.notes.count * ROW_HEIGHT;
    unsigned top = legend_top + LEGEND_HEIGHT;
    unsigned height = top + layout.rows * ROW_HEIGHT + MARGIN;
    fprintf(out,
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
            "viewBox=\"0 0 %d %u\" font-family=\"Menlo, Consolas, 'DejaVu Sans Mono', monospace\" "
            "font-size=\"11\" fill=\"#1c1917\">\n",
            WIDTH, height, WIDTH, height);
    /* Without a title of the picture's own, Chromium seeks one anew for each frame's title. */
    fputs("<title>", out);
    write_escaped(out, graph->heading->title);
    fputs("</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#ffffff\"/>\n", out);
    write_heading(graph->heading, &warnings, out);
    for (size_t index = 0; index < layout.boxes.count; index++) {
        const struct box *box = &layout.boxes.items[index];
        write_box(graph, box, top + box->depth * ROW_HEIGHT, out);
    }
    write_legend(graph, legend_top, out);
    fputs("</svg>\n", out);
    flame_heading_free(&warnings);
    free(layout.boxes.items);
}
