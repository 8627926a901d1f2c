#include "agent/control.h"

#include "agent/base/notes.h"
#include "agent/host/environment.h"
#include "agent/host/host_action.h"
#include "agent/recorder/drain.h"
#include "agent/recorder/output.h"
#include "agent/thread.h"

enum { STEP_DELAY, STEP_DURATION };

static struct {
    struct lock lock;
    _Atomic int64_t next_step_ns; /* on the monotonic clock */
    _Atomic int64_t sampling_end_ns;
} control;

static void plan_next_step(void) {
    const struct settings *settings = &agent.settings;
    struct session *session = &agent.session;
    if (session->schedule_step == STEP_DELAY && settings->delay_ns == 0)
        session->schedule_step++;
    int64_t start_ns = (int64_t)(session->start_ns - agent.process.real_time_ns +
                                 agent.process.monotonic_ns + settings->delay_ns);
    if (session->schedule_step == STEP_DELAY)
        control.next_step_ns = start_ns;
    else if (session->schedule_step == STEP_DURATION && settings->duration_ns > 0)
        control.sampling_end_ns = control.next_step_ns = start_ns + (int64_t)settings->duration_ns;
    else
        control.next_step_ns = INT64_MAX;
}

/* Updates the session's wish from the schedule and from the orders. */
static void catch_up(int64_t now_ns) {
    struct session *session = &agent.session;
    while (now_ns >= control.next_step_ns) {
        session->is_paused = session->schedule_step++ == STEP_DURATION;
        plan_next_step();
    }
    unsigned orders = output_orders();
    if (orders != session->orders_seen)
        session->is_paused = (orders & SESSION_MODE_STOPPED) != 0;
    session->orders_seen = orders;
}

static enum agent_phase wished_phase(void) {
    if (output_has_failed())
        return AGENT_OFF;
    return agent.session.is_paused ? AGENT_PAUSED : AGENT_SAMPLING;
}

void control_begin_process(void) {
    lock_release(&control.lock);
    agent.is_ending = false;
    control.sampling_end_ns = INT64_MAX;
    output_refresh_orders();
    if (output_is_new())
        agent.session.orders_seen = output_orders();
    plan_next_step();
    catch_up(sys_monotonic_ns());
    agent.phase = wished_phase();
    if (agent.phase == AGENT_PAUSED)
        NOTE_INFO("Sampling was paused when a process began (--paused, --delay, --duration or an "
                  "order to stop).");
}

static void change_phase(enum agent_phase phase) {
    enum agent_phase before = agent.phase;
    if (before == phase || before == AGENT_OFF)
        return;
    agent.is_ending = before == AGENT_SAMPLING; /* so that no sample follows the END record */
    if (before == AGENT_SAMPLING)
        drain_and_end(FORMAT_END_STOPPED);
    else
        ledger_skip_process();
    if (sys_monotonic_ns() >= control.sampling_end_ns)
        control.sampling_end_ns = INT64_MAX; /* an order may start it again */
    agent.phase = phase;
    struct patience patience = {0};
    FOR_EACH_THREAD(thread) {
        if (!lock_wait(&thread->lock, &patience))
            continue;
        if (thread->is_live) {
            ledger_skip(thread);
            clock_follow_phase(thread);
        }
        lock_release(&thread->lock);
    }
    agent.is_ending = false;
    environment_update();
}

void control_poll(int64_t now_ns) {
    if (agent.phase == AGENT_PAUSED)
        output_refresh_orders();
    bool is_due = now_ns >= control.next_step_ns || output_orders() != agent.session.orders_seen ||
                  output_has_failed();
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
        agent.phase != AGENT_OFF && agent_is_at_home())
        thread_call(poll_now, NULL);
}

int64_t control_sampling_end_ns(void) {
    return control.sampling_end_ns;
}

void control_set_phase(enum agent_phase phase) {
    if (!lock_wait(&control.lock, &(struct patience){0}))
        return;
    if (phase != AGENT_OFF)
        agent.session.is_paused = phase == AGENT_PAUSED;
    if (!agent.is_ending)
        change_phase(phase);
    lock_release(&control.lock);
}

void control_flush(void) {
    if (!lock_wait(&control.lock, &(struct patience){0}))
        return;
    if (agent.phase == AGENT_SAMPLING && !agent.is_ending)
        drain_all();
    lock_release(&control.lock);
}

void control_end(enum format_end reason) {
    if (!lock_wait(&control.lock, &(struct patience){0}))
        return;
    if (!atomic_exchange(&agent.is_ending, true) && agent.phase == AGENT_SAMPLING) {
        if (!host_action_is_still_ours())
            NOTE_WARNING("The program took SIGURG over by a raw system call, which ended sampling. "
                         "Its time since then is counted as unsampled.");
        drain_and_end(reason);
    }
    lock_release(&control.lock);
}

void control_carry_on(void) {
    agent.is_ending = false;
}
