#include "agent/flush.h"

#include <sys/prctl.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/code/module_files.h"
#include "agent/events.h"
#include "agent/recorder/children.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/journal.h"
#include "agent/recorder/output.h"
#include "agent/recorder/recorder.h"
#include "agent/recorder/throttling.h"
#include "agent/recorder/writers.h"

enum { SWEEPS_FOR_PROCESS = 4, THREAD_CLOCKS_A_SWEEP = 64 };

#define SWEEP_INTERVAL_NS (DRAIN_LONGEST_WAIT_NS / 2)

static struct {
    _Atomic int64_t next_sweep_ns;
    _Atomic unsigned sweep_count;
    unsigned sweep_of_last_look;
    struct track process_track; /* for what belongs to no thread */
    struct buffer process_buffer;
} flush;

void flush_begin_process(void) {
    writers_begin_process();
    lock_release(&flush.process_track.lock);
}

static void release(struct writer *writer) {
    journal_drain(writer);
    writers_release(writer);
}

static void put_thread(struct writer *writer, struct thread *thread, int64_t now_ns,
                       enum collect_reason reason) {
    struct track *track = &thread->track;
    FOR_EACH_EVENT(event) {
        struct sampler *sampler = thread->samplers[event->id];
        if (event->source->collect != NULL)
            event->source->collect(sampler, now_ns, reason);
    }
    recorder_settle(track, now_ns, reason == COLLECT_THREAD_END || reason == COLLECT_SAMPLING_END);
    if (thread == thread_self())
        SYS(SYS_prctl, PR_GET_NAME, track->identity.name);
    drain_track(writer, track, now_ns, cpu_usage_take(track));
}

/* It reads every thread's clock, so a process with many threads does it seldom. The order of the
 * readings can only make the result too small, which a later call makes up for. */
static uint64_t take_cpu_time_of_no_thread(bool is_last) {
    if (!is_last &&
        flush.sweep_count - flush.sweep_of_last_look < track_count / THREAD_CLOCKS_A_SWEEP)
        return 0;
    flush.sweep_of_last_look = flush.sweep_count;
    int64_t process_ns = sys_clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    FOR_EACH_THREAD(thread) {
        if (!is_last)
            process_ns -= cpu_usage_unreported_ns(&thread->track);
    }
    return cpu_usage_take_rest(process_ns);
}

/* Threads cost the kernel time before and after the agent sees them, and some it never sees. */
static void put_process(struct writer *writer, int64_t now_ns, bool is_last) {
    struct track *track = &flush.process_track;
    if (!(is_last ? lock_wait(&track->lock, &(struct deadline){0}) : lock_try(&track->lock)))
        return;
    track->buffer = &flush.process_buffer;
    track_begin(track, 0, 0);
    uint64_t cpu_ns = take_cpu_time_of_no_thread(is_last);
    FOR_EACH_EVENT(event) {
        if (event->source->collect_process != NULL)
            event->source->collect_process(event, &track->streams[event->id], now_ns, cpu_ns,
                                           is_last);
    }
    drain_track(writer, track, now_ns, cpu_ns);
    children_put(writer);
    throttling_put(writer);
    lock_release(&track->lock);
}

static bool has_waited_long(const struct thread *thread, int64_t now_ns) {
    int64_t oldest_ns = thread->track.buffer->oldest_ns;
    if (oldest_ns != 0 && now_ns - oldest_ns >= SWEEP_INTERVAL_NS)
        return true;
    FOR_EACH_EVENT(event) {
        if (event->source->is_overdue != NULL &&
            event->source->is_overdue(thread->samplers[event->id], now_ns))
            return true;
    }
    return false;
}

/* A sleeping thread gets no signal, so whoever is writing anyway takes its samples along. */
static void sweep(struct writer *writer, int64_t now_ns) {
    flush.next_sweep_ns = now_ns + SWEEP_INTERVAL_NS;
    FOR_EACH_THREAD(thread) {
        if (!has_waited_long(thread, now_ns) || !lock_try(&thread->track.lock))
            continue;
        if (thread->host.is_live)
            put_thread(writer, thread, now_ns, COLLECT_IDLE);
        lock_release(&thread->track.lock);
    }
    module_files_put_vanished(writer, false);
    if (++flush.sweep_count % SWEEPS_FOR_PROCESS == 0)
        put_process(writer, now_ns, false);
}

/* A process that is killed young must at least be known to be missing. */
bool flush_is_due(struct thread *thread, int64_t now_ns) {
    return drain_is_due(&thread->track, now_ns) || journal_is_due(now_ns) ||
           (!output_has_written() && thread->track.buffer->size > 0);
}

void flush_running_thread(struct thread *thread, int64_t now_ns) {
    struct writer *writer = writers_try(drain_is_urgent(&thread->track), now_ns);
    if (writer == NULL)
        return;
    if (drain_is_due(&thread->track, now_ns))
        put_thread(writer, thread, now_ns, COLLECT_RUNNING);
    else
        writer_put_process(writer);
    if (now_ns >= flush.next_sweep_ns)
        sweep(writer, now_ns);
    release(writer);
}

void flush_before_wait(struct thread *thread) {
    int64_t now_ns = sys_monotonic_ns();
    struct writer *writer = writers_try(true, now_ns);
    if (writer == NULL)
        return;
    put_thread(writer, thread, now_ns, COLLECT_IDLE);
    release(writer);
}

/* It may be the last thread awake, so it takes along what the others have left. */
void flush_stuck_thread(struct thread *thread) {
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    int64_t now_ns = sys_monotonic_ns();
    put_thread(writer, thread, now_ns, COLLECT_IDLE);
    if (now_ns >= flush.next_sweep_ns)
        sweep(writer, now_ns);
    release(writer);
}

/* While sampling is stopped, frees are still written. An END record then says that it still is. */
void flush_journal(bool waits) {
    if (journal_is_empty())
        return;
    struct writer *writer = waits ? writers_acquire() : writers_try(true, sys_monotonic_ns());
    if (writer == NULL)
        return;
    writer_put_process(writer);
    journal_drain(writer);
    if (!agent_is_sampling())
        writer_put_end(writer, FORMAT_END_STOPPED, recording_time_us(sys_monotonic_ns()));
    writers_release(writer);
}

void flush_process_record(void) {
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    writer_put_process(writer);
    if (agent.phase != AGENT_SAMPLING)
        writer_put_end(writer, FORMAT_END_STOPPED, 0);
    writers_release(writer);
}

void flush_killed_child(int pid) {
    const uint64_t numbers[] = {(uint64_t)pid, (uint64_t)sys_monotonic_ns(), recording.process.run};
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    if (agent_is_sampling()) /* nothing may follow an END record */
        writer_put_numbers(writer, FORMAT_RECORD_KILLED, numbers, COUNT_OF(numbers));
    writers_release(writer);
}

void flush_ending_thread(struct thread *thread) {
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    put_thread(writer, thread, sys_monotonic_ns(), COLLECT_THREAD_END);
    release(writer);
}

static void put_every_thread(struct writer *writer, enum collect_reason reason) {
    struct deadline deadline = {0};
    FOR_EACH_THREAD(thread) {
        if (!lock_wait(&thread->track.lock, &deadline)) {
            NOTE_WARNING("A thread did not give up its last samples in time. They are counted as "
                         "unsampled.");
            continue;
        }
        if (thread->host.is_live)
            put_thread(writer, thread, sys_monotonic_ns(), reason);
        lock_release(&thread->track.lock);
    }
}

void flush_all(void) {
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    put_every_thread(writer, COLLECT_IDLE);
    release(writer);
}

void flush_and_end(enum format_end reason) {
    struct writer *writer = writers_acquire();
    if (writer == NULL)
        return;
    put_every_thread(writer, COLLECT_SAMPLING_END);
    int64_t now_ns = sys_monotonic_ns();
    put_process(writer, now_ns, true);
    journal_drain(writer);
    module_files_put_vanished(writer, true);
    writer_put_end(writer, reason, recording_time_us(now_ns));
    writers_release(writer);
}
