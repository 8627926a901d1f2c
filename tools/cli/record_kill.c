#include "tools/cli/record_kill.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "tools/base/message.h"
#include "tools/base/units.h"
#include "tools/reader/pack_format.h"

enum { KILL_EPOCH = 2 }; /* of image 0; not that of packed names */

static bool records_wall_time(const struct settings *settings) {
    for (size_t i = 0; i < settings->event_count; i++)
        if (settings->events[i].kind == EVENT_WALL)
            return true;
    return false;
}

static void put_chunk(struct pack_bytes *chunk, uint8_t version, pid_t pid) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct pack_bytes body = {0};
    pack_put_number(&body, (uint64_t)pid);
    pack_put_number(&body, (uint64_t)now.tv_sec * UNITS_NS_PER_SECOND + (uint64_t)now.tv_nsec);
    pack_put_chunk_header(chunk, version, KILL_EPOCH, 0);
    pack_put_bytes(chunk, &(uint8_t){FORMAT_RECORD_KILLED}, 1);
    pack_put_string(chunk, body.data.items, body.data.count);
    free(body.data.items);
}

void record_kill_append(const struct record_output *output, const struct settings *settings,
                        pid_t pid) {
    struct stat status;
    if (!records_wall_time(settings) || fstat(output->fd, &status) != 0 || status.st_size == 0)
        return;
    struct pack_bytes chunk = {0};
    struct pack_bytes frame = {0};
    put_chunk(&chunk, settings->event_count > 1 ? FORMAT_VERSION : FORMAT_FIRST_VERSION, pid);
    signal(SIGXFSZ, SIG_IGN);
    if (pack_put_frame(&frame, &chunk) && write(output->fd, frame.data.items, frame.data.count) < 0)
        message_warning("cannot note the command's end in %s: %s", output->path, strerror(errno));
    free(chunk.data.items);
    free(frame.data.items);
}
