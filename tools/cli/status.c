/* `xagent status`: /proc says who has a recording open, and the recording says what each does. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "agent/shared/session.h"
#include "tools/base/json.h"
#include "tools/base/message.h"
#include "tools/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/options.h"
#include "tools/live/handle.h"
#include "tools/live/writers.h"
#include "tools/reader/load.h"

enum { NAME_WIDTH = 16 };

struct live_file {
    const char *path;
    struct stat status;
    struct profile profile;
};

struct row {
    struct process_entry process;
    const struct live_file *file;
    const struct profile_process *image; /* its parent's, if it has written nothing yet */
};

struct survey {
    ARRAY(struct live_file) files;
    ARRAY(struct row) rows;
    const struct live_file *found;
};

static bool find_file(void *context, const char *link) {
    struct survey *survey = context;
    struct stat status;
    survey->found = NULL;
    for (size_t index = stat(link, &status) == 0 ? survey->files.count : 0; index-- > 0;) {
        const struct live_file *file = &survey->files.items[index];
        if (file->status.st_dev == status.st_dev && file->status.st_ino == status.st_ino) {
            survey->found = file;
        }
    }
    return survey->found != NULL;
}

/* Pids repeat, and an exec keeps one, so the latest image counts. */
static const struct profile_process *find_image(const struct profile *profile, uint64_t pid) {
    const struct profile_process *latest = NULL;
    for (size_t index = 0; index < profile->processes.count; index++) {
        const struct profile_process *image = &profile->processes.items[index];
        if (image->pid == pid && (latest == NULL || image->start_real_ns > latest->start_real_ns)) {
            latest = image;
        }
    }
    return latest;
}

/* A forked child writes nothing until it has samples, and is in the state of its parent.
 * `xagent record` holds the file too, but has no image and no recorded ancestor. */
static const struct profile_process *find_state(const struct profile *profile,
                                                const struct process_list *all,
                                                const struct process_entry *process) {
    for (size_t steps = 0; process != NULL && steps < all->count; steps++) {
        const struct profile_process *image = find_image(profile, (uint64_t)process->own_pid);
        if (image != NULL) {
            return image->end_real_ns == 0 ? image : NULL;
        }
        pid_t parent = process->parent;
        process = NULL;
        for (size_t index = 0; index < all->count; index++) {
            process = all->items[index].pid == parent ? &all->items[index] : process;
        }
    }
    return NULL;
}

static bool is_recorder(const struct profile *profile, const struct process_entry *process) {
    return strcmp(process->name, "xagent") == 0 &&
           find_image(profile, (uint64_t)process->own_pid) == NULL;
}

static void find_rows(struct survey *survey, const struct process_list *all) {
    for (size_t index = 0; index < all->count; index++) {
        if (writers_visit_files(all->items[index].pid, find_file, survey) > 0) {
            *ARRAY_APPEND(survey->rows) = (struct row){all->items[index], .file = survey->found};
        }
    }
}

static void find_images(struct survey *survey, const struct process_list *all) {
    size_t kept = 0;
    for (size_t index = 0; index < survey->rows.count; index++) {
        struct row row = survey->rows.items[index];
        row.image = find_state(&row.file->profile, all, &row.process);
        survey->rows.items[kept] = row;
        kept += !is_recorder(&row.file->profile, &row.process);
    }
    survey->rows.count = kept;
}

/* "start", "stop" or NULL. */
static const char *last_request(const struct live_file *file) {
    mode_t mode = file->status.st_mode;
    return (mode & SESSION_MODE_COUNT) == 0 ? NULL : mode & SESSION_MODE_STOPPED ? "stop" : "start";
}

static bool image_is_sampling(const struct profile_process *image) {
    return image->unfinished || image->goes_on || !image->may_have_paused;
}

/* An idle child of a daemon has neither records nor a parent. It obeys the last request, or else
 * does as the first process did. */
static bool is_sampling(const struct row *row) {
    const struct profile *profile = &row->file->profile;
    const char *request = last_request(row->file);
    if (row->image != NULL) {
        return image_is_sampling(row->image);
    }
    return request != NULL
               ? strcmp(request, "start") == 0
               : profile->processes.count > 0 && !profile->processes.items[0].may_have_paused;
}

static uint64_t rate_of(const struct row *row) {
    const struct profile *profile = &row->file->profile;
    return row->image != NULL             ? row->image->requested_hz
           : profile->processes.count > 0 ? profile->processes.items[0].requested_hz
                                          : 0;
}

static void write_json(const struct survey *survey) {
    struct json json = {.out = stdout, .line_depth = 2};
    json_begin_object(&json, NULL);
    json_bool(&json, "live", survey->files.count > 0);
    json_begin_array(&json, "processes");
    for (size_t index = 0; index < survey->rows.count; index++) {
        const struct row *row = &survey->rows.items[index];
        const struct profile *profile = &row->file->profile;
        json_begin_object(&json, NULL);
        json_unsigned(&json, "pid", (uint64_t)row->process.pid);
        json_string(&json, "name", row->process.name);
        json_bool(&json, "sampling", is_sampling(row));
        json_string(&json, "last_request", last_request(row->file));
        json_unsigned(&json, "requested_hz", rate_of(row));
        json_begin_array(&json, "events");
        for (size_t event = 0; event < profile->event_totals.count; event++) {
            json_string(&json, NULL, profile->event_totals.items[event].name);
        }
        json_end_array(&json);
        json_string(&json, "file", row->file->path);
        json_end_object(&json);
    }
    json_end_array(&json);
    json_end_object(&json);
}

/* "cpu at 999 Hz, alloc". The caller frees it. */
static char *describe_events(const struct row *row) {
    const struct profile *profile = &row->file->profile;
    char *text = rate_of(row) > 0
                     ? memory_format("%s at %s Hz", profile->event, units_count(rate_of(row)).text)
                     : memory_copy_string(profile->event);
    for (size_t index = 0; index < profile->event_totals.count; index++) {
        if (profile->event_totals.items[index].name != profile->event) {
            char *longer = memory_format("%s, %s", text, profile->event_totals.items[index].name);
            free(text);
            text = longer;
        }
    }
    return text;
}

/* Returns whether the process is not as it was last asked to be. */
static bool write_row(const struct row *row, int events_width) {
    char *name = text_clean(row->process.name, strlen(row->process.name));
    char *path = text_clean(row->file->path, strlen(row->file->path));
    char *events = describe_events(row);
    const char *request = last_request(row->file);
    bool differs = request != NULL && (strcmp(request, "start") == 0) != is_sampling(row);
    printf("%8d  ", row->process.pid);
    size_t width = text_write_fitted(stdout, name, NAME_WIDTH);
    printf("%*s  %-8s%c  %-*s  %s\n", (int)(NAME_WIDTH - width), "",
           is_sampling(row) ? "sampling" : "paused", differs ? '*' : ' ', events_width, events,
           path);
    free(events);
    free(path);
    free(name);
    return differs;
}

static void write_text(const struct survey *survey) {
    if (survey->rows.count == 0) {
        puts(survey->files.count == 0
                 ? "No process is writing this recording any more."
                 : "The recording is live, but its processes cannot be seen from here: they are\n"
                   "another user's, or in another container.");
        return;
    }
    size_t width = strlen("Events");
    for (size_t index = 0; index < survey->rows.count; index++) {
        char *events = describe_events(&survey->rows.items[index]);
        width = MAX(width, strlen(events));
        free(events);
    }
    printf("%8s  %-*s  %-9s  %-*s  %s\n", "Pid", NAME_WIDTH, "Process", "State", (int)width,
           "Events", "File");
    bool differs = false;
    for (size_t index = 0; index < survey->rows.count; index++) {
        differs |= write_row(&survey->rows.items[index], (int)width);
    }
    if (differs) {
        puts("\n* It has not run since the last request, or has changed its own state since.");
    }
}

/* Who holds which file is settled before the slow part, as a process may move on to a new piece. */
static bool take_survey(struct survey *survey, struct handle *handle, struct handle_files *files) {
    const struct load_options options = {
        .skip_symbols = true, .filter.from_byte = UINT64_MAX, .frames = FRAMES_NATIVE};
    struct process_list all = writers_list_processes();
    *files = handle_list_live(handle);
    for (size_t index = 0; index < files->count; index++) {
        struct live_file file = {.path = files->items[index]};
        if (stat(file.path, &file.status) == 0) {
            *ARRAY_APPEND(survey->files) = file;
        }
    }
    find_rows(survey, &all);
    bool is_loaded = true;
    for (size_t index = 0; index < survey->files.count && is_loaded; index++) {
        struct live_file *file = &survey->files.items[index];
        is_loaded = profile_load(&file->profile, &file->path, 1, &options);
    }
    find_images(survey, &all);
    free(all.items);
    return is_loaded;
}

static bool show(struct handle *handle, bool is_json) {
    struct handle_files files;
    struct survey survey = {0};
    bool is_loaded = take_survey(&survey, handle, &files);
    if (is_loaded) {
        (is_json ? write_json : write_text)(&survey);
    }
    for (size_t index = 0; index < survey.files.count; index++) {
        profile_free(&survey.files.items[index].profile);
    }
    free(survey.files.items);
    free(survey.rows.items);
    handle_files_free(&files);
    return is_loaded;
}

int command_status(int argc, char **argv) {
    bool is_json = false;
    const struct cli_usage usage = {
        .operands = "PID|FILE|FOLDER",
        .description = "Lists the running processes of a recording, and says whether each is "
                       "sampling, at what rate, and where it writes.",
        .options = (const struct cli_option[]){{"json", NULL, "write JSON", .flag = &is_json}, {0}},
        .epilogue = HANDLE_HELP,
        .examples = "  xagent status app.xag\n  xagent status --json 4711\n",
        .least_operands = 1,
        .most_operands = 1,
    };
    struct handle handle;
    bool is_shown =
        handle_resolve(&handle, cli_parse(argc, argv, &usage).items[0]) && show(&handle, is_json);
    handle_free(&handle);
    return is_shown ? STATUS_DONE : STATUS_FAILED;
}
