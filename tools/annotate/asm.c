/* A function's instructions among their source lines. An inlined function has a copy in each real
 * function that holds it, its host, and only its own part of the host is shown. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/annotate/decode.h"
#include "tools/annotate/view.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/reader/symbolize.h"

enum { ALWAYS_WHOLE = 200, CONTEXT = 10, LEAST_LABEL_WIDTH = 7 };

struct row {
    const struct annotate_instruction *instruction;
    struct symbol_chain chain;
    const struct symbol_frame *frame; /* the annotated function's, in the chain */
    struct annotate_amount amount;
    bool is_near_sample;
};

struct host {
    struct annotate_view *view;
    const struct annotate_subject *subject;
    bool *placed; /* by spot: it has been shown */
    const struct profile_location *location;
    struct symbol_module *module;
    struct annotate_listing listing;
    ARRAY(struct row) rows;
    int label_width;
};

static void warn_if_new(void *context, const char *message) {
    const struct profile *profile = context;
    for (size_t index = 0; index < profile->notes.count; index++) {
        if (strcmp(profile->notes.items[index].text, message) == 0) {
            return;
        }
    }
    fflush(stdout);
    message_warning("%s", message);
}

struct symbolizer *annotate_start_symbolizer(struct annotate_view *view) {
    return symbolize_start(view->loading, warn_if_new, &view->profile);
}

static bool is_function(const struct symbol_frame *frame, const struct profile_function *function) {
    if (frame->definition_line != function->line) {
        return false;
    }
    char *name = text_clean(frame->name, strlen(frame->name));
    bool is_same = strcmp(name, function->name) == 0 ||
                   (frame->full_name != NULL && strcmp(frame->full_name, function->name) == 0);
    free(name);
    return is_same;
}

static const struct symbol_frame *find_frame(const struct host *host, struct symbol_chain chain) {
    for (size_t depth = host->view->loading->no_inline ? chain.count - 1 : 0; depth < chain.count;
         depth++) {
        if (is_function(&chain.frames[depth], host->subject->function)) {
            return &chain.frames[depth];
        }
    }
    return NULL;
}

/* In folded code, the chain of the function that is being annotated. */
static struct symbol_chain own_chain(const struct host *host, struct symbol_chain chain) {
    for (size_t index = 0; index < chain.candidate_count; index++) {
        if (find_frame(host, chain.candidates[index]) != NULL) {
            return chain.candidates[index];
        }
    }
    return chain;
}

static const struct profile_function *real_function(const struct host *host) {
    const struct profile_location *location = host->location;
    return &host->view->profile.functions
                .items[location->frames[location->frame_count - 1].function];
}

/* Adds the spots that lie in the row's instruction. `spot` moves on past them. */
static void place_spots(struct host *host, struct row *row, size_t *spot) {
    for (; *spot < host->subject->spots.count; ++*spot) {
        const struct annotate_spot *next = &host->subject->spots.items[*spot];
        if (next->location->module != host->location->module ||
            next->location->address >= row->instruction->address + row->instruction->size) {
            return;
        }
        if (next->location->address >= row->instruction->address && !host->placed[*spot]) {
            row->amount.self += next->amount.self;
            row->amount.total += next->amount.total;
            host->placed[*spot] = true;
        }
    }
}

static void build_rows(struct host *host, size_t spot) {
    size_t count = host->listing.instructions.count;
    uint64_t *addresses = memory_zeroed(count, sizeof(*addresses));
    struct symbol_chain *chains = memory_zeroed(count, sizeof(*chains));
    for (size_t index = 0; index < count; index++) {
        addresses[index] = host->listing.instructions.items[index].address;
    }
    symbol_module_resolve(host->module, addresses, count, chains);
    for (size_t index = 0; index < count; index++) {
        chains[index] = own_chain(host, chains[index]);
        struct row row = {.instruction = &host->listing.instructions.items[index],
                          .chain = chains[index],
                          .frame = find_frame(host, chains[index])};
        place_spots(host, &row, &spot);
        if (row.frame != NULL || row.amount.total > 0 ||
            real_function(host) == host->subject->function) {
            *ARRAY_APPEND(host->rows) = row;
        }
        int digits = snprintf(NULL, 0, "%" PRIx64, addresses[index]);
        host->label_width = MAX(digits, LEAST_LABEL_WIDTH);
    }
    for (size_t index = 0; index < host->rows.count; index++) {
        for (size_t near = MAX(index, CONTEXT) - CONTEXT;
             near <= index + CONTEXT && near < host->rows.count; near++) {
            host->rows.items[near].is_near_sample |= host->rows.items[index].amount.total > 0;
        }
    }
    free(chains);
    free(addresses);
}

static bool is_same_line(const struct symbol_frame *left, const struct symbol_frame *right) {
    return left != NULL && right != NULL && left->line == right->line && left->file != NULL &&
           right->file != NULL && strcmp(left->file, right->file) == 0;
}

/* Takes over `text`, which may be raw. */
static void write_text(const struct host *host, const struct annotate_amount *amount,
                       const char *label, const char *style, char *text) {
    char *clean = text_clean(text, strlen(text));
    annotate_write_row(host->view, amount, label, host->label_width, style, clean);
    free(clean);
    free(text);
}

static void write_source_lines(const struct host *host, const struct row *row,
                               const struct row *previous) {
    struct annotate_view *view = host->view;
    const struct symbol_frame *frame = row->frame;
    const struct symbol_frame *inner = &row->chain.frames[0];
    if (frame == NULL || frame->file == NULL || frame->line == 0) {
        return;
    }
    bool is_inlined = inner != frame && inner->file != NULL && !view->loading->no_inline;
    bool is_new_inner = previous == NULL || !is_same_line(inner, &previous->chain.frames[0]);
    if (previous == NULL || !is_same_line(frame, previous->frame) ||
        (is_new_inner && inner == frame)) {
        char *line = source_file_line(annotate_source(view, frame->file, host->location->module),
                                      frame->line);
        write_text(host, NULL, "", view->terminal.green,
                   memory_format("%s:%" PRIu32 "%s%s", text_base_name(frame->file), frame->line,
                                 line != NULL ? "  " : "",
                                 line != NULL ? line + strspn(line, " ") : ""));
        free(line);
        is_new_inner = true;
    }
    if (is_inlined && is_new_inner) {
        write_text(host, NULL, "", view->terminal.dim,
                   memory_format("-> %s:%" PRIu32 " %s", text_base_name(inner->file), inner->line,
                                 inner->name));
    }
}

static void write_instruction(const struct host *host, const struct row *row) {
    const struct annotate_instruction *instruction = row->instruction;
    const char *target = NULL;
    if (instruction->target != 0) {
        struct symbol_chain chain;
        symbol_module_resolve(host->module, &instruction->target, 1, &chain);
        const struct symbol_frame *callee = &chain.frames[chain.count - 1];
        target = callee->named && callee->start == instruction->target ? callee->name : NULL;
    }
    char label[sizeof("ffffffffffffffff")];
    snprintf(label, sizeof(label), "%" PRIx64, instruction->address);
    write_text(host, &row->amount, label, "",
               target != NULL ? memory_format("    %s <%s>", instruction->text, target)
                              : memory_format("    %s", instruction->text));
}

static void write_rows(const struct host *host) {
    const struct annotate_view *view = host->view;
    const struct profile_function *function = real_function(host);
    putchar('\n');
    annotate_say(view, "", "%s %s in %s",
                 function == host->subject->function ? "Instructions of" : "Inlined into",
                 function->name, view->profile.modules.items[host->location->module].name);
    annotate_write_titles(view, "Address", host->label_width, "Instruction");
    const struct row *previous = NULL;
    for (size_t index = 0; index < host->rows.count; index++) {
        const struct row *row = &host->rows.items[index];
        if (!row->is_near_sample && !view->show_all && host->rows.count > ALWAYS_WHOLE) {
            continue;
        }
        if (previous == NULL ? index > 0
                             : previous->instruction->address + previous->instruction->size !=
                                   row->instruction->address) {
            annotate_write_row(view, NULL, "...", host->label_width, "", "");
        }
        write_source_lines(host, row, previous);
        write_instruction(host, row);
        previous = row;
    }
}

/* `first_spot` is the module's first. Returns why there is nothing to show, or NULL. */
static const char *write_host(struct host *host, size_t first_spot) {
    struct symbol_code code;
    if (host->module == NULL) {
        return "a recording holds no machine code for what is not in a file";
    }
    if (!symbol_module_function_code(host->module, host->location->address, &code)) {
        return "its file is not the one that was recorded, or does not say where the function ends";
    }
    if (!annotate_decode(&host->listing, &code, host->view->intel)) {
        return "only x86-64 and aarch64 code can be disassembled";
    }
    build_rows(host, first_spot);
    write_rows(host);
    free(host->rows.items);
    annotate_listing_free(&host->listing);
    return NULL;
}

void annotate_write_instructions(struct annotate_view *view, const struct annotate_subject *subject,
                                 struct symbolizer *symbolizer) {
    const struct annotate_spot *spots = subject->spots.items;
    bool *placed = memory_zeroed(subject->spots.count, sizeof(*placed));
    struct symbol_module *opened = NULL;
    const char *problem = NULL;
    for (size_t index = 0, first = 0; index < subject->spots.count; index++) {
        const struct profile_location *location = spots[index].location;
        const struct profile_module *module = &view->profile.modules.items[location->module];
        if (index == 0 || location->module != spots[first].location->module) {
            first = index;
            opened = module->kind == PROFILE_MODULE_FILE
                         ? symbolize_open_module(symbolizer, &view->profile, module)
                         : NULL;
        }
        struct host host = {.view = view,
                            .subject = subject,
                            .placed = placed,
                            .location = location,
                            .module = opened};
        const char *failure = placed[index] ? NULL : write_host(&host, first);
        problem = failure != NULL ? failure : problem;
    }
    if (problem != NULL) {
        fflush(stdout);
        message_warning("cannot show instructions of %s: %s", subject->function->name, problem);
    }
    free(placed);
}
