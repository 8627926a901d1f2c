/* What this process image records, and on whose terms. Start-up and fork fill it in; the recorder
 * and the sources read it. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_RECORDING_H
#define XAGENT_AGENT_RECORDER_RECORDING_H

#include <stdatomic.h>

#include "agent/base/sys.h"
#include "agent/shared/session.h"
#include "writer/writer.h"

struct recording {
    const struct settings *settings;
    struct session *session;
    /* When the duration runs out, on the monotonic clock. A sleeping process notices that late. */
    _Atomic int64_t end_ns;
    struct writer_process process;
};

extern struct recording recording __attribute__((visibility("hidden")));

/* From the monotonic clock to the time in the file. */
uint64_t recording_time_us(int64_t monotonic_ns);

/* Whether its samples cover a thread's time as it passes. Those of locks have no clock. */
static inline bool recording_measures_time(unsigned event) {
    const struct writer_event *described = &recording.process.events[event];
    return described->unit == FORMAT_UNIT_NANOSECONDS && described->clock != FORMAT_CLOCK_NONE;
}

#endif
