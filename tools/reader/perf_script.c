#include "tools/reader/perf_script.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "tools/base/message.h"
#include "tools/profile/slices.h"
#include "tools/reader/lines.h"
#include "tools/reader/perf_line.h"

#define SIDE_RECORD "PERF_RECORD_"
#define LOST_RECORD SIDE_RECORD "LOST lost "
#define MODIFIERS "ukhpPGHSDIWebR"

struct frame {
    uint64_t address;
    const char *module;
    struct symbol_frame names;
};

struct sample {
    enum { SAMPLE_NONE, SAMPLE_OPEN, SAMPLE_SIDE_RECORD } state;
    struct perf_heading heading; /* its texts are gone with its line */
    uint64_t line;
    const char *command;
    const char *event;
    bool is_sure; /* that its first line was a heading */
    bool is_wanted;
    bool has_chain;
};

struct reading {
    struct import *import;
    struct line_reader lines;
    struct import_survey *survey;      /* in the first pass */
    const struct import_event *chosen; /* in the second; NULL if the file lacks it */
    struct sample sample;
    ARRAY(struct frame) frames;
    ARRAY(uint32_t) locations;
    struct map modules;   /* by path */
    struct map processes; /* the latest of each pid; without pids, that of each command */
    struct map periods;   /* by event: whether it has them */
    uint64_t lost;
};

static const char *keep(struct reading *reading, struct perf_text text) {
    return text.size > 0 ? import_string(reading->import, text.start, text.size) : NULL;
}

/* cycles:u and cpu/cycles/u are cycles, and perf's clocks measure what xagent calls cpu. */
static struct import_event describe_event(struct builder *builder, const char *spelling,
                                          bool has_period) {
    struct perf_text name = {spelling, strlen(spelling)};
    const char *colon = strrchr(spelling, ':');
    if (colon != NULL && colon > spelling && colon[1 + strspn(colon + 1, MODIFIERS)] == '\0') {
        name.size = (size_t)(colon - spelling);
    }
    const char *slash = memchr(name.start, '/', name.size);
    struct perf_text base = {spelling, slash != NULL ? (size_t)(slash - spelling) : name.size};
    bool is_clock =
        has_period && (perf_text_is(base, "cpu-clock") || perf_text_is(base, "task-clock"));
    name = is_clock ? (struct perf_text){"cpu", strlen("cpu")} : name;
    return (struct import_event){.name = builder_text(builder, name.start, name.size),
                                 .spelling = spelling,
                                 .unit = is_clock ? &unit_nanoseconds : &unit_events};
}

static void survey_sample(struct reading *reading) {
    struct import_survey *survey = reading->survey;
    const struct perf_heading *heading = &reading->sample.heading;
    const char *event = reading->sample.event;
    bool is_first = survey->events.count == 0;
    survey->has_times = heading->has_time && (is_first || survey->has_times);
    survey->start_ns = is_first ? heading->time_ns : MIN(survey->start_ns, heading->time_ns);
    if (map_intern(&reading->periods, (uintptr_t)event, 0, heading->has_period) !=
        heading->has_period) {
        import_refuse(reading->import, "only some samples of its event have a period");
    } else if (reading->periods.count > IMPORT_MAX_EVENTS) {
        import_refuse(reading->import, "there are more than 64 events");
    } else if (reading->periods.count > survey->events.count) {
        *ARRAY_APPEND(survey->events) =
            describe_event(reading->import->builder, event, heading->has_period);
    }
}

/* perf names threads, not processes, and prints no pid unless it is asked to. Then each command
 * stands for a process. Otherwise a main thread names its process, which an exec makes anew. */
static uint32_t find_thread(struct reading *reading) {
    const struct perf_heading *heading = &reading->sample.heading;
    const char *command = reading->sample.command;
    uint64_t key = heading->has_pid ? heading->pid : (uintptr_t)command;
    uint32_t process = map_find(&reading->processes, key, heading->has_pid);
    if (process == MAP_ABSENT || (heading->has_pid && heading->tid == heading->pid)) {
        process = import_process(reading->import, heading->pid, command);
        map_set(&reading->processes, key, heading->has_pid, process);
    }
    return import_thread(reading->import, process, heading->tid, command);
}

static uint32_t find_module(struct reading *reading, const char *path) {
    uint32_t module = map_find(&reading->modules, (uintptr_t)path, 0);
    if (module == MAP_ABSENT) {
        module = path != NULL ? import_module(reading->import, path, (struct profile_module){0})
                              : PROFILE_NO_MODULE;
        map_set(&reading->modules, (uintptr_t)path, 0, module);
    }
    return module;
}

/* The frames that are inlined at one address, and their real function, are one location. */
static uint32_t find_stack(struct reading *reading) {
    struct import *import = reading->import;
    const struct frame *frames = reading->frames.items;
    struct symbol_frame chain[SYMBOL_MAX_FRAMES + 1];
    size_t count = 0;
    reading->locations.count = 0;
    for (size_t index = 0; index < reading->frames.count; index++) {
        const struct frame *frame = &frames[index];
        chain[count++] = frame->names;
        if (!frame->names.inlined || index + 1 == reading->frames.count ||
            frame[1].address != frame->address || count == COUNT_OF(chain)) {
            *ARRAY_APPEND(reading->locations) = import_location(
                import, find_module(reading, frame->module), frame->address, chain, count);
            count = 0;
        }
    }
    return import_stack(import, reading->locations.items, reading->locations.count);
}

static void take_sample(struct reading *reading) {
    struct import *import = reading->import;
    struct profile *profile = import->builder->profile;
    const struct perf_heading *heading = &reading->sample.heading;
    struct profile_sample sample = {.thread = find_thread(reading),
                                    .count = 1,
                                    .weight = heading->has_period ? heading->period : 1};
    uint64_t time_ns = import->has_times ? heading->time_ns - import->start_ns : 0;
    profile->span.until_ns = import->has_times ? MAX(profile->span.until_ns, time_ns + 1) : 0;
    if (!reading->sample.is_wanted || !import_tally(import, &sample, 1) ||
        !import_is_in_range(import, time_ns)) {
        return;
    }
    profile->first_ns = profile->samples.count > 0 ? MIN(profile->first_ns, time_ns) : time_ns;
    profile->last_ns = MAX(profile->last_ns, time_ns);
    sample.stack = find_stack(reading);
    uint32_t index = builder_sample(import->builder, &sample);
    if (import->has_times && import->builder->options->keep_timeline) {
        *ARRAY_APPEND(profile->timeline) = (struct profile_moment){time_ns, sample.weight, index};
    }
    slices_add(import->builder, (struct profile_moment){time_ns, sample.weight, index}, 0);
}

static void end_sample(struct reading *reading) {
    const struct sample *sample = &reading->sample;
    if (sample->state == SAMPLE_OPEN && !sample->is_sure && !sample->has_chain) {
        import_refuse(reading->import, "it is neither a sample nor a frame");
    } else if (sample->state == SAMPLE_OPEN) {
        (reading->survey != NULL ? survey_sample : take_sample)(reading);
    }
    if (reading->import->problem != NULL) {
        reading->lines.number = sample->line;
    }
    reading->sample.state = SAMPLE_NONE;
    reading->frames.count = 0;
}

static void add_frame(struct reading *reading, const struct perf_frame *frame) {
    if (reading->frames.count == IMPORT_MAX_DEPTH) {
        import_refuse(reading->import, "a stack has more than 65,534 frames");
        return;
    }
    struct frame *added = ARRAY_APPEND(reading->frames);
    if (reading->sample.is_wanted) {
        *added = (struct frame){frame->address,
                                keep(reading, frame->module),
                                {.name = keep(reading, frame->symbol), .inlined = frame->inlined}};
    }
}

static void start_sample(struct reading *reading, const struct perf_heading *heading,
                         bool is_sure) {
    struct builder *builder = reading->import->builder;
    struct intern_table *strings = &builder->profile->strings;
    const char *command = keep(reading, heading->command);
    const char *event = keep(reading, heading->event);
    event = event != NULL ? event : heading->has_period ? "events" : "samples";
    reading->sample = (struct sample){
        .state = SAMPLE_OPEN,
        .heading = *heading,
        .line = reading->lines.number,
        .command = command != NULL ? command : intern_string(strings, "[unknown]"),
        .event = builder_text(builder, event, strlen(event)),
        .is_sure = is_sure,
    };
    reading->sample.is_wanted =
        reading->chosen != NULL && reading->chosen->spelling == reading->sample.event;
    struct perf_frame frame;
    if (heading->frame != NULL && perf_line_frame(heading->frame, &frame)) {
        add_frame(reading, &frame);
    }
}

static void add_caller(struct reading *reading, const char *line) {
    struct perf_frame frame;
    if (reading->sample.state == SAMPLE_SIDE_RECORD) {
        return;
    }
    if (!perf_line_frame(line, &frame)) {
        import_refuse(reading->import, "its frame does not start with an address. Add ip to -F");
        return;
    }
    if (reading->sample.state == SAMPLE_NONE) {
        start_sample(reading, &(struct perf_heading){0}, false);
    }
    /* What the heading had was the address of data. */
    reading->frames.count = reading->sample.has_chain ? reading->frames.count : 0;
    reading->sample.has_chain = true;
    add_frame(reading, &frame);
}

/* An editor may have turned the tab before a frame into spaces. */
static bool is_caller(const struct sample *sample, const char *line,
                      const struct perf_heading *heading) {
    struct perf_frame frame;
    return sample->state == SAMPLE_OPEN && (sample->has_chain || sample->heading.frame == NULL) &&
           line[0] == ' ' && !heading->has_time && heading->event.size == 0 &&
           perf_line_frame(line, &frame);
}

static void read_heading(struct reading *reading, const char *line) {
    struct perf_heading heading;
    struct perf_source source;
    bool is_sure = perf_line_heading(line, &heading);
    const char *record = strstr(line, SIDE_RECORD);
    if (is_caller(&reading->sample, line, &heading)) {
        add_caller(reading, line);
    } else if (!is_sure && reading->frames.count > 0 && perf_line_source(line, &source)) {
        struct symbol_frame *names = &reading->frames.items[reading->frames.count - 1].names;
        names->file = reading->sample.is_wanted ? keep(reading, source.file) : NULL;
        names->line = source.line;
        names->inlined |= source.inlined;
    } else if (record != NULL) {
        end_sample(reading);
        reading->sample.state = SAMPLE_SIDE_RECORD;
        if (strncmp(record, LOST_RECORD, strlen(LOST_RECORD)) == 0) {
            reading->lost += strtoull(record + strlen(LOST_RECORD), NULL, 10);
        }
    } else {
        end_sample(reading);
        start_sample(reading, &heading, is_sure);
    }
}

static void read_line(struct reading *reading) {
    const char *line = reading->lines.line.items;
    if (strlen(line) != reading->lines.line.count) {
        import_refuse(reading->import, "it holds a NUL byte");
    } else if (line_is_blank(line)) {
        end_sample(reading);
    } else if (line[0] == '\t') {
        add_caller(reading, line);
    } else if (!line_is_comment(line)) {
        read_heading(reading, line);
    }
}

static bool read_lines(struct reading *reading, const struct input *input) {
    struct import *import = reading->import;
    struct line_reader *lines = &reading->lines;
    line_reader_start(lines, input);
    while (import->problem == NULL && line_reader_next(lines)) {
        message_progress("reading", input->path, lines->offset, input->size);
        read_line(reading);
    }
    if (lines->too_long) {
        import_refuse(import, "it is longer than 16 MiB");
    } else if (import->problem == NULL) {
        end_sample(reading);
    }
    line_reader_free(lines);
    free(reading->frames.items);
    free(reading->locations.items);
    map_free(&reading->modules);
    map_free(&reading->processes);
    map_free(&reading->periods);
    if (lines->error != 0) {
        return message_error("cannot read %s: %s", input->path, strerror(lines->error));
    }
    return import->problem == NULL ||
           message_error("cannot read %s as the text of perf script, at line %" PRIu64 ": %s",
                         input->path, lines->number, import->problem);
}

bool perf_script_survey(struct import *import, const struct input *input,
                        struct import_survey *survey) {
    struct reading reading = {.import = import, .survey = survey};
    if (!read_lines(&reading, input)) {
        return false;
    }
    import_settle_names(survey);
    return survey->events.count > 0 || message_error("%s holds no samples", input->path);
}

bool perf_script_read(struct import *import, const struct input *input,
                      const struct import_survey *survey) {
    struct reading reading = {.import = import, .chosen = import_chosen_event(import, survey)};
    bool good = read_lines(&reading, input);
    if (good && reading.lost > 0) {
        builder_warn(import->builder, PROFILE_NOTE_READER,
                     "perf lost %s records of %s, so the totals are too low.",
                     units_count(reading.lost).text, input->path);
    }
    return good;
}
