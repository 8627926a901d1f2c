/* Records the wrapped calls that blocked. Each is counted, but short ones at one stack share an
 * entry of the track's buffer. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_WAIT_TALLY_H
#define XAGENT_AGENT_SOURCES_WAIT_TALLY_H

#include "agent/recorder/recorder.h"

struct ended_wait {
    const struct arch_registers *registers; /* in the wrapper */
    uint64_t leaf;                          /* a frame that takes the wrapper's place, or 0 */
    int64_t end_ns;
    int64_t length_ns;
    int64_t unwritten_ns; /* less, if a part was written while it lasted */
};

struct wait_tally {
    int64_t window_start_ns; /* entries from then on may take more waits */
    size_t window_offset;
    struct buffer_entry *last; /* that of the last wait, if it lies in the window */
    struct arch_registers last_registers;
    int64_t walks_paid_ns; /* the thread's time up to here pays for its deep walks */
};

/* Returns false if the buffer has no room. */
bool wait_tally_add(struct wait_tally *tally, struct stream *stream, const struct ended_wait *wait);

/* Before each drain. */
void wait_tally_close_window(struct wait_tally *tally);

#endif
