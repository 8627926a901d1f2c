#include "tools/reader/first_writer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/reader/records.h"

static bool read_identity(struct chunk *chunk, struct first_writer *writer) {
    /* The numbers and strings of a PROCESS record between the pids and the run. */
    static const char between[] = "snnnsnnnnnnssss";
    struct cursor *records = &chunk->records;
    if (cursor_left(records) == 0 || *records->next++ != FORMAT_RECORD_PROCESS) {
        return false;
    }
    struct cursor body = cursor_take(records, cursor_number(records));
    writer->version = (uint8_t)chunk->version;
    writer->pid = cursor_field(&body);
    writer->parent_pid = cursor_field(&body);
    for (const char *type = between; *type != '\0'; type++) {
        uint64_t number = cursor_field(&body);
        cursor_take(&body, *type == 's' ? number : 0);
    }
    writer->run = cursor_field(&body);
    return !records->failed && !body.failed;
}

bool first_writer_find(const char *path, struct first_writer *writer) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        return false;
    }
    struct stat status;
    bool is_found = false;
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        struct chunk_reader reader = {0};
        struct chunk chunk;
        chunk_reader_resume(&reader, descriptor, (uint64_t)status.st_size, false);
        while (!is_found && chunk_reader_next(&reader, &chunk)) {
            is_found = read_identity(&chunk, writer);
        }
        chunk_reader_free(&reader);
    }
    close(descriptor);
    return is_found;
}
