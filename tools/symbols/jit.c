#include "tools/symbols/jit.h"

#include <ctype.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/symbols/jit_lines.h"
#include "tools/symbols/jit_names.h"
#include "tools/symbols/paths.h"
#include "tools/symbols/range_index.h"

enum { MAX_LABEL_SIZE = 16 * 1024, DUMP_MAGIC = 0x4A695444 };
enum { DUMP_LOAD, DUMP_MOVE, DUMP_LINES };
enum { MAX_LINES_SIZE = 16 << 20 };
static const uint32_t V8_PADDING = 0xDEADBEEF;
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
    bool *is_from_dump; /* which says more than a map */
    bool is_dump_of_llvm;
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
        if (lookup->is_from_dump[i])
            continue;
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

struct loaded_code {
    const char *label;
    size_t first_line, end_line;
};

/* What is known of loaded code, for when it moves. Lines come before the load of their code. */
struct dump_state {
    struct intern_table labels;
    struct map code_by_index;
    ARRAY(struct loaded_code) codes;
    struct jit_lines lines;
    char *new_lines; /* the body of their record */
    size_t new_lines_size;
    enum jit_writer writer;
};

static void claim_code(struct lookup *lookup, uint64_t start, uint64_t size,
                       const struct dump_state *known, const struct loaded_code *code) {
    claim(lookup, start, size, code->label);
    size_t next = code->first_line;
    for (size_t i = addresses_lower_bound(lookup->addresses, lookup->count, start);
         i < lookup->count && lookup->addresses[i] - start < size; i++) {
        while (next < code->end_line &&
               known->lines.list.items[next].offset <= lookup->addresses[i] - start)
            next++;
        if (next > code->first_line && known->lines.list.items[next - 1].line != 0) {
            lookup->frames[i].file = known->lines.list.items[next - 1].file;
            lookup->frames[i].line = known->lines.list.items[next - 1].line;
        }
    }
}

static void read_lines(FILE *file, size_t size, struct dump_state *known) {
    known->new_lines_size = 0;
    if (size == 0 || size > MAX_LINES_SIZE)
        return;
    known->new_lines = memory_resize(known->new_lines, size, 1);
    known->new_lines_size = fread(known->new_lines, 1, size, file);
}

static bool read_load(struct lookup *lookup, FILE *file, size_t size, struct dump_state *known) {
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
    struct loaded_code code = {intern_string(&known->labels, lookup->label),
                               .first_line = known->lines.list.count};
    jit_lines_add(lookup->context,
                  &(struct jit_line_record){known->new_lines, known->new_lines_size, known->writer,
                                            load.address, load.size, code.label},
                  &known->lines);
    known->new_lines_size = 0;
    code.end_line = known->lines.list.count;
    map_set(&known->code_by_index, load.index, 0, (uint32_t)known->codes.count);
    *ARRAY_APPEND(known->codes) = code;
    claim_code(lookup, load.address, load.size, known, &code);
    return true;
}

static bool read_move(struct lookup *lookup, FILE *file, size_t size,
                      const struct dump_state *known) {
    struct dump_move move;
    if (size < sizeof move || fread(&move, sizeof move, 1, file) != 1)
        return false;
    uint32_t id = map_find(&known->code_by_index, move.index, 0);
    if (id < known->codes.count)
        claim_code(lookup, move.address, move.size, known, &known->codes.items[id]);
    return true;
}

static bool read_dump(struct lookup *lookup, FILE *file) {
    struct dump_header header;
    if (fread(&header, sizeof header, 1, file) != 1 || header.magic != DUMP_MAGIC ||
        header.size < sizeof header)
        return false;
    struct dump_state known = {.writer = header.padding == V8_PADDING ? JIT_WRITER_V8
                                         : lookup->is_dump_of_llvm    ? JIT_WRITER_LLVM
                                                                      : JIT_WRITER_OTHER};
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
        else if (sound && record.type == DUMP_LINES)
            read_lines(file, record.size - sizeof record, &known);
        offset += record.size;
    }
    intern_free(&known.labels);
    map_free(&known.code_by_index);
    free(known.codes.items);
    free(known.new_lines);
    free(known.lines.list.items);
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

/* LLVM and perf's JVMTI agent make a folder for each run in `base`/.debug/jit. */
static void read_dump_in_debug_folder(struct lookup *lookup, const char *base) {
    if (base == NULL || base[0] == '\0' || lookup->found_file)
        return;
    char *name = memory_format("%s/.debug/jit", base);
    char *path = path_in_sysroot(lookup->context->options.sysroot, name);
    DIR *folder = opendir(path);
    for (struct dirent *run;
         folder != NULL && !lookup->found_file && (run = readdir(folder)) != NULL;) {
        char *dump = memory_format("%s/jit-%" PRIu64 ".dump", run->d_name, lookup->process->pid);
        struct stat status;
        lookup->is_dump_of_llvm = strncmp(dump, "llvm-", strlen("llvm-")) == 0;
        if (fstatat(dirfd(folder), dump, &status, 0) == 0 && is_from_this_process(lookup, &status))
            read_file(lookup, memory_format("%s/%s", name, dump), read_dump);
        free(dump);
    }
    if (folder != NULL)
        closedir(folder);
    free(path);
    free(name);
}

static void read_any_dump(struct lookup *lookup) {
    const char *directories[] = {lookup->process->working_directory, "/tmp", getenv("JITDUMPDIR")};
    for (size_t i = 0; i < COUNT_OF(directories) && !lookup->found_file; i++) {
        if (directories[i] != NULL && directories[i][0] != '\0')
            read_file(
                lookup,
                memory_format("%s/jit-%" PRIu64 ".dump", directories[i], lookup->process->pid),
                read_dump);
    }
    read_dump_in_debug_folder(lookup, getenv("JITDUMPDIR"));
    read_dump_in_debug_folder(lookup, getenv("HOME"));
    read_dump_in_debug_folder(lookup, lookup->process->working_directory);
    read_dump_in_debug_folder(lookup, "/tmp"); /* Debian's LLVM */
    for (size_t i = 0; i < lookup->count; i++)
        lookup->is_from_dump[i] = lookup->frames[i].named;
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
                     "jit-PID.dump.");
}

void jit_resolve(struct symbol_context *context, const struct symbol_process_identity *process,
                 const uint64_t *addresses, size_t count, struct symbol_chain *chains) {
    struct lookup lookup = {.context = context,
                            .process = process,
                            .addresses = addresses,
                            .count = count,
                            .frames = memory_zeroed(count, sizeof *lookup.frames),
                            .reused = memory_zeroed(count, sizeof *lookup.reused),
                            .is_from_dump = memory_zeroed(count, sizeof *lookup.is_from_dump)};
    read_any_dump(&lookup);
    read_file(&lookup, memory_format("/tmp/perf-%" PRIu64 ".map", process->pid), read_map);
    warn_of_doubts(&lookup);
    for (size_t i = 0; i < count; i++) {
        if (!lookup.frames[i].named)
            lookup.frames[i] = context_unnamed_frame(context, "[jit]", addresses[i]);
        chains[i] = context_chain(context, &lookup.frames[i], 1);
    }
    free(lookup.frames);
    free(lookup.reused);
    free(lookup.is_from_dump);
}
