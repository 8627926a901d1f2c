#include "tools/analysis/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "tools/analysis/charges.h"
#include "tools/base/text.h"

const char *const table_key_names[TABLE_KEY_COUNT + 1] = {
    "function", "line",    "file",    "module", "thread",
    "process",  "program", "command", "label",  "lock",
};

struct tally {
    struct table *table;
    const struct profile *profile;
    enum table_key key;
    const char *label; /* the only key that makes rows; NULL for all */
    struct map rows;
    struct map counted_pids; /* by row */
    size_t *first_row;       /* by location: where its frames start in `frame_rows` */
    uint32_t *frame_rows;
    uint32_t *on_stack; /* by row: how often the stack being visited holds it */
};

struct stack_node {
    struct table_amount below; /* its own samples and its descendants' */
    uint32_t first_child;
    uint32_t next_sibling;
};

static void add_amount(struct table_amount *sum, struct table_amount amount) {
    sum->weight += amount.weight;
    sum->samples += amount.samples;
    profile_estimate_add(&sum->estimate, &amount.estimate);
}

/* A new row has no name yet. */
static struct table_row *find_row(struct tally *tally, uint64_t first, uint64_t second,
                                  uint32_t subject) {
    struct table *table = tally->table;
    uint32_t index = map_intern(&tally->rows, first, second, table->rows.count);
    if (index == table->rows.count) {
        *ARRAY_APPEND(table->rows) = (struct table_row){.subject = subject, .order = index};
    }
    return &table->rows.items[index];
}

__attribute__((format(printf, 3, 4))) static struct table_row *
named(struct tally *tally, struct table_row *row, const char *format, ...) {
    if (row->name == NULL) {
        va_list arguments;
        va_start(arguments, format);
        char *text = memory_vformat(format, arguments);
        va_end(arguments);
        char *clean = text_clean(text, strlen(text));
        row->name = arena_copy(&tally->table->names, clean, strlen(clean));
        free(clean);
        free(text);
    }
    return row;
}

static struct table_row *frame_row(struct tally *tally, const struct profile_location *location,
                                   const struct profile_frame *frame) {
    const struct profile_function *function = &tally->profile->functions.items[frame->function];
    const struct profile_module *module = &tally->profile->modules.items[location->module];
    const char *place = *module->name != '\0' ? module->name : "[unknown]";
    uint32_t id = frame->function;
    bool is_no_code = location->mark != PROFILE_MARK_NONE ||
                      (module->kind == PROFILE_MODULE_SCRIPT && frame->file == NULL);
    if (tally->key == TABLE_BY_FUNCTION || (tally->key == TABLE_BY_LINE && is_no_code)) {
        struct table_row *row = find_row(tally, 0, id, id);
        row->name = function->name;
        return row;
    }
    if (tally->key == TABLE_BY_LINE) {
        return frame->file == NULL
                   ? named(tally, find_row(tally, 0, id, id), "%s:?", function->name)
                   : named(tally, find_row(tally, (uintptr_t)frame->file, frame->line, id),
                           "%s:%" PRIu32, frame->file, frame->line);
    }
    uint32_t subject = tally->key == TABLE_BY_MODULE ? location->module : id;
    if (location->mark != PROFILE_MARK_NONE) {
        return named(tally, find_row(tally, (uintptr_t)function->name, 0, subject), "%s",
                     function->name);
    }
    if (tally->key == TABLE_BY_MODULE) {
        const char *identity = *module->path != '\0' ? module->path : module->name;
        return named(tally, find_row(tally, (uintptr_t)identity, 0, subject), "%s", place);
    }
    return frame->file == NULL
               ? named(tally, find_row(tally, (uintptr_t)module->name, 1, id), "%s:?", place)
               : named(tally, find_row(tally, (uintptr_t)frame->file, 0, id), "%s", frame->file);
}

static void assign_frames_to_rows(struct tally *tally) {
    const struct profile *profile = tally->profile;
    tally->first_row = memory_zeroed(profile->locations.count + 1, sizeof(*tally->first_row));
    size_t frame_count = 0;
    for (size_t index = 0; index < profile->locations.count; index++) {
        frame_count += profile->locations.items[index].frame_count;
        tally->first_row[index + 1] = frame_count;
    }
    tally->frame_rows = memory_zeroed(frame_count, sizeof(*tally->frame_rows));
    for (size_t index = 0; index < profile->locations.count; index++) {
        const struct profile_location *location = &profile->locations.items[index];
        for (size_t depth = 0; depth < location->frame_count; depth++) {
            struct table_row *row = frame_row(tally, location, &location->frames[depth]);
            row->inlined |= location->frames[depth].inlined && tally->key <= TABLE_BY_LINE;
            tally->frame_rows[tally->first_row[index] + depth] = row->order;
        }
    }
}

static void enter_stack(struct tally *tally, uint32_t stack, struct table_amount below) {
    uint32_t location = tally->profile->stacks.items[stack].location;
    for (size_t next = tally->first_row[location]; next < tally->first_row[location + 1]; next++) {
        uint32_t row = tally->frame_rows[next];
        if (tally->on_stack[row]++ == 0) {
            add_amount(&tally->table->rows.items[row].total, below);
        }
    }
}

static void leave_stack(struct tally *tally, uint32_t stack) {
    uint32_t location = tally->profile->stacks.items[stack].location;
    for (size_t next = tally->first_row[location]; next < tally->first_row[location + 1]; next++) {
        tally->on_stack[tally->frame_rows[next]]--;
    }
}

/* One walk of the prefix tree, so the time does not grow with the depth of the stacks. A row gets
 * all that lies below its outermost appearance, which counts recursion once. */
static void add_totals(struct tally *tally, struct stack_node *nodes) {
    const struct profile_stack *stacks = tally->profile->stacks.items;
    for (uint32_t stack = (uint32_t)tally->profile->stacks.count - 1; stack > 0; stack--) {
        struct stack_node *parent = &nodes[stacks[stack].parent];
        add_amount(&parent->below, nodes[stack].below);
        nodes[stack].next_sibling = parent->first_child;
        parent->first_child = stack;
    }
    for (uint32_t stack = nodes[PROFILE_EMPTY_STACK].first_child; stack != PROFILE_EMPTY_STACK;) {
        enter_stack(tally, stack, nodes[stack].below);
        uint32_t next = nodes[stack].first_child;
        for (; next == PROFILE_EMPTY_STACK && stack != PROFILE_EMPTY_STACK;
             stack = stacks[stack].parent) {
            leave_stack(tally, stack);
            next = nodes[stack].next_sibling;
        }
        stack = next;
    }
}

static void tally_code(struct tally *tally) {
    const struct profile *profile = tally->profile;
    assign_frames_to_rows(tally);
    struct stack_node *nodes = memory_zeroed(profile->stacks.count, sizeof(*nodes));
    struct charge *charges = charges_find(profile);
    tally->on_stack = memory_zeroed(tally->table->rows.count, sizeof(*tally->on_stack));
    for (size_t index = 0; index < profile->samples.count; index++) {
        const struct profile_sample *sample = &profile->samples.items[index];
        struct table_amount amount = {sample->weight, sample->count, sample->estimate};
        struct charge charge = tally->key == TABLE_BY_MODULE ? (struct charge){sample->stack, 0}
                                                             : charges[sample->stack];
        size_t leaf = tally->first_row[profile->stacks.items[charge.stack].location] + charge.frame;
        add_amount(&tally->table->rows.items[tally->frame_rows[leaf]].self, amount);
        add_amount(&nodes[sample->stack].below, amount);
    }
    add_totals(tally, nodes);
    free(charges);
    free(nodes);
    free(tally->on_stack);
    free(tally->first_row);
    free(tally->frame_rows);
}

static void add_owned(struct table_row *row, const struct profile_sample *sample) {
    add_amount(&row->self, (struct table_amount){sample->weight, sample->count, sample->estimate});
    row->total = row->self;
}

static void tally_by_name(struct tally *tally, const struct profile_sample *sample,
                          const char *name) {
    uint32_t index = tally->profile->threads.items[sample->thread].process;
    const struct profile_process *process = &tally->profile->processes.items[index];
    struct table_row *row = find_row(tally, (uintptr_t)name, 0, index);
    size_t known = tally->counted_pids.count;
    map_set(&tally->counted_pids, (uint64_t)row->order << 32 | process->pid, process->run, 0);
    row->processes += tally->counted_pids.count > known;
    row->name = name;
    add_owned(row, sample);
}

static void tally_labels(struct tally *tally, const struct profile_sample *sample) {
    const struct profile_label_set *set = &tally->profile->label_sets.items[sample->labels];
    bool has_row = false;
    for (size_t index = 0; index < set->count; index++) {
        const struct profile_label *label = &set->labels[index];
        if (tally->label == NULL || strcmp(label->key, tally->label) == 0) {
            struct table_row *row =
                find_row(tally, (uintptr_t)label->key, (uintptr_t)label->value, PROFILE_NONE);
            add_owned(named(tally, row, "%s=%s", label->key, label->value), sample);
            has_row = true;
        }
    }
    if (!has_row) {
        add_owned(named(tally, find_row(tally, 0, 0, PROFILE_NONE), "[no label]"), sample);
    }
}

static void tally_owner(struct tally *tally, const struct profile_sample *sample) {
    const struct profile *profile = tally->profile;
    const struct profile_thread *thread = &profile->threads.items[sample->thread];
    const struct profile_process *process = &profile->processes.items[thread->process];
    if (tally->key == TABLE_BY_THREAD) {
        struct table_row *row = find_row(tally, sample->thread, 0, sample->thread);
        row->name = thread->serial != 0 ? thread->name : "[no thread]";
        add_owned(row, sample);
    } else if (tally->key == TABLE_BY_PROCESS) {
        struct table_row *row =
            find_row(tally, (uintptr_t)process->name, process->pid, thread->process);
        row->name = process->name;
        add_owned(row, sample);
    } else if (tally->key == TABLE_BY_PROGRAM) {
        tally_by_name(tally, sample, process->name);
    } else if (tally->key == TABLE_BY_COMMAND) {
        tally_by_name(tally, sample, profile_sample_command(profile, sample));
    } else {
        tally_labels(tally, sample);
    }
}

static int compare_rows(const void *left_pointer, const void *right_pointer, void *by_total) {
    const struct table_row *left = left_pointer;
    const struct table_row *right = right_pointer;
    bool self_decides = left->self.weight != right->self.weight &&
                        (!*(bool *)by_total || left->total.weight == right->total.weight);
    if (self_decides) {
        return left->self.weight > right->self.weight ? -1 : 1;
    }
    if (left->total.weight != right->total.weight) {
        return left->total.weight > right->total.weight ? -1 : 1;
    }
    int by_name = strcmp(left->name, right->name);
    return by_name != 0 ? by_name : (left->order > right->order) - (left->order < right->order);
}

static void sort_rows(struct table *table, bool by_total) {
    if (table->rows.count > 0) {
        qsort_r(table->rows.items, table->rows.count, sizeof(struct table_row), compare_rows,
                &by_total);
    }
}

void table_sort_by_total(struct table *table) {
    sort_rows(table, true);
}

static void build(struct tally tally) {
    *tally.table = (struct table){0};
    if (tally.key <= TABLE_BY_MODULE) {
        tally_code(&tally);
    } else {
        for (size_t index = 0; index < tally.profile->samples.count; index++) {
            tally_owner(&tally, &tally.profile->samples.items[index]);
        }
    }
    map_free(&tally.rows);
    map_free(&tally.counted_pids);
    sort_rows(tally.table, false);
}

void table_build(struct table *table, const struct profile *profile, enum table_key key) {
    build((struct tally){.table = table, .profile = profile, .key = key});
}

void table_build_by_label(struct table *table, const struct profile *profile, const char *label) {
    build(
        (struct tally){.table = table, .profile = profile, .key = TABLE_BY_LABEL, .label = label});
}

void table_free(struct table *table) {
    free(table->rows.items);
    arena_free(&table->names);
}
