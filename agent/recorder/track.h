/* A track is all that the recorder keeps for one thread: who it is, where its stacks lie, its
 * labels and its unwritten samples. The thread's own handler only tries the lock, and skips its
 * turn while another thread is writing this track. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_TRACK_H
#define XAGENT_AGENT_RECORDER_TRACK_H

#include "agent/base/lock.h"
#include "agent/recorder/buffer.h"
#include "agent/recorder/recording.h"
#include "agent/runtimes/runtime.h"
#include "unwind/unwind.h"

enum { TRACK_STATE_COUNT = FORMAT_STATE_READY + 1 };

struct track;

/* One event on one track. */
struct stream {
    struct track *track;
    uint8_t event;
    enum format_clock clock; /* its source sets these three */
    uint64_t period;
    uint64_t lateness_ns;                  /* how long after its period a sample may come */
    uint64_t buffered;                     /* the weight of its samples in the buffer */
    uint64_t unsampled;                    /* weight that no sample saw, to be written as such */
    uint64_t postponed[TRACK_STATE_COUNT]; /* of samples that were skipped to save time */
    uint64_t lost_samples;
    uint64_t throttles;
    /* For an event that goes on while the thread sleeps; its source sets them before a drain. A
     * sleep is at the remembered stack. */
    enum format_presence presence;
    int64_t covered_until_ns;
};

/* How much more of its thread's time the handler may take; see budget.h. */
struct budget {
    int64_t credit_ns;
    int64_t last_signal_ns;
    int64_t walk_ns;        /* the cost of the last signal that had a walk */
    int64_t writing_ns;     /* in the last signal */
    bool has_walked;        /* for this signal */
    int64_t second_walk_ns; /* when that began, on the CPU clock, or 0 */
    bool uses_cpu_clock;
    int64_t last_counted_ns; /* of the signals that count events exactly */
    int64_t counting_ns;     /* what they have taken above their share */
    int64_t overload_ns;     /* what signals have taken above their share */
    int64_t last_delivery_ns;
    unsigned doublings; /* of the periods that were asked for */
};

struct track {
    struct lock lock;     /* covers all but the labels */
    atomic_bool has_news; /* a source wants a drain now; it needs no lock for that */
    struct writer_thread identity;
    void *start_routine; /* NULL for the main thread */
    struct buffer *buffer;
    struct unwind_space space;
    struct budget budget;
    uint64_t handler_ns; /* since the last drain */
    int64_t reported_ns; /* how much of the thread's CPU clock the recording holds */
    /* For a thread that can end unseen: its CPU clock at its last signal, and whether it has. */
    int64_t last_cpu_ns;
    bool is_gone;
    struct stream streams[SETTINGS_MAX_EVENTS]; /* by event */
    struct labels labels;
    struct runtime_thread scripts; /* needs no lock either */
};

#define FOR_EACH_STREAM(stream, track)                \
    for (struct stream * (stream) = (track)->streams; \
         (stream) < (track)->streams + recording.process.event_count; (stream)++)

/* For the thread itself, at its start. */
void track_set_stack(struct track *track, struct unwind_range stack);
void track_set_signal_stack(struct track *track, struct unwind_range stack);

/* Empties the track for the calling thread. Serial 0 makes one that belongs to no thread. */
void track_begin(struct track *track, uint64_t serial, uint32_t tid);

/* As it is written: an interpreter's name for any thread but the first goes before the kernel's. */
struct writer_thread track_identity(const struct track *track);

/* The thread's CPU clock, or its last reading once the thread is gone. */
int64_t track_cpu_ns(const struct track *track);

/* Forgets the weight and the counts that are in no sample yet. */
void track_forget_totals(struct track *track);

/* The number of tracks in use, with those of threads that are about to start. */
extern _Atomic size_t track_count;

static inline bool track_is_alone(void) {
    return track_count <= 1;
}

#endif
