#include "tools/cli/record_end.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/reader/pack_format.h"

enum { END_EPOCH = 2 }; /* of image 0; not that of packed names */

static void put_record(struct pack_bytes *chunk, uint8_t kind, const uint64_t *numbers,
                       size_t count) {
    struct pack_bytes body = {0};
    for (size_t i = 0; i < count; i++)
        pack_put_number(&body, numbers[i]);
    pack_put_bytes(chunk, &kind, 1);
    pack_put_string(chunk, body.data.items, body.data.count);
    free(body.data.items);
}

void record_end_append(const struct record_end *end, const char *path, uint8_t version) {
    const struct profile_command *command = &end->command;
    const uint64_t killed[] = {end->pid, end->killed_ns, command->run};
    const uint64_t totals[] = {command->run, command->cpu_ns, command->files, command->largest_kb,
                               command->leaves_children ? FORMAT_CHILDREN_NO_FOLLOW : 0};
    struct pack_bytes chunk = {0};
    struct pack_bytes frame = {0};
    pack_put_chunk_header(&chunk, version, END_EPOCH, 0);
    if (end->killed_ns != 0)
        put_record(&chunk, FORMAT_RECORD_KILLED, killed, COUNT_OF(killed));
    put_record(&chunk, FORMAT_RECORD_COMMAND, totals, COUNT_OF(totals));
    signal(SIGXFSZ, SIG_IGN);
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || !pack_put_frame(&frame, &chunk) ||
        write(fd, frame.data.items, frame.data.count) < 0)
        message_warning("cannot note the command's end in %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    free(chunk.data.items);
    free(frame.data.items);
}
