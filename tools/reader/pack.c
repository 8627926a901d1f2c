#include "tools/reader/pack.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/output.h"
#include "tools/reader/chunks.h"
#include "tools/reader/input.h"
#include "tools/reader/input_kind.h"
#include "tools/reader/load.h"
#include "tools/reader/pack_writer.h"

enum { BLOCK_SIZE = 64 << 10 };

struct packing {
    struct profile profile;
    struct pack_writer writer;
    struct intern_table warnings_shown;
    bool is_quiet;
};

static void add_module(void *context, const struct module_names *names) {
    struct packing *packing = context;
    for (size_t index = 0; index < names->warnings.count && !packing->is_quiet; index++) {
        size_t known = packing->warnings_shown.entries.count;
        intern_string(&packing->warnings_shown, names->warnings.items[index]);
        if (packing->warnings_shown.entries.count > known) {
            message_warning("%s", names->warnings.items[index]);
        }
    }
    pack_writer_add(&packing->writer, &packing->profile, names);
}

/* An older xagent that can read no process should refuse the file, not find an empty profile. */
static uint8_t oldest_version(const struct profile *profile) {
    uint8_t oldest = FORMAT_VERSION;
    for (size_t index = 0; index < profile->processes.count; index++) {
        uint8_t version = profile->processes.items[index].format_version;
        oldest = version < oldest ? version : oldest;
    }
    return oldest;
}

/* The caller frees `frames`, whatever the result. */
static bool make_frames(const char *const *paths, size_t count, const struct load_options *given,
                        struct pack_bytes *frames) {
    struct load_options options = {.event = given->event,
                                   .sysroot = given->sysroot,
                                   .debug_dirs = given->debug_dirs,
                                   .frames = FRAMES_NATIVE,
                                   .skip_symbols = true,
                                   .only_generated_code = given->only_generated_code,
                                   .only_own_files = given->only_own_files,
                                   .all_events = true};
    struct packing packing = {.is_quiet = given->only_generated_code || given->only_own_files};
    if (!profile_load(&packing.profile, paths, count, &options)) {
        return false;
    }
    packing.writer.version = oldest_version(&packing.profile);
    symbolize_modules(&packing.profile, &options, add_module, &packing);
    symbolize_variables(&packing.profile, &options, add_module, &packing);
    message_progress_end();
    profile_free(&packing.profile);
    intern_free(&packing.warnings_shown);
    bool made = pack_writer_finish(&packing.writer);
    *frames = packing.writer.frames;
    return made || message_error("cannot pack %s: out of memory", paths[0]);
}

static bool copy_bytes(const struct input *input, uint64_t start, uint64_t end, FILE *stream) {
    char block[BLOCK_SIZE];
    while (start < end) {
        size_t wanted = end - start < sizeof(block) ? end - start : sizeof(block);
        ssize_t size = pread(input->descriptor, block, wanted, (off_t)start);
        if (size <= 0) {
            return message_error("cannot read %s: %s", input->path,
                                 size < 0 ? strerror(errno) : "it has shrunk");
        }
        fwrite(block, 1, (size_t)size, stream);
        start += (uint64_t)size;
    }
    return true;
}

static bool is_packed(const struct chunk *chunk) {
    return chunk->image == 0 && cursor_left(&chunk->records) > 0 &&
           chunk->records.next[0] == PACK_RECORD_MODULE;
}

/* Copies every byte but earlier packed chunks. Damage is copied too, so that it is still reported,
 * and a torn frame stays at the end. */
static bool copy_with_frames(const struct input *input, const struct pack_bytes *frames,
                             FILE *stream) {
    struct chunk_reader reader;
    struct chunk chunk;
    uint64_t copied = 0;
    uint64_t intact = 0;
    bool good = true;
    chunk_reader_start(&reader, input->descriptor, input->size);
    while (good && chunk_reader_next(&reader, &chunk)) {
        uint64_t end = reader.offset;
        if (is_packed(&chunk)) {
            good = copy_bytes(input, copied, intact + reader.damaged_bytes, stream);
            copied = end;
        }
        intact = end - reader.damaged_bytes;
    }
    chunk_reader_free(&reader);
    if (reader.error != 0) {
        return message_error("cannot read %s: %s", input->path, strerror(reader.error));
    }
    uint64_t tail = input->size - reader.torn_bytes;
    good = good && copy_bytes(input, copied, tail, stream);
    if (frames->data.count > 0) {
        fwrite(frames->data.items, 1, frames->data.count, stream);
    }
    return good && copy_bytes(input, tail, input->size, stream);
}

/* The result may replace the only copy, and is as private as the recording was. */
static bool secure(const struct input *input, const struct output *output, bool in_place) {
    struct stat status;
    int descriptor = fileno(output->stream);
    if (output->target == NULL || fstat(input->descriptor, &status) != 0) {
        return true;
    }
    if (in_place && geteuid() == 0 && fchown(descriptor, status.st_uid, status.st_gid) != 0) {
        message_warning("cannot keep the owner of %s: %s", input->path, strerror(errno));
    }
    fchmod(descriptor, status.st_mode & ACCESSPERMS);
    return (fflush(output->stream) == 0 && fsync(descriptor) == 0) ||
           message_error("cannot write %s: %s", output->path, strerror(errno));
}

static bool rewrite(const struct input *input, const struct pack_bytes *frames, const char *path,
                    bool in_place) {
    struct output output;
    if (!output_open(&output, path)) {
        return false;
    }
    bool copied = copy_with_frames(input, frames, output.stream);
    bool write_failed = ferror(output.stream) != 0; /* output_close reports that */
    return output_close(&output, copied && (write_failed || secure(input, &output, in_place)));
}

/* Processes that still write would go on writing to a file that was replaced. One write to the end
 * does not interleave with theirs. The file keeps its time, which tells `top` and the rotation when
 * its samples end. */
static bool append(const char *path, const struct pack_bytes *frames) {
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (descriptor < 0) {
        return message_error("cannot write %s: %s", path, strerror(errno));
    }
    struct stat before;
    bool has_time = fstat(descriptor, &before) == 0;
    errno = ENOSPC; /* the cause of a short write */
    bool written =
        write(descriptor, frames->data.items, frames->data.count) == (ssize_t)frames->data.count ||
        message_error("cannot write %s: %s", path, strerror(errno));
    if (has_time) {
        futimens(descriptor, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, before.st_mtim});
    }
    close(descriptor);
    return written;
}

/* Writers hold a shared lock. The exclusive one also keeps a new run from taking this path. */
static bool is_being_written(struct input *input) {
    if (flock(input->descriptor, LOCK_EX | LOCK_NB) != 0) {
        return errno == EWOULDBLOCK;
    }
    struct stat status;
    if (fstat(input->descriptor, &status) == 0) {
        input->size = (uint64_t)status.st_size;
    }
    return false;
}

static bool pack_input(struct input *input, const char *output,
                       const struct load_options *options) {
    if (input->is_copy || input->kind != INPUT_RECORDING) {
        return message_error("cannot pack %s: it is %s, not the file of a recording", input->path,
                             input->is_copy ? "a stream" : input_kind_name(input->kind));
    }
    bool in_place = output == NULL || output_would_overwrite(output, input->path);
    bool is_live = in_place && is_being_written(input);
    struct pack_bytes frames = {0};
    bool packed = make_frames(&input->path, 1, options, &frames) &&
                  (is_live ? append(input->path, &frames)
                           : rewrite(input, &frames, in_place ? input->path : output, in_place));
    if (packed && is_live) {
        message_warning("%s is still being recorded, so only its samples up to now are packed. "
                        "Pack it again when its processes have ended.",
                        input->path);
    }
    free(frames.data.items);
    return packed;
}

bool pack_own_files(const char *const *paths, size_t count) {
    struct pack_bytes frames = {0};
    bool packed =
        make_frames(paths, count, &(struct load_options){.only_own_files = true}, &frames) &&
        (frames.data.count == 0 || append(paths[count - 1], &frames));
    free(frames.data.items);
    return packed;
}

bool pack_recording(const char *path, const char *output, const struct load_options *options) {
    struct input input;
    bool packed =
        input_open(&input, path) && input_kind_find(&input) && pack_input(&input, output, options);
    input_close(&input);
    return packed;
}
