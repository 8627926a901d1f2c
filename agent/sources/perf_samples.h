/* Turns the records of perf events into samples. The signal only says when to look; address and
 * weight come from the ring. The caller holds the track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_PERF_SAMPLES_H
#define XAGENT_AGENT_SOURCES_PERF_SAMPLES_H

#include "agent/sources/perf_event.h"

/* What a record of the ring with this index weighs. */
typedef uint64_t perf_weigher(struct sampler *sampler, size_t ring,
                              const struct perf_sample *sample);

struct perf_samples {
    struct perf_events events;
    bool has_paused;       /* in the middle of one signal's records */
    unsigned silent_reads; /* that found records, since the event's own last signal */
    int64_t silent_read_ns;
};

/* Opens the sampler's event, at the rate that its thread can afford. Returns 0 or -errno. */
long perf_samples_open(struct perf_samples *samples, const struct sampler *sampler);

/* Whether records come without their signal, as after a setuid. Opening it anew mends that. */
bool perf_samples_are_silent(const struct perf_samples *samples);

/* Returns true if it has stopped early, to let the track be drained. Without an interrupt there is
 * no stack to go with the records, and their weight is written as unsampled. */
bool perf_samples_read(struct perf_samples *samples, struct sampler *sampler,
                       const struct interrupt *interrupt, perf_weigher *weigh);

/* Fills in what the recording says of an event whose plan has been negotiated. Not signal-safe. */
void perf_samples_describe(struct open_event *event);

#endif
