#include "agent/recorder/track.h"

#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "agent/code/modules.h"

_Atomic size_t track_count;

void track_set_stack(struct track *track, struct unwind_range stack) {
    track->scripts.handle = (uintptr_t)pthread_self();
    track->space = (struct unwind_space){
        .find_module = modules_find,
        .read_memory = sys_read_memory,
        .stacks = {stack},
        .read_pieces = sys_read_pieces,
    };
}

void track_set_signal_stack(struct track *track, struct unwind_range stack) {
    track->space.stacks[1] = stack;
}

void track_begin(struct track *track, uint64_t serial, uint32_t tid) {
    track->identity = (struct writer_thread){.serial = serial, .tid = tid};
    if (serial != 0)
        SYS(SYS_prctl, PR_GET_NAME, track->identity.name);
    track->scripts.has_name = false;
    track->scripts.name_tries = 0;
    track->last_cpu_ns = 0;
    track->is_gone = false;
    buffer_clear(track->buffer);
    FOR_EACH_STREAM(stream, track) {
        *stream = (struct stream){.track = track, .event = (uint8_t)(stream - track->streams)};
    }
    track_forget_totals(track);
}

struct writer_thread track_identity(const struct track *track) {
    struct writer_thread identity = track->identity;
    if (track->scripts.has_name && identity.serial != 1)
        memcpy(identity.name, track->scripts.name, sizeof identity.name - 1);
    return identity;
}

int64_t track_cpu_ns(const struct track *track) {
    return MAX(track->last_cpu_ns, track->is_gone ? 0 : sys_thread_cpu_ns(track->identity.tid));
}

void track_forget_totals(struct track *track) {
    track->budget = (struct budget){0};
    track->handler_ns = 0;
    FOR_EACH_STREAM(stream, track) {
        stream->unsampled = 0;
        memset(stream->postponed, 0, sizeof stream->postponed);
        stream->lost_samples = 0;
        stream->throttles = 0;
    }
}
