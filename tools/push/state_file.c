#include "tools/push/state_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/message.h"

#define LINE_START "xagent/1"
#define FNV_OFFSET UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

enum field { KEY, FOLDER, NAME, SENT_BYTES, SENDING_BYTES, SENT_SAMPLES, WINDOW_AND_UPLOADS };
enum { WINDOW_SHIFT = 32, WINDOW_MASK = (1 << 30) - 1, HAS_ENDED_SHIFT = 62, ENDS_FILE_SHIFT = 63 };
enum { LINE_SIZE = 128, FIELD_COUNT = 7, FIELD_SIZE = 17, HEXADECIMAL = 16 };

_Static_assert(sizeof(LINE_START) + FIELD_COUNT * FIELD_SIZE == LINE_SIZE, "a line is full");

uint64_t state_file_hash_more(uint64_t hash, const void *bytes, size_t size) {
    for (size_t index = 0; index < size; index++) {
        hash = (hash ^ ((const uint8_t *)bytes)[index]) * FNV_PRIME;
    }
    return hash;
}

uint64_t state_file_hash(const char *text) {
    return state_file_hash_more(FNV_OFFSET, text, strlen(text));
}

static void format_line(char line[LINE_SIZE + 1], const struct state_entry *entry) {
    const uint64_t fields[FIELD_COUNT] = {
        [KEY] = entry->key,
        [FOLDER] = entry->folder,
        [NAME] = entry->name,
        [SENT_BYTES] = entry->sent_bytes,
        [SENDING_BYTES] = entry->sending_bytes,
        [SENT_SAMPLES] = entry->sent_samples,
        [WINDOW_AND_UPLOADS] = (uint64_t)entry->ends_file << ENDS_FILE_SHIFT |
                               (uint64_t)entry->has_ended << HAS_ENDED_SHIFT |
                               (uint64_t)entry->window << WINDOW_SHIFT | entry->uploads,
    };
    char *end = stpcpy(line, LINE_START);
    for (size_t index = 0; index < FIELD_COUNT; index++) {
        end += sprintf(end, " %016" PRIx64, fields[index]);
    }
    stpcpy(end, "\n");
}

static bool parse_line(const char *line, struct state_entry *entry) {
    uint64_t fields[FIELD_COUNT];
    for (size_t index = 0; index < FIELD_COUNT; index++) {
        fields[index] = strtoull(line + strlen(LINE_START) + index * FIELD_SIZE, NULL, HEXADECIMAL);
    }
    *entry = (struct state_entry){
        .key = fields[KEY],
        .folder = fields[FOLDER],
        .name = fields[NAME],
        .sent_bytes = fields[SENT_BYTES],
        .sending_bytes = fields[SENDING_BYTES],
        .sent_samples = fields[SENT_SAMPLES],
        .window = (uint32_t)(fields[WINDOW_AND_UPLOADS] >> WINDOW_SHIFT) & WINDOW_MASK,
        .has_ended = fields[WINDOW_AND_UPLOADS] >> HAS_ENDED_SHIFT & 1,
        .ends_file = fields[WINDOW_AND_UPLOADS] >> ENDS_FILE_SHIFT,
        .uploads = (uint32_t)fields[WINDOW_AND_UPLOADS],
    };
    char expected[LINE_SIZE + 1];
    format_line(expected, entry);
    return strcmp(line, expected) == 0;
}

static bool read_entries(struct state_file *state) {
    while (true) {
        char line[LINE_SIZE + 1] = "";
        ssize_t size = read(state->descriptor, line, LINE_SIZE);
        if (size <= 0) {
            return size == 0 || message_error("cannot read %s: %s", state->path, strerror(errno));
        }
        struct state_entry *entry = ARRAY_APPEND(state->entries);
        if (!parse_line(line, entry)) {
            return message_error("line %zu of %s is not that of a state file. Choose another file "
                                 "with --state, or remove it to send everything again",
                                 state->entries.count, state->path);
        }
        map_intern(&state->places, entry->key, 0, state->entries.count - 1);
    }
}

bool state_file_open(struct state_file *state, const char *path) {
    /* The folder may belong to the profiled service, which must not lead us to another file. */
    int flags = O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    *state = (struct state_file){.path = path, .descriptor = open(path, flags, DEFFILEMODE)};
    struct stat status;
    bool is_open = state->descriptor >= 0 && fstat(state->descriptor, &status) == 0;
    if (!is_open || !S_ISREG(status.st_mode)) {
        return message_error(
            "cannot keep track of what was sent in %s: %s. Give a file that can "
            "be written with --state",
            path, is_open || errno == ELOOP ? "it is not a regular file" : strerror(errno));
    }
    if (flock(state->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
        return message_error("another xagent push is using %s. Wait for it, or give this one its "
                             "own --state",
                             path);
    }
    return read_entries(state);
}

void state_file_forget_present(struct state_file *state) {
    map_free(&state->present);
    state->searched = 0;
}

void state_file_note_present(struct state_file *state, uint64_t folder, uint64_t name) {
    map_set(&state->present, folder, name, 0);
}

static struct state_entry *find_room(struct state_file *state, uint64_t folder) {
    for (; folder != 0 && state->searched < state->entries.count; state->searched++) {
        struct state_entry *entry = &state->entries.items[state->searched];
        if (entry->folder == folder &&
            map_find(&state->present, folder, entry->name) == MAP_ABSENT) {
            map_remove(&state->places, entry->key, 0);
            return entry;
        }
    }
    return ARRAY_APPEND(state->entries);
}

struct state_entry *state_file_find(struct state_file *state, struct state_entry fresh) {
    uint32_t place = map_find(&state->places, fresh.key, 0);
    if (place != MAP_ABSENT) {
        struct state_entry *entry = &state->entries.items[place];
        bool has_moved = entry->folder != fresh.folder || entry->name != fresh.name;
        entry->folder = fresh.folder;
        entry->name = fresh.name;
        return !has_moved || state_file_save(state, entry) ? entry : NULL;
    }
    struct state_entry *entry = find_room(state, fresh.folder);
    *entry = fresh;
    map_set(&state->places, fresh.key, 0, (size_t)(entry - state->entries.items));
    return entry;
}

bool state_file_save(const struct state_file *state, const struct state_entry *entry) {
    char line[LINE_SIZE + 1];
    format_line(line, entry);
    errno = ENOSPC; /* what a short write means */
    return (pwrite(state->descriptor, line, LINE_SIZE,
                   (off_t)(entry - state->entries.items) * LINE_SIZE) == LINE_SIZE &&
            fdatasync(state->descriptor) == 0) ||
           message_error("cannot write %s: %s. Nothing more is sent, as it would be sent twice",
                         state->path, strerror(errno));
}

void state_file_close(struct state_file *state) {
    if (state->descriptor >= 0) {
        close(state->descriptor);
    }
    free(state->entries.items);
    map_free(&state->places);
    map_free(&state->present);
}
