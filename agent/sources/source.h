/* A source makes the samples of one kind of event happen, weighs them, and hands them to the
 * recorder. docs/internals.md says how to add one.
 *
 * Unless a function says otherwise, its caller holds the track's lock, has all signals blocked, and
 * may be another thread than the sampled one. All but a source_opener is signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_SOURCE_H
#define XAGENT_AGENT_SOURCES_SOURCE_H

#include "agent/host/own_signal.h"
#include "agent/host/wait.h"
#include "agent/recorder/track.h"
#include "agent/shared/perf_plan.h"

struct source;

/* One event that this process records. It does not change after start-up. */
struct open_event {
    unsigned id;
    struct event_settings settings;
    const struct source *source;
    struct writer_event description;
    bool interrupts_calls;    /* its signals can arrive in a system call, and so cause EINTR */
    bool signals_steadily;    /* a thread that runs gets signals, however rare the event */
    bool charges_sleepers;    /* a thread has weight to be written even though it does not run */
    bool writes_before_waits; /* its records must not wait for a thread to wake */
    bool can_start_on_timer;  /* it uses perf, but a young thread can do without */
    struct perf_plan plan;    /* if it uses perf */
};

/* One event in one thread. A source's own state for the thread starts with this, and is otherwise
 * zeroed when the thread begins. */
struct sampler {
    const struct open_event *event;
    struct stream *stream;
    struct host_thread *host;
};

/* One run of the signal handler. */
struct interrupt {
    const ucontext_t *context;
    struct signal_origin origin;
    int64_t now_ns;
};

enum collect_reason {
    COLLECT_RUNNING, /* by the thread itself, between two samples */
    COLLECT_IDLE,    /* the thread may take no sample for a long time */
    COLLECT_THREAD_END,
    COLLECT_SAMPLING_END, /* at an exit, an exec or a stop */
};

/* All but attach, detach and on_signal may be NULL. */
struct source {
    size_t sampler_size;

    /* At start-up, and in a forked child. */
    void (*begin_image)(const struct open_event *event);

    /* Counting starts, or goes on after a pause. `cpu_ns` is the thread's CPU clock. */
    void (*begin_process)(const struct open_event *event, bool leaves_out_past);
    void (*begin_thread)(struct sampler *sampler, int64_t cpu_ns);

    /* Start and stop the thread's signals. attach returns 0 or -errno; detach may be repeated. */
    long (*attach)(struct sampler *sampler);
    void (*detach)(struct sampler *sampler);

    /* In the thread itself, for each of the agent's signals. Returns true to be called again once
     * the track has been drained. */
    bool (*on_signal)(struct sampler *sampler, const struct interrupt *interrupt);

    /* In the thread itself, at a blocking call after the host thread's `review_ns`. */
    void (*review)(struct sampler *sampler);

    /* Before each drain: records the weight that no sample has. */
    void (*collect)(struct sampler *sampler, int64_t now_ns, enum collect_reason reason);
    /* The same for what belongs to no thread, now and then and at the end of sampling. `cpu_ns` is
     * the process's CPU time that no thread accounts for. */
    void (*collect_process)(const struct open_event *event, struct stream *stream, int64_t now_ns,
                            uint64_t cpu_ns, bool is_last);

    /* Whether the thread has weight that has waited long enough to be collected. It needs no lock,
     * and follows no pointer, as the thread may just have ended. */
    bool (*is_overdue)(const struct sampler *sampler, int64_t now_ns);

    /* In the thread itself, without the lock, around a blocking call of the host's. */
    void (*before_wait)(struct sampler *sampler, const struct wait *wait);
    void (*after_wait)(struct sampler *sampler, const struct wait *wait);
};

/* Gets an event with its id, settings and the start of its description, and fills in the rest.
 * Returns false, with a sentence on the cause and the remedy, if the machine cannot give it. */
typedef bool source_opener(struct open_event *event, const struct perf_machine *machine,
                           char message[SETTINGS_MESSAGE_SIZE]);

source_opener cpu_source_open;
source_opener wall_source_open;
source_opener counter_source_open;
source_opener heap_source_open;
source_opener lock_source_open;

/* The period that was asked for, or a longer one if the thread cannot afford that. */
static inline uint64_t sampler_period_ns(const struct sampler *sampler) {
    uint64_t period_ns = settings_period_ns(&sampler->event->settings);
    return period_ns << sampler->stream->track->budget.doublings;
}

static inline bool interrupt_is_for(const struct interrupt *interrupt,
                                    const struct sampler *sampler, enum signal_cause cause) {
    return interrupt->origin.cause == cause && interrupt->origin.event == sampler->event->id;
}

#endif
