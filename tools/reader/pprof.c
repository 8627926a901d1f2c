#include "tools/reader/pprof.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/reader/pprof_file.h"
#include "tools/reader/pprof_types.h"

enum { TYPE_NAME = 1, TYPE_UNIT, TYPE_FIELDS };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_FIELDS };
enum { MAPPING_START = 2, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID };
enum { LOCATION_MAPPING = 2, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER, LINE_FIELDS };
enum { FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME, FUNCTION_FILE, FUNCTION_LINE, FUNCTION_FIELDS };
enum { MAX_LABELS = 64, MAX_KEY_SIZE = 1024, MAX_MAPPINGS = 1 << 16, MAX_BUILD_ID_SIZE = 64 };

#define DAMAGED "it is damaged"
#define NO_COLUMN SIZE_MAX

struct mapping {
    uint32_t module;
    uint64_t bias;
};

struct reading {
    struct import *import;
    struct pprof_file file;
    struct pprof_type types[IMPORT_MAX_EVENTS];
    size_t type_count;
    /* By position in the file. Strings and locations are filled in at their first use. */
    const char **strings;
    const char **clean_strings;
    uint32_t *locations; /* the profile's index plus 1 */
    struct mapping *mappings;
    struct symbol_frame *functions;

    const char *program;
    size_t weight_column;
    size_t count_column;
    uint64_t scale;
    uint64_t period; /* in the event's unit; 0 if the file gives none in that */
    bool has_period; /* a heap's is 0 if every call was recorded */
    ARRAY(uint32_t) stack;
};

/* A sample but for its stack. */
struct row {
    uint64_t weight;
    uint64_t count;
    const char *process;
    const char *thread;
    uint64_t pid;
    uint64_t tid;
    size_t label_count;
    struct profile_label labels[MAX_LABELS];
};

static const char *string_at(struct reading *reading, uint64_t index) {
    if (index >= reading->file.parts[PPROF_STRING].count) {
        import_refuse(reading->import, "it is cut off, or refers to a string that it lacks");
        return import_string(reading->import, "", 0);
    }
    if (reading->strings[index] == NULL) {
        struct cursor text = pprof_file_part(&reading->file, PPROF_STRING, index);
        reading->strings[index] = import_string(reading->import, text.next, cursor_left(&text));
    }
    return reading->strings[index];
}

static const char *string_or_null(struct reading *reading, uint64_t index) {
    const char *text = string_at(reading, index);
    return *text != '\0' ? text : NULL;
}

static const char *clean_string_at(struct reading *reading, uint64_t index) {
    const char *raw = string_at(reading, index);
    if (*raw != '\0' && reading->clean_strings[index] == NULL) {
        reading->clean_strings[index] = builder_text(reading->import->builder, raw, strlen(raw));
    }
    return *raw != '\0' ? reading->clean_strings[index] : import_string(reading->import, "", 0);
}

static void read_numbers(struct reading *reading, struct cursor message, uint64_t *numbers,
                         size_t count) {
    if (!pprof_read_numbers(message, numbers, count)) {
        import_refuse(reading->import, DAMAGED);
    }
}

static uint32_t find_entry(struct reading *reading, enum pprof_part part, uint64_t id) {
    uint32_t position = map_find(&reading->file.ids, part, id);
    if (position == MAP_ABSENT) {
        import_refuse(reading->import,
                      "it is cut off, or refers to a location or function that it lacks");
    }
    return position;
}

static struct pprof_type read_type(struct reading *reading, enum pprof_part part, size_t position) {
    uint64_t fields[TYPE_FIELDS];
    read_numbers(reading, pprof_file_part(&reading->file, part, position), fields, TYPE_FIELDS);
    return (struct pprof_type){clean_string_at(reading, fields[TYPE_NAME]),
                               clean_string_at(reading, fields[TYPE_UNIT])};
}

static bool start(struct reading *reading, const struct input *input) {
    const char *problem = pprof_file_load(&reading->file, input->descriptor);
    if (problem != NULL) {
        return import_refuse(reading->import, problem);
    }
    size_t strings = reading->file.parts[PPROF_STRING].count;
    reading->strings = memory_zeroed(strings, sizeof(*reading->strings));
    reading->clean_strings = memory_zeroed(strings, sizeof(*reading->clean_strings));
    reading->type_count = reading->file.parts[PPROF_SAMPLE_TYPE].count;
    if (reading->type_count == 0 || reading->type_count > IMPORT_MAX_EVENTS) {
        return import_refuse(reading->import, "it has no sample types, or more than 64");
    }
    for (size_t index = 0; index < reading->type_count; index++) {
        reading->types[index] = read_type(reading, PPROF_SAMPLE_TYPE, index);
    }
    return reading->import->problem == NULL;
}

static bool finish(struct reading *reading, const struct input *input) {
    pprof_file_free(&reading->file);
    free(reading->strings);
    free(reading->clean_strings);
    free(reading->locations);
    free(reading->mappings);
    free(reading->functions);
    free(reading->stack.items);
    return reading->import->problem == NULL || message_error("cannot read %s as a pprof file: %s",
                                                             input->path, reading->import->problem);
}

bool pprof_survey(struct import *import, const struct input *input, struct import_survey *survey) {
    struct reading reading = {.import = import};
    if (start(&reading, input)) {
        pprof_types_survey(import, survey, reading.types, reading.type_count,
                           clean_string_at(&reading, reading.file.numbers[PPROF_DEFAULT_TYPE]));
        uint64_t time_ns = reading.file.numbers[PPROF_TIME];
        survey->start_ns = time_ns <= INT64_MAX ? time_ns : 0;
    }
    return finish(&reading, input);
}

static void set_build_id(struct import *import, struct profile_module *module, const char *text) {
    uint8_t bytes[MAX_BUILD_ID_SIZE];
    size_t size = strnlen(text, 2 * sizeof(bytes)) / 2;
    if (size > 0 && text[2 * size] == '\0' && strspn(text, "0123456789abcdefABCDEF") == 2 * size) {
        for (size_t index = 0; index < size; index++) {
            const char digits[] = {text[2 * index], text[2 * index + 1], '\0'};
            bytes[index] = (uint8_t)strtoul(digits, NULL, 16);
        }
        module->build_id = (const uint8_t *)import_string(import, bytes, size);
        module->build_id_size = size;
    }
}

/* By pprof's convention the first mapping is the program. */
static void read_mappings(struct reading *reading) {
    struct import *import = reading->import;
    size_t count = reading->file.parts[PPROF_MAPPING].count;
    if (count > MAX_MAPPINGS) {
        count = import_refuse(import, "it has more than 65,536 mappings");
    }
    reading->mappings = memory_zeroed(count, sizeof(*reading->mappings));
    for (size_t index = 0; index < count && import->problem == NULL; index++) {
        uint64_t fields[MAPPING_BUILD_ID + 1];
        read_numbers(reading, pprof_file_part(&reading->file, PPROF_MAPPING, index), fields,
                     COUNT_OF(fields));
        struct profile_module module = {.flags = index == 0 ? FORMAT_MODULE_IS_PROGRAM : 0,
                                        .bias = fields[MAPPING_START] - fields[MAPPING_OFFSET],
                                        .end = fields[MAPPING_LIMIT]};
        module.start = module.bias;
        set_build_id(import, &module, string_at(reading, fields[MAPPING_BUILD_ID]));
        const char *path = string_at(reading, fields[MAPPING_FILE]);
        uint32_t found = import_module(import, path, module);
        reading->mappings[index] =
            (struct mapping){found, found != PROFILE_NO_MODULE ? module.bias : 0};
        if (index == 0 && found != PROFILE_NO_MODULE) {
            reading->program = import->builder->profile->modules.items[found].name;
        }
    }
}

/* A line has no file of its own in pprof, so a function with code from a second file is listed
 * again with that file and no first line. Such an entry is joined with the first. */
static void read_functions(struct reading *reading) {
    size_t count = reading->file.parts[PPROF_FUNCTION].count;
    struct map defined = {0};
    reading->functions = memory_zeroed(count, sizeof(*reading->functions));
    for (size_t index = 0; index < count; index++) {
        struct symbol_frame *function = &reading->functions[index];
        uint64_t fields[FUNCTION_FIELDS];
        read_numbers(reading, pprof_file_part(&reading->file, PPROF_FUNCTION, index), fields,
                     FUNCTION_FIELDS);
        function->linkage_name = string_or_null(reading, fields[FUNCTION_SYSTEM_NAME]);
        function->name = string_or_null(reading, fields[FUNCTION_NAME]);
        function->name = function->name != NULL ? function->name : function->linkage_name;
        function->file = string_or_null(reading, fields[FUNCTION_FILE]);
        function->definition_file = function->file;
        function->definition_line = (uint32_t)fields[FUNCTION_LINE];
        if (function->definition_line != 0) {
            map_set(&defined, (uintptr_t)function->name, (uintptr_t)function->linkage_name, index);
        }
    }
    for (size_t index = 0; index < count; index++) {
        struct symbol_frame *function = &reading->functions[index];
        uint32_t first =
            map_find(&defined, (uintptr_t)function->name, (uintptr_t)function->linkage_name);
        if (function->definition_line == 0 && function->file != NULL && first != MAP_ABSENT) {
            function->definition_file = reading->functions[first].definition_file;
            function->definition_line = reading->functions[first].definition_line;
        }
    }
    map_free(&defined);
}

static struct symbol_frame read_line(struct reading *reading, struct cursor message) {
    uint64_t fields[LINE_FIELDS];
    read_numbers(reading, message, fields, LINE_FIELDS);
    uint32_t function = fields[LINE_FUNCTION] != 0
                            ? find_entry(reading, PPROF_FUNCTION, fields[LINE_FUNCTION])
                            : MAP_ABSENT;
    struct symbol_frame frame =
        function != MAP_ABSENT ? reading->functions[function] : (struct symbol_frame){0};
    frame.line = fields[LINE_NUMBER] <= UINT32_MAX ? (uint32_t)fields[LINE_NUMBER] : 0;
    return frame;
}

static uint32_t read_location(struct reading *reading, uint32_t position) {
    struct cursor message = pprof_file_part(&reading->file, PPROF_LOCATION, position);
    uint64_t fields[LOCATION_LINE];
    read_numbers(reading, message, fields, LOCATION_LINE);
    uint32_t found = map_find(&reading->file.ids, PPROF_MAPPING, fields[LOCATION_MAPPING]);
    struct mapping mapping = found != MAP_ABSENT ? reading->mappings[found] : (struct mapping){0};
    struct symbol_frame frames[SYMBOL_MAX_FRAMES + 1];
    size_t count = 0;
    for (struct pprof_field field;
         count < COUNT_OF(frames) && pprof_next_field(&message, &field);) {
        if (field.number == LOCATION_LINE) {
            frames[count++] = read_line(reading, field.body);
        }
    }
    uint64_t address = fields[LOCATION_ADDRESS] != 0 ? fields[LOCATION_ADDRESS] - mapping.bias : 0;
    return import_location(reading->import, mapping.module, address, frames, count);
}

static uint32_t read_stack(struct reading *reading, struct cursor message) {
    struct import *import = reading->import;
    reading->stack.count = 0;
    for (struct pprof_field field; pprof_next_field(&message, &field);) {
        while (field.number == SAMPLE_LOCATIONS && cursor_left(&field.body) > 0 &&
               reading->stack.count <= IMPORT_MAX_DEPTH && import->problem == NULL) {
            uint32_t position = find_entry(reading, PPROF_LOCATION, cursor_number(&field.body));
            if (position == MAP_ABSENT) {
                break;
            }
            if (reading->locations[position] == 0) {
                reading->locations[position] = read_location(reading, position) + 1;
            }
            *ARRAY_APPEND(reading->stack) = reading->locations[position] - 1;
        }
    }
    return import_stack(import, reading->stack.items, reading->stack.count);
}

/* A block's size is left out: nearly every sample of a heap has another. */
static void read_label(struct reading *reading, struct cursor message, struct row *row) {
    uint64_t fields[LABEL_FIELDS];
    read_numbers(reading, message, fields, LABEL_FIELDS);
    const char *key = clean_string_at(reading, fields[LABEL_KEY]);
    const char *text = clean_string_at(reading, fields[LABEL_TEXT]);
    bool is_text = fields[LABEL_TEXT] != 0;
    if (is_text && strcmp(key, "process") == 0) {
        row->process = text;
    } else if (is_text && strcmp(key, "thread") == 0) {
        row->thread = text;
    } else if (!is_text && strcmp(key, "pid") == 0) {
        row->pid = fields[LABEL_NUMBER];
    } else if (!is_text && strcmp(key, "tid") == 0) {
        row->tid = fields[LABEL_NUMBER];
    } else if (row->label_count == MAX_LABELS) {
        import_refuse(reading->import, "a sample has more than 64 labels");
    } else if (strnlen(key, MAX_KEY_SIZE + 1) > MAX_KEY_SIZE) {
        import_refuse(reading->import, "the key of a label is longer than 1 KiB");
    } else if (is_text) {
        row->labels[row->label_count++] = (struct profile_label){key, text};
    } else if (strcmp(key, "bytes") != 0) {
        char digits[sizeof("-9223372036854775808")];
        int size = snprintf(digits, sizeof(digits), "%" PRId64, (int64_t)fields[LABEL_NUMBER]);
        row->labels[row->label_count++] =
            (struct profile_label){key, import_string(reading->import, digits, (size_t)size)};
    }
}

static bool read_row(struct reading *reading, struct cursor message, struct row *row) {
    size_t column = 0;
    for (struct pprof_field field; pprof_next_field(&message, &field);) {
        if (field.number == SAMPLE_LABEL) {
            read_label(reading, field.body, row);
        }
        for (; field.number == SAMPLE_VALUES && cursor_left(&field.body) > 0; column++) {
            uint64_t value = cursor_number(&field.body);
            row->weight = column == reading->weight_column ? value : row->weight;
            row->count = column == reading->count_column ? value : row->count;
        }
        message.failed |= field.body.failed;
    }
    if (message.failed || column != reading->type_count) {
        import_refuse(reading->import, "a sample does not have one value for each sample type");
    } else if (row->weight > INT64_MAX || row->count > INT64_MAX) {
        import_refuse(reading->import, "it has negative values, as the difference of two profiles "
                                       "does. Give the two to `xagent diff`");
    } else if (__builtin_mul_overflow(row->weight, reading->scale, &row->weight)) {
        import_refuse(reading->import, "a value is too large");
    }
    return reading->import->problem == NULL;
}

/* How many observations a row rests on, which is what a comparison's margins need. A heap's counts
 * are scaled up by the chance that a block of their size is sampled, so that is undone; without the
 * period, only one observation is certain. */
static uint64_t observations(const struct reading *reading, const struct row *row) {
    const struct unit_type *unit = reading->import->builder->profile->recorded_unit;
    if (reading->count_column == NO_COLUMN) {
        return reading->period > 0    ? MAX(row->weight / reading->period, 1)
               : unit == &unit_events ? row->weight
                                      : 1;
    }
    if (unit == &unit_bytes && !reading->has_period) {
        return 1;
    }
    if (unit != &unit_bytes || reading->period <= 1 || row->count == 0) {
        return row->count;
    }
    double chance = -expm1(-(double)row->weight / (double)row->count / (double)reading->period);
    return (uint64_t)fmax(round((double)row->count * chance), 1);
}

static void read_sample(struct reading *reading, struct cursor message) {
    struct import *import = reading->import;
    struct profile *profile = import->builder->profile;
    struct row row = {.process = reading->program};
    if (!read_row(reading, message, &row)) {
        return;
    }
    const char *thread = row.thread != NULL ? row.thread : row.process;
    struct profile_sample sample = {
        .thread = import_thread(import, import_process(import, row.pid, row.process), row.tid,
                                strcmp(thread, "[no thread]") != 0 ? thread : NULL),
        .weight = row.weight,
        .count = observations(reading, &row),
    };
    uint64_t counted = reading->count_column != NO_COLUMN ? row.count : sample.count;
    if ((row.weight > 0 || row.count > 0) && import_tally(import, &sample, counted) &&
        (counted > 0 || !profile->is_counted)) {
        sample.stack = read_stack(reading, message);
        sample.labels = builder_label_set(import->builder, row.labels, row.label_count);
        builder_sample(import->builder, &sample);
        /* These labels mark an export of ours, whose heap is then charged as its recording's. */
        profile->charges_own_code |=
            row.pid != 0 && row.thread != NULL && profile->recorded_unit == &unit_bytes;
    }
}

static void find_columns(struct reading *reading, const struct import_event *event) {
    reading->weight_column = reading->count_column = NO_COLUMN;
    for (size_t column = reading->type_count; event != NULL && column-- > 0;) {
        if (reading->types[column].name == event->spelling) {
            reading->weight_column = column;
            reading->count_column = event->count_spelling != NULL ? column - 1 : NO_COLUMN;
            pprof_types_unit(reading->types[column].unit, &reading->scale);
        }
    }
    uint64_t scale;
    if (event != NULL && reading->file.parts[PPROF_PERIOD_TYPE].count > 0) {
        struct pprof_type type = read_type(reading, PPROF_PERIOD_TYPE, 0);
        if (pprof_types_unit(type.unit, &scale) == event->unit &&
            (type.name == event->spelling || event->unit == &unit_bytes)) {
            reading->period = reading->file.numbers[PPROF_PERIOD] * scale;
            reading->has_period = true;
        }
    }
    if (event != NULL && reading->import->builder->profile->is_counted &&
        reading->count_column == NO_COLUMN && reading->period == 0 && event->unit != &unit_events) {
        import_refuse(reading->import, "it has no counts of this event for --count to show");
    }
}

bool pprof_read(struct import *import, const struct input *input,
                const struct import_survey *survey) {
    struct profile *profile = import->builder->profile;
    struct reading reading = {.import = import};
    if (!start(&reading, input)) {
        return finish(&reading, input);
    }
    reading.program = intern_string(&profile->strings, profile_mark_name(PROFILE_MARK_UNKNOWN));
    reading.locations = memory_zeroed(reading.file.parts[PPROF_LOCATION].count, sizeof(uint32_t));
    find_columns(&reading, import_chosen_event(import, survey));
    read_mappings(&reading);
    read_functions(&reading);
    size_t count = reading.file.parts[PPROF_SAMPLE].count;
    for (size_t index = 0; index < count && import->problem == NULL; index++) {
        message_progress("reading", input->path, index, count);
        read_sample(&reading, pprof_file_part(&reading.file, PPROF_SAMPLE, index));
    }
    uint64_t duration_ns = reading.file.numbers[PPROF_DURATION];
    if (survey->start_ns > 0 && duration_ns <= INT64_MAX) {
        profile->last_ns = MAX(profile->last_ns, survey->start_ns - import->start_ns + duration_ns);
    }
    return finish(&reading, input);
}
