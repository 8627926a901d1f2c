#include "tools/export/html_source.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/text.h"

enum { MOST_QUOTED_SITES = 10 * 1000, CONTEXT_LINES = 2, MOST_LINE_BYTES = 240 };

struct place {
    const struct flame_site *site;
    uint32_t index;
    double share;
    bool is_quoted;
};

static int compare_shares(const void *left_pointer, const void *right_pointer) {
    const struct place *left = left_pointer;
    const struct place *right = right_pointer;
    if (left->share != right->share) {
        return left->share > right->share ? -1 : 1;
    }
    return (left->index > right->index) - (left->index < right->index);
}

static int compare_positions(const void *left_pointer, const void *right_pointer) {
    const struct flame_site *left = ((const struct place *)left_pointer)->site;
    const struct flame_site *right = ((const struct place *)right_pointer)->site;
    if (left->file != right->file) {
        return strcmp(left->file, right->file);
    }
    return left->line != right->line ? (left->line < right->line ? -1 : 1)
                                     : (left > right) - (left < right);
}

void html_source_weigh(double *site_shares, const struct flame_tree *tree,
                       const struct html_cells *cells) {
    uint64_t *totals = memory_zeroed(tree->nodes.count, sizeof(*totals));
    for (size_t index = 0; index < cells->list.count; index++) {
        totals[cells->list.items[index].entry.node] += cells->list.items[index].entry.weight;
    }
    flame_sum(tree, totals);
    for (size_t node = 0; node < tree->nodes.count && totals[FLAME_ROOT] > 0; node++) {
        site_shares[tree->nodes.items[node].site] +=
            (double)totals[node] / (double)totals[FLAME_ROOT];
    }
    free(totals);
}

/* Fills `places` with the sites that have a line, by file and line, and returns how many. */
static size_t collect_places(struct place *places, const struct flame *flame,
                             const double *site_shares) {
    size_t count = 0;
    for (uint32_t index = 0; index < flame->sites.count; index++) {
        const struct flame_site *site = &flame->sites.items[index];
        if (site->file != NULL && site_shares[index] > 0) {
            places[count++] = (struct place){site, index, site_shares[index], false};
        }
    }
    qsort(places, count, sizeof(*places), compare_shares);
    for (size_t index = 0; index < count && index < MOST_QUOTED_SITES; index++) {
        places[index].is_quoted = true;
    }
    qsort(places, count, sizeof(*places), compare_positions);
    return count;
}

static void write_line(struct json *json, const struct source_file *file, uint32_t number) {
    char *text = source_file_line(file, number);
    if (text == NULL) {
        return;
    }
    text_cut(text, MOST_LINE_BYTES);
    char key[sizeof("4294967295")];
    snprintf(key, sizeof(key), "%u", number);
    json_string(json, key, text);
    free(text);
}

static void write_text(struct json *json, const struct source_file *file,
                       const struct place *places, size_t count) {
    uint64_t next = 1;
    json_begin_object(json, "text");
    for (const struct place *place = places; place < places + count; place++) {
        uint64_t line = place->site->line;
        if (!place->is_quoted || line > file->line_count) {
            continue;
        }
        next = line > next + CONTEXT_LINES ? line - CONTEXT_LINES : next;
        for (; next <= line + CONTEXT_LINES; next++) {
            write_line(json, file, (uint32_t)next);
        }
    }
    json_end_object(json);
}

static void write_file(struct json *json, const struct profile *profile, const struct place *places,
                       size_t count, const struct source_options *sources) {
    const struct flame_site *first = places[0].site;
    struct source_file file = {0};
    /* Someone else's file could name any of ours, and the page may be passed on. */
    bool is_withheld = sources != NULL && profile->imported_from != NULL &&
                       sources->directories.count + sources->remaps.count == 0;
    bool is_read = sources != NULL && !is_withheld && source_file_load(&file, first->file, sources);
    json_begin_object(json, NULL);
    json_string(json, "path", first->file);
    json_string(json, "problem",
                is_withheld       ? "the profile was imported, and no --source-dir was given"
                : sources != NULL ? file.problem
                                  : "the page was made with --no-source");
    json_bool(json, "isNewer",
              is_read && source_file_is_newer(&file, profile,
                                              &profile->modules.items[first->module], sources));
    write_text(json, &file, places, is_read ? count : 0);
    json_begin_array(json, "sites");
    for (size_t index = 0; index < count; index++) {
        json_begin_array(json, NULL);
        json_unsigned(json, NULL, places[index].index);
        json_unsigned(json, NULL, places[index].site->line);
        json_end_array(json);
    }
    json_end_array(json);
    json_end_object(json);
    source_file_free(&file);
}

void html_source_write(struct json *json, const struct profile *profile, const struct flame *flame,
                       const double *site_shares, const struct source_options *sources) {
    struct place *places = memory_zeroed(flame->sites.count, sizeof(*places));
    size_t count = collect_places(places, flame, site_shares);
    json_begin_array(json, "files");
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && places[end].site->file == places[start].site->file) {
            end++;
        }
        write_file(json, profile, places + start, end - start, sources);
    }
    json_end_array(json);
    free(places);
}
