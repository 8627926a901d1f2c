#include "agent/control.h"

#include "agent/base/installed.h"
#include "agent/base/notes.h"
#include "agent/events.h"
#include "agent/flush.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/recorder/cpu_usage.h"
#include "agent/recorder/destination.h"
#include "agent/recorder/output.h"
#include "agent/recorder/requests.h"
#include "agent/samplers.h"

enum { STEP_DELAY, STEP_DURATION };

#define GIVE_WAY_NAP_NS (20 * NS_PER_MS)
#define LONGEST_GIVE_WAY_NS (3 * NS_PER_SECOND)

static struct {
    struct lock lock;
    _Atomic int64_t next_step_ns; /* on the monotonic clock */
    atomic_bool needs_the_cpu;
} control;

static void plan_next_step(void) {
    const struct settings *settings = &agent.settings;
    struct session *session = &agent.session;
    if (session->schedule_step == STEP_DELAY && settings->delay_ns == 0)
        session->schedule_step++;
    int64_t start_ns = (int64_t)(session->start_ns - recording.process.real_time_ns +
                                 recording.process.monotonic_ns + settings->delay_ns);
    if (session->schedule_step == STEP_DELAY)
        control.next_step_ns = start_ns;
    else if (session->schedule_step == STEP_DURATION && settings->duration_ns > 0)
        recording.end_ns = control.next_step_ns = start_ns + (int64_t)settings->duration_ns;
    else
        control.next_step_ns = INT64_MAX;
}

/* Updates the session's wish from the schedule and from the requests. */
static void catch_up(int64_t now_ns) {
    struct session *session = &agent.session;
    while (now_ns >= control.next_step_ns) {
        session->is_paused = session->schedule_step++ == STEP_DURATION;
        plan_next_step();
    }
    unsigned requests = requests_latest();
    if (requests != session->requests_seen)
        session->is_paused = (requests & SESSION_MODE_STOPPED) != 0;
    session->requests_seen = requests;
}

static enum agent_phase wished_phase(void) {
    if (output_has_failed())
        return AGENT_OFF;
    return agent.session.is_paused ? AGENT_PAUSED : AGENT_SAMPLING;
}

void control_begin_process(void) {
    lock_release(&control.lock);
    control.needs_the_cpu = false;
    agent.is_ending = false;
    recording.end_ns = INT64_MAX;
    requests_refresh();
    if (destination_is_new())
        agent.session.requests_seen = requests_latest();
    plan_next_step();
    catch_up(sys_monotonic_ns());
    agent.phase = wished_phase();
    if (agent.phase == AGENT_PAUSED)
        NOTE_INFO("Sampling was paused when a process began (--paused, --delay, --duration or a "
                  "request to stop).");
}

/* Threads that are asleep when sampling starts or goes on would not be known to be there. */
static void write_sleepers(void) {
    if (events.charge_sleepers && agent_is_sampling())
        flush_all();
}

static void change_phase(enum agent_phase phase) {
    enum agent_phase before = agent.phase;
    if (before == phase || before == AGENT_OFF)
        return;
    agent.is_ending = before == AGENT_SAMPLING; /* so that no sample follows the END record */
    if (before == AGENT_SAMPLING) {
        flush_and_end(FORMAT_END_STOPPED);
    } else {
        cpu_usage_skip_process();
        events_begin_process(true);
    }
    if (sys_monotonic_ns() >= recording.end_ns)
        recording.end_ns = INT64_MAX; /* a request may start it again */
    agent.phase = phase;
    struct deadline deadline = {0};
    FOR_EACH_THREAD(thread) {
        if (!lock_wait(&thread->track.lock, &deadline))
            continue;
        if (thread->host.is_live) {
            samplers_skip_past(thread);
            samplers_follow_phase(thread);
        }
        lock_release(&thread->track.lock);
    }
    agent.is_ending = false;
    write_sleepers();
    environment_update(&agent.session);
}

void control_poll(int64_t now_ns) {
    if (agent.phase == AGENT_PAUSED)
        requests_refresh();
    bool is_due = now_ns >= control.next_step_ns ||
                  requests_latest() != agent.session.requests_seen || output_has_failed();
    if (!is_due || agent.is_ending || !lock_try(&control.lock))
        return;
    catch_up(now_ns);
    change_phase(wished_phase());
    lock_release(&control.lock);
}

static void poll_now(void *unused) {
    (void)unused;
    control_poll(sys_monotonic_ns());
}

void control_poll_from_wrapper(void) {
    if ((agent.phase == AGENT_PAUSED || sys_monotonic_ns() >= control.next_step_ns) &&
        agent.phase != AGENT_OFF && agent_tracks_process())
        agent_stack_call(poll_now, NULL);
}

void control_set_phase(enum agent_phase phase) {
    if (!lock_wait(&control.lock, &(struct deadline){0}))
        return;
    if (phase != AGENT_OFF) {
        /* An earlier request that has not been noticed yet must not undo this one. */
        requests_refresh();
        catch_up(sys_monotonic_ns());
        agent.session.is_paused = phase == AGENT_PAUSED;
    }
    if (!agent.is_ending)
        change_phase(phase);
    lock_release(&control.lock);
}

void control_flush(void) {
    if (!lock_wait(&control.lock, &(struct deadline){0}))
        return;
    if (agent_is_sampling())
        flush_all();
    lock_release(&control.lock);
}

void control_give_way(void) {
    for (int i = 0; control.needs_the_cpu && i < LONGEST_GIVE_WAY_NS / GIVE_WAY_NAP_NS; i++)
        SYS(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = GIVE_WAY_NAP_NS},
            NULL);
}

/* Among hundreds of busy threads, the last write would wait for a CPU time and again, while they
 * ran on unsampled. So each stops after its next sample, until the write is done. This must never
 * wait for them: the host's destructors have run, and a thread that wakes now may crash. */
void control_end(enum format_end reason) {
    if (!lock_wait(&control.lock, &(struct deadline){0}))
        return;
    control.needs_the_cpu = true;
    if (!atomic_exchange(&agent.is_ending, true) && agent.phase == AGENT_SAMPLING) {
        if (!host_action_is_still_ours())
            NOTE_WARNING("The program took SIGURG over by a raw system call, which ended sampling. "
                         "Its time since then is counted as unsampled.");
        flush_and_end(reason);
    } else if (agent.phase == AGENT_PAUSED) {
        flush_journal(true);
    }
    control.needs_the_cpu = false;
    lock_release(&control.lock);
}

static void carry_on(void *unused) {
    (void)unused;
    agent.is_ending = false;
    write_sleepers();
}

void control_carry_on(void) {
    agent_stack_call(carry_on, NULL);
}
