/* Field numbers are those of profile.proto in google/pprof. An id is our index plus 1.
 *
 * Each profile of a set has its own columns of values, and its samples have zeros in the others. */
#include "tools/export/pprof.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/analysis/estimate.h"
#include "tools/base/text.h"
#include "tools/export/columns.h"
#include "tools/export/export.h"
#include "tools/export/identifier.h"

enum { TOP_SAMPLE_TYPE = 1, TOP_SAMPLE, TOP_MAPPING, TOP_LOCATION, TOP_FUNCTION, TOP_STRING };
enum { TOP_TIME = 9, TOP_DURATION, TOP_PERIOD_TYPE, TOP_PERIOD, TOP_COMMENT, TOP_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_FILE = 5, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE };

enum { MOST_COMMENTS = 20 };
enum module_use { MODULE_UNUSED, MODULE_USED, MODULE_WITH_LINES };

struct encoder {
    const struct profile_set *profiles;
    const struct profile *profile; /* the one being added */
    size_t earlier_locations;      /* those of the profiles before it */
    size_t column_count;
    size_t *weight_columns; /* by profile; that of its count comes just before, if it has one */
    double carried_blocks;
    struct pprof_options options;
    struct protobuf *top;
    struct protobuf entry; /* the message being built, and one inside it */
    struct protobuf inner;
    struct intern_table strings;
    struct map functions; /* by function and file, as in pprof a line has no file of its own */
    bool *used_locations; /* one more than the profile has: the last stands for what is too deep */
    enum module_use *modules;
};

static void add_text_within(struct encoder *encoder, struct protobuf *message, unsigned field,
                            const char *text, bool is_cut) {
    if (text != NULL) {
        char *clean = text_clean(text, strlen(text));
        text_cut(clean, is_cut ? PPROF_CUT_TEXT_SIZE : SIZE_MAX);
        protobuf_number(message, field, intern_id(&encoder->strings, clean, strlen(clean)));
        free(clean);
    }
}

static void add_text(struct encoder *encoder, struct protobuf *message, unsigned field,
                     const char *text) {
    add_text_within(encoder, message, field, text, encoder->options.cuts_texts);
}

static void add_type(struct encoder *encoder, unsigned field, const char *name, const char *unit) {
    add_text(encoder, &encoder->entry, TYPE_NAME, name);
    add_text(encoder, &encoder->entry, TYPE_UNIT, unit);
    protobuf_nest(encoder->top, field, &encoder->entry);
}

static void add_sample_types(struct encoder *encoder, const struct profile *profile) {
    struct column_type count = columns_count_type(encoder->profiles, profile);
    struct column_type weight = columns_weight_type(encoder->profiles, profile);
    if (count.name != NULL) {
        add_type(encoder, TOP_SAMPLE_TYPE, count.name, count.unit);
        encoder->column_count++;
    }
    add_type(encoder, TOP_SAMPLE_TYPE, weight.name, weight.unit);
    encoder->weight_columns[profile - encoder->profiles->items] = encoder->column_count++;
    /* Otherwise pprof shows the last. */
    if (encoder->profiles->count > 1 && profile == profile_set_chosen(encoder->profiles)) {
        add_text(encoder, encoder->top, TOP_DEFAULT_TYPE, weight.name);
    }
    free(count.name);
    free(weight.name);
}

static void add_period(struct encoder *encoder, const struct profile *profile) {
    uint64_t period;
    struct column_type type = columns_period_type(encoder->profiles, profile, &period);
    add_type(encoder, TOP_PERIOD_TYPE, type.name, type.unit);
    protobuf_number(encoder->top, TOP_PERIOD, period);
    free(type.name);
}

static void add_times(struct encoder *encoder) {
    const struct profile *chosen = profile_set_chosen(encoder->profiles);
    uint64_t first_ns = chosen->first_ns;
    uint64_t last_ns = chosen->last_ns;
    bool has_samples = chosen->samples.count > 0;
    for (size_t index = 0; index < encoder->profiles->count; index++) {
        const struct profile *profile = &encoder->profiles->items[index];
        if (profile->samples.count > 0) {
            first_ns = has_samples ? MIN(first_ns, profile->first_ns) : profile->first_ns;
            last_ns = MAX(last_ns, profile->last_ns);
            has_samples = true;
        }
    }
    add_period(encoder, chosen);
    protobuf_number(encoder->top, TOP_TIME,
                    chosen->start_real_ns + first_ns + encoder->options.delay_ns);
    protobuf_number(encoder->top, TOP_DURATION, last_ns - first_ns);
}

static void add_comments(struct encoder *encoder) {
    struct intern_table said = {0};
    for (size_t index = 0; index < encoder->profiles->count; index++) {
        const struct profile *profile = &encoder->profiles->items[index];
        for (size_t note = 0; note < profile->notes.count && said.entries.count < MOST_COMMENTS;
             note++) {
            const char *text = profile->notes.items[note].text;
            size_t known = said.entries.count;
            if (intern_id(&said, text, strlen(text)) == known) {
                add_text_within(encoder, encoder->top, TOP_COMMENT, text,
                                encoder->options.for_server);
            }
        }
    }
    intern_free(&said);
}

static void add_header(struct encoder *encoder) {
    for (size_t index = 0; index < encoder->profiles->count; index++) {
        add_sample_types(encoder, &encoder->profiles->items[index]);
    }
    if (!profile_set_chosen(encoder->profiles)->is_folded) {
        add_times(encoder);
    }
    add_comments(encoder);
}

static void add_label(struct encoder *encoder, const char *key, const char *text, uint64_t number) {
    if (text != NULL ? *text != '\0' : number != 0) {
        add_text(encoder, &encoder->inner, LABEL_KEY, key);
        add_text(encoder, &encoder->inner, LABEL_TEXT, text);
        protobuf_number(&encoder->inner, LABEL_NUMBER, number);
        protobuf_nest(&encoder->entry, SAMPLE_LABEL, &encoder->inner);
    }
}

static bool keeps_label(const struct encoder *encoder, const char *key) {
    const struct intern_table *left_out = encoder->options.left_out_labels;
    return left_out == NULL || !intern_has(left_out, key);
}

static bool is_reserved(const struct profile *profile, const char *key) {
    static const char *const ours[] = {"process", "pid", "thread", "tid", "service_name"};
    for (size_t index = 0; index < COUNT_OF(ours); index++) {
        if (strcmp(key, ours[index]) == 0) {
            return true;
        }
    }
    return (profile->event_type.is_heap && strcmp(key, "bytes") == 0) ||
           !isalpha((unsigned char)key[0]) || strncmp(key, "pprof::", strlen("pprof::")) == 0;
}

/* A program's keys stay distinct from ours and from each other, whatever has to change in them. */
static void add_program_labels(struct encoder *encoder, const struct profile_label_set *set) {
    struct intern_table taken = {0};
    for (size_t index = 0; index < set->count; index++) {
        const char *given = set->labels[index].key;
        char *plain =
            encoder->options.for_server ? identifier_from(given) : memory_copy_string(given);
        bool is_taken = is_reserved(encoder->profile, plain) ||
                        (encoder->options.with_commands && strcmp(plain, "command") == 0);
        char *key = memory_format("%s%s", is_taken ? "label_" : "", plain);
        while (intern_id(&taken, key, strlen(key)) != index) {
            char *longer = memory_format("%s_", key);
            free(key);
            key = longer;
        }
        if (keeps_label(encoder, given)) {
            add_label(encoder, key, set->labels[index].value, 0);
        }
        free(key);
        free(plain);
    }
    intern_free(&taken);
}

static void add_labels(struct encoder *encoder, const struct profile_sample *sample) {
    const struct profile *profile = encoder->profile;
    const struct profile_thread *thread = &profile->threads.items[sample->thread];
    const struct profile_process *process = profile_sample_process(profile, sample);
    if (keeps_label(encoder, "process")) {
        add_label(encoder, "process", process->name, 0);
    }
    if (encoder->options.with_commands && keeps_label(encoder, "command")) {
        char *command = memory_copy_string(profile_sample_command(profile, sample));
        text_cut(command, PPROF_CUT_TEXT_SIZE);
        add_label(encoder, "command", command, 0);
        free(command);
    }
    if (!encoder->options.without_thread_names && keeps_label(encoder, "thread")) {
        add_label(encoder, "thread", thread->serial != 0 ? thread->name : "[no thread]", 0);
    }
    if (!encoder->options.for_server) {
        add_label(encoder, "pid", NULL, process->pid);
        add_label(encoder, "tid", NULL, thread->tid);
        add_label(encoder, "bytes", NULL,
                  profile->event_type.is_heap ? estimate_block_size(&sample->estimate) : 0);
    }
    add_program_labels(encoder, &profile->label_sets.items[sample->labels]);
}

static uint64_t count_of(struct encoder *encoder, const struct profile_sample *sample) {
    if (!encoder->profile->event_type.is_heap && !encoder->profile->event_type.is_lock) {
        return encoder->profile->imported_from != NULL ? (uint64_t)sample->estimate.blocks
                                                       : sample->count;
    }
    return columns_whole_count(sample->estimate.blocks, &encoder->carried_blocks);
}

static void add_values(struct encoder *encoder, const struct profile_sample *sample) {
    size_t index = (size_t)(encoder->profile - encoder->profiles->items);
    size_t first = index > 0 ? encoder->weight_columns[index - 1] + 1 : 0;
    size_t last = encoder->weight_columns[index];
    for (size_t column = 0; column < encoder->column_count; column++) {
        protobuf_varint(&encoder->inner, column == last    ? sample->weight
                                         : column == first ? count_of(encoder, sample)
                                                           : 0);
    }
    protobuf_nest(&encoder->entry, SAMPLE_VALUES, &encoder->inner);
}

static void add_sample(struct encoder *encoder, const struct profile_sample *sample) {
    const struct profile_stack *stacks = encoder->profile->stacks.items;
    size_t depth = 0;
    for (uint32_t stack = sample->stack; stack != PROFILE_EMPTY_STACK;) {
        bool is_cut = ++depth == encoder->options.most_depth && stacks[stack].depth > 1;
        size_t location = is_cut ? encoder->profile->locations.count : stacks[stack].location;
        encoder->used_locations[location] = true;
        protobuf_varint(&encoder->inner, encoder->earlier_locations + location + 1);
        stack = is_cut ? PROFILE_EMPTY_STACK : stacks[stack].parent;
    }
    protobuf_nest(&encoder->entry, SAMPLE_LOCATIONS, &encoder->inner);
    add_values(encoder, sample);
    if (!encoder->profile->is_folded) {
        add_labels(encoder, sample);
    }
    protobuf_nest(encoder->top, TOP_SAMPLE, &encoder->entry);
}

static uint64_t function_id(struct encoder *encoder, const struct profile_frame *frame) {
    const struct profile_function *function = &encoder->profile->functions.items[frame->function];
    const char *file = frame->file != NULL ? frame->file : function->file;
    size_t count = encoder->functions.count;
    uint64_t id = map_intern(&encoder->functions, frame->function, (uintptr_t)file, count) + 1;
    if (id > count) {
        struct protobuf *message = &encoder->inner;
        protobuf_number(message, FUNCTION_ID, id);
        add_text(encoder, message, FUNCTION_NAME, function->name);
        /* If the two are equal, pprof cuts everything in <> and () out of the name. */
        if (strcmp(function->linkage_name, function->name) != 0) {
            add_text(encoder, message, FUNCTION_SYSTEM_NAME, function->linkage_name);
        }
        add_text(encoder, message, FUNCTION_FILE, file);
        protobuf_number(message, FUNCTION_LINE, file == function->file ? function->line : 0);
        protobuf_nest(encoder->top, TOP_FUNCTION, message);
    }
    return id;
}

static void add_location(struct encoder *encoder, size_t index) {
    const struct profile_location *location = &encoder->profile->locations.items[index];
    protobuf_number(&encoder->entry, LOCATION_ID, encoder->earlier_locations + index + 1);
    protobuf_number(&encoder->entry, LOCATION_MAPPING, location->module + 1);
    if (location->module != PROFILE_NO_MODULE &&
        !profile_is_script(encoder->profile, location->module)) {
        uint64_t bias = encoder->profile->modules.items[location->module].bias;
        protobuf_number(&encoder->entry, LOCATION_ADDRESS, location->address + bias);
    }
    for (size_t depth = 0; depth < location->frame_count; depth++) {
        const struct profile_frame *frame = &location->frames[depth];
        uint64_t function = function_id(encoder, frame);
        protobuf_number(&encoder->inner, LINE_FUNCTION, function);
        protobuf_number(&encoder->inner, LINE_NUMBER, frame->line);
        protobuf_nest(&encoder->entry, LOCATION_LINE, &encoder->inner);
        if (encoder->modules[location->module] != MODULE_WITH_LINES) {
            encoder->modules[location->module] = frame->line > 0 ? MODULE_WITH_LINES : MODULE_USED;
        }
    }
    protobuf_nest(encoder->top, TOP_LOCATION, &encoder->entry);
}

static void add_cut_location(struct encoder *encoder) {
    uint64_t function = encoder->functions.count + 1;
    protobuf_number(&encoder->entry, FUNCTION_ID, function);
    add_text(encoder, &encoder->entry, FUNCTION_NAME, profile_mark_name(PROFILE_MARK_TRUNCATED));
    protobuf_nest(encoder->top, TOP_FUNCTION, &encoder->entry);
    protobuf_number(&encoder->entry, LOCATION_ID, encoder->profile->locations.count + 1);
    protobuf_number(&encoder->inner, LINE_FUNCTION, function);
    protobuf_nest(&encoder->entry, LOCATION_LINE, &encoder->inner);
    protobuf_nest(encoder->top, TOP_LOCATION, &encoder->entry);
}

static void add_mapping(struct encoder *encoder, size_t index) {
    const struct profile_module *module = &encoder->profile->modules.items[index];
    struct protobuf *message = &encoder->entry;
    char *build_id = memory_zeroed(module->build_id_size + 1, 2);
    for (size_t offset = 0; offset < module->build_id_size; offset++) {
        sprintf(build_id + 2 * offset, "%02x", module->build_id[offset]);
    }
    protobuf_number(message, MAPPING_ID, index + 1);
    protobuf_number(message, MAPPING_START, module->start);
    protobuf_number(message, MAPPING_LIMIT, module->end > module->start ? module->end : UINT64_MAX);
    add_text(encoder, message, MAPPING_FILE, *module->path != '\0' ? module->path : module->name);
    add_text(encoder, message, MAPPING_BUILD_ID, build_id);
    protobuf_number(message, MAPPING_HAS_FUNCTIONS, true);
    for (unsigned field = MAPPING_HAS_FILES; field <= MAPPING_HAS_INLINES; field++) {
        protobuf_number(message, field, encoder->modules[index] == MODULE_WITH_LINES);
    }
    protobuf_nest(encoder->top, TOP_MAPPING, message);
    free(build_id);
}

/* pprof takes the first mapping for the program. */
static void add_mappings(struct encoder *encoder) {
    const struct profile *profile = encoder->profile;
    for (int programs = 1; programs >= 0; programs--) {
        for (size_t index = 0; index < profile->modules.count; index++) {
            bool is_program = (profile->modules.items[index].flags & FORMAT_MODULE_IS_PROGRAM) != 0;
            if (encoder->modules[index] != MODULE_UNUSED && is_program == programs) {
                add_mapping(encoder, index);
            }
        }
    }
}

static void add_profile(struct encoder *encoder, const struct profile *profile) {
    size_t first = encoder->options.first_sample;
    size_t count = MIN(encoder->options.sample_count, profile->samples.count - first);
    encoder->profile = profile;
    encoder->carried_blocks = 0;
    encoder->used_locations = memory_zeroed(profile->locations.count + 1, sizeof(bool));
    for (size_t index = first; index < first + count; index++) {
        add_sample(encoder, &profile->samples.items[index]);
    }
    for (size_t index = 0; index < profile->locations.count; index++) {
        if (encoder->used_locations[index]) {
            add_location(encoder, index);
        }
    }
    /* Only pprof_encode cuts stacks, and it has one profile. */
    if (encoder->used_locations[profile->locations.count]) {
        add_cut_location(encoder);
    }
    encoder->earlier_locations += profile->locations.count;
    free(encoder->used_locations);
}

static void encode(struct protobuf *message, const struct profile_set *profiles,
                   struct pprof_options options) {
    struct encoder encoder = {
        .profiles = profiles,
        .options = options,
        .top = message,
        .weight_columns = memory_zeroed(profiles->count, sizeof(size_t)),
        .modules = memory_zeroed(profiles->items[0].modules.count, sizeof(enum module_use)),
    };
    intern_string(&encoder.strings, "");
    add_header(&encoder);
    for (size_t index = 0; index < profiles->count; index++) {
        add_profile(&encoder, &profiles->items[index]);
    }
    add_mappings(&encoder);
    for (size_t index = 0; index < encoder.strings.entries.count; index++) {
        const struct interned *string = &encoder.strings.entries.items[index];
        protobuf_bytes(message, TOP_STRING, string->text, string->size);
    }
    protobuf_free(&encoder.entry);
    protobuf_free(&encoder.inner);
    intern_free(&encoder.strings);
    map_free(&encoder.functions);
    free(encoder.weight_columns);
    free(encoder.modules);
}

void pprof_encode(struct protobuf *message, const struct profile *profile,
                  struct pprof_options options) {
    struct profile alone = *profile;
    encode(message, &(struct profile_set){.items = &alone, .count = 1}, options);
}

static bool write_pprof(const struct export_input *input, FILE *out) {
    struct protobuf message = {0};
    encode(&message, input->profiles, (struct pprof_options){.sample_count = SIZE_MAX});
    protobuf_gzip(&message);
    fwrite(message.bytes.items, 1, message.bytes.count, out);
    protobuf_free(&message);
    return true;
}

const struct exporter pprof_exporter = {
    .name = "pprof",
    .summary = "for go tool pprof and profile servers",
    .suffixes = {".pb.gz", ".pprof", ".pprof.gz", ".pb"},
    .scope = EXPORT_ALL_UNLESS_CHOSEN,
    .is_binary = true,
    .write = write_pprof,
};
