#include "tools/symbols/jit.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/symbols/jit_names.h"
#include "tools/symbols/paths.h"
#include "tools/symbols/range_index.h"

enum { MAX_LABEL_SIZE = 16 * 1024, DUMP_MAGIC = 0x4A695444, DUMP_LOAD = 0, DUMP_MOVE = 1 };
/* File times are coarse, and a runtime may finish its map after the agent has seen the exit. */
static const uint64_t EARLY_SLACK_NS = UINT64_C(2000000000);
static const uint64_t LATE_SLACK_NS = UINT64_C(10000000000);

struct dump_header {
    uint32_t magic, version, size, machine, padding, pid;
    uint64_t time, flags;
};

struct dump_record {
    uint32_t type, size;
    uint64_t time;
};

struct dump_load {
    uint32_t pid, tid;
    uint64_t virtual_address, address, size, index;
};

struct dump_move {
    uint32_t pid, tid;
    uint64_t virtual_address, old_address, address, size, index;
};

/* The files can be far larger than the profile, so they stream past the sampled addresses. */
struct lookup {
    struct symbol_context *context;
    const struct symbol_process_identity *process;
    const uint64_t *addresses;
    size_t count;
    struct symbol_frame *frames;
    bool *reused;
    bool found_file;
    char label[MAX_LABEL_SIZE];
};

static void claim(struct lookup *lookup, uint64_t start, uint64_t size, const char *label) {
    size_t i = addresses_lower_bound(lookup->addresses, lookup->count, start);
    if (i == lookup->count || lookup->addresses[i] - start >= size || label[0] == '\0')
        return;
    struct symbol_frame frame = jit_names_frame(lookup->context, label);
    frame.start = start;
    for (; i < lookup->count && lookup->addresses[i] - start < size; i++) {
        if (lookup->frames[i].named && lookup->frames[i].full_name != frame.full_name)
            lookup->reused[i] = true;
        lookup->frames[i] = frame;
    }
}

static bool read_hex(char **text, uint64_t *value) {
    char *start = *text + strspn(*text, " \t");
    *value = strtoull(start, text, 16);
    return isxdigit((unsigned char)*start) && (**text == ' ' || **text == '\t');
}

/* Reads a line, cut to the size of the buffer. False at the end of the file. */
static bool read_line(FILE *file, char *line, size_t capacity) {
    size_t size = 0;
    int character;
    while ((character = getc_unlocked(file)) != EOF && character != '\n') {
        if (size + 1 < capacity)
            line[size++] = (char)character;
    }
    bool has_line = size > 0 || character != EOF;
    while (size > 0 && isspace((unsigned char)line[size - 1]))
        size--;
    line[size] = '\0';
    return has_line;
}

/* Lines are `START SIZE label`. */
static bool read_map(struct lookup *lookup, FILE *file) {
    bool sound = true;
    while (read_line(file, lookup->label, sizeof lookup->label)) {
        char *next = lookup->label;
        uint64_t start = 0;
        uint64_t size = 0;
        if (read_hex(&next, &start) && read_hex(&next, &size))
            claim(lookup, start, size, next + strspn(next, " \t"));
        else if (lookup->label[0] != '\0')
            sound = false;
    }
    return sound;
}

/* The labels of loaded code, for when it moves. */
struct dump_labels {
    struct intern_table labels;
    struct map id_by_index;
};

static bool read_load(struct lookup *lookup, FILE *file, size_t size, struct dump_labels *known) {
    struct dump_load load;
    if (size <= sizeof load || fread(&load, sizeof load, 1, file) != 1 ||
        load.size >= size - sizeof load)
        return false;
    size_t label_size = size - sizeof load - load.size;
    if (label_size >= sizeof lookup->label)
        label_size = sizeof lookup->label - 1;
    if (fread(lookup->label, label_size, 1, file) != 1)
        return false;
    lookup->label[label_size] = '\0';
    map_set(&known->id_by_index, load.index, 0,
            intern_id(&known->labels, lookup->label, strlen(lookup->label)));
    claim(lookup, load.address, load.size, lookup->label);
    return true;
}

static bool read_move(struct lookup *lookup, FILE *file, size_t size,
                      const struct dump_labels *known) {
    struct dump_move move;
    if (size < sizeof move || fread(&move, sizeof move, 1, file) != 1)
        return false;
    uint32_t id = map_find(&known->id_by_index, move.index, 0);
    if (id < known->labels.entries.count)
        claim(lookup, move.address, move.size, known->labels.entries.items[id].text);
    return true;
}

static bool read_dump(struct lookup *lookup, FILE *file) {
    struct dump_header header;
    if (fread(&header, sizeof header, 1, file) != 1 || header.magic != DUMP_MAGIC ||
        header.size < sizeof header)
        return false;
    struct dump_labels known = {0};
    struct dump_record record;
    off_t offset = header.size;
    bool sound = true;
    while (sound && fseeko(file, offset, SEEK_SET) == 0 &&
           fread(&record, sizeof record, 1, file) == 1) {
        sound = record.size >= sizeof record;
        if (sound && record.type == DUMP_LOAD)
            sound = read_load(lookup, file, record.size - sizeof record, &known);
        else if (sound && record.type == DUMP_MOVE)
            sound = read_move(lookup, file, record.size - sizeof record, &known);
        offset += record.size;
    }
    intern_free(&known.labels);
    map_free(&known.id_by_index);
    return sound && fseeko(file, 0, SEEK_END) == 0 && ftello(file) == offset;
}

static bool is_from_this_process(const struct lookup *lookup, const struct stat *status) {
    uint64_t modified = path_modified_ns(status);
    uint64_t ended = lookup->process->ended_ns;
    /* A copy in a sysroot may have been made at any later time. */
    bool too_late =
        ended != 0 && modified > ended + LATE_SLACK_NS && lookup->context->options.sysroot == NULL;
    return modified + EARLY_SLACK_NS >= lookup->process->started_ns && !too_late;
}

/* Frees `name`. */
static void read_file(struct lookup *lookup, char *name,
                      bool (*read_entries)(struct lookup *lookup, FILE *file)) {
    char *path = path_in_sysroot(lookup->context->options.sysroot, name);
    const char *problem = NULL;
    struct stat status;
    int descriptor = path_open_regular(path, &status, &problem);
    FILE *file = descriptor >= 0 ? fdopen(descriptor, "r") : NULL;
    if (file != NULL) {
        if (!is_from_this_process(lookup, &status))
            problem = "its time shows that another process with this pid wrote it";
        else
            problem = read_entries(lookup, file) ? NULL : "it is truncated or corrupt";
        fclose(file);
    } else if (descriptor >= 0) {
        close(descriptor);
    }
    if (problem != NULL)
        context_warn(lookup->context,
                     "names of generated code are missing from %s (%s). Record again, with --pack "
                     "to keep them.",
                     path, problem);
    lookup->found_file = lookup->found_file || file != NULL || problem != NULL;
    free(path);
    free(name);
}

static void warn_of_doubts(const struct lookup *lookup) {
    size_t reused = 0;
    for (size_t i = 0; i < lookup->count; i++)
        reused += lookup->reused[i];
    if (reused > 0)
        context_warn(lookup->context,
                     "process %" PRIu64
                     " reused %zu of its %zu sampled addresses of generated code "
                     "for other functions; they are named after the last one.",
                     lookup->process->pid, reused, lookup->count);
    if (!lookup->found_file)
        context_warn(lookup->context,
                     "generated code has no names, as its process left no /tmp/perf-PID.map or "
                     "jit-PID.dump. Run node with --perf-basic-prof, or java with "
                     "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit. If it has no JIT, "
                     "--unwind fp has misread its stack.");
}

void jit_resolve(struct symbol_context *context, const struct symbol_process_identity *process,
                 const uint64_t *addresses, size_t count, struct symbol_chain *chains) {
    struct lookup lookup = {.context = context,
                            .process = process,
                            .addresses = addresses,
                            .count = count,
                            .frames = memory_zeroed(count, sizeof *lookup.frames),
                            .reused = memory_zeroed(count, sizeof *lookup.reused)};
    const char *directories[] = {process->working_directory, "/tmp"};
    for (size_t i = 0; i < COUNT_OF(directories) && !lookup.found_file; i++) {
        if (directories[i] != NULL && directories[i][0] != '\0')
            read_file(&lookup,
                      memory_format("%s/jit-%" PRIu64 ".dump", directories[i], process->pid),
                      read_dump);
    }
    read_file(&lookup, memory_format("/tmp/perf-%" PRIu64 ".map", process->pid), read_map);
    warn_of_doubts(&lookup);
    for (size_t i = 0; i < count; i++) {
        if (!lookup.frames[i].named)
            lookup.frames[i] = context_unnamed_frame(context, "[jit]", addresses[i]);
        chains[i] = context_chain(context, &lookup.frames[i], 1);
    }
    free(lookup.frames);
    free(lookup.reused);
}
