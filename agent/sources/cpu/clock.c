#include "agent/sources/cpu/clock.h"

#include <errno.h>

#include "agent/agent.h"
#include "agent/base/notes.h"
#include "agent/shared/string_buffer.h"
#include "agent/sources/perf_event.h"
#include "agent/sources/timer.h"
#include "agent/thread.h"

/* How much CPU time a paused thread uses between looks for an order to start. */
#define PAUSED_POLL_NS (20 * NS_PER_MS)

static struct {
    const struct clock_driver *driver;
    struct perf_plan plan;
    int64_t tick_ns;
    char cookies[SOURCE_HRTIMER + 1];
} clocks;

static long arm_paused(struct thread *thread) {
    return timer_start_cpu(thread, timer_random_start(PAUSED_POLL_NS), PAUSED_POLL_NS);
}

static void ignore_signal(const struct visit *visit) {
    (void)visit;
}

/* For a thread that takes no samples: the process is paused, or the thread got no clock. */
static const struct clock_driver clock_none = {
    .kind = FORMAT_CLOCK_NONE,
    .arm = arm_paused,
    .weigh = ignore_signal,
};

static void note_timer(const char *cause) {
    char rates[2][24];
    struct string_buffer tick = STRING_IN(rates[0]);
    struct string_buffer asked = STRING_IN(rates[1]);
    string_add_number(&tick, (uint64_t)((NS_PER_SECOND + clocks.tick_ns / 2) / clocks.tick_ns));
    string_add_number(&asked, NS_PER_SECOND / settings_period_ns(&agent.settings));
    if ((int64_t)settings_period_ns(&agent.settings) >= clocks.tick_ns)
        NOTE_INFO("Sampling with CPU timers: ", cause, ".");
    else
        NOTE_WARNING("Sampling at ", rates[0], " Hz, not ", rates[1], ": ", cause,
                     ", and CPU timers follow the kernel tick. Totals are still right. For the "
                     "full rate use --clock hrtimer (XAGENT_CLOCK=hrtimer).");
}

static const struct clock_driver *choose_perf(const struct perf_machine *machine) {
    struct settings *settings = &agent.settings;
    char message[SETTINGS_MESSAGE_SIZE];
    if (settings->event.kind != EVENT_CPU || settings->kernel_frames) {
        if (perf_plan_negotiate(settings, machine, &clocks.plan, message))
            return &clock_perf_counter;
        NOTE_WARNING(message, " Sampling CPU time in the default way instead.");
        settings->period = settings->event.kind == EVENT_CPU ? settings->period : 0;
        settings->event = event_cpu;
        settings->kernel_frames = false;
        if (settings->unwind == FORMAT_UNWIND_LBR)
            settings->unwind = FORMAT_UNWIND_AUTO;
    }
    perf_plan_cpu_clock(settings_period_ns(settings), &clocks.plan);
    int error = machine->perf_is_fatal ? EPERM : -(int)perf_event_try(&clocks.plan);
    if (error == 0)
        return &clock_perf_cpu;
    const char *remedy;
    const char *denial = perf_plan_denial(machine, error, &remedy);
    if (settings->clock == FORMAT_CLOCK_PERF)
        NOTE_WARNING("The perf clock was asked for, but cannot be had. ", denial ? remedy : "");
    note_timer(denial != NULL ? denial : "perf_event_open failed");
    return &clock_cpu_timer;
}

void clock_choose(const struct seccomp_probe *probe) {
    const struct settings *settings = &agent.settings;
    struct perf_machine machine = perf_machine_real(probe);
    clocks.tick_ns = NS_PER_SECOND / probe_tick_hz();
    if (settings->event.kind == EVENT_WALL) {
        clocks.driver = &clock_wall;
    } else if (settings->clock == FORMAT_CLOCK_HRTIMER) {
        clocks.driver = &clock_hrtimer_cpu;
    } else if (settings->clock == FORMAT_CLOCK_TIMER) {
        note_timer("the timer clock was asked for");
        clocks.driver = &clock_cpu_timer;
    } else {
        clocks.driver = choose_perf(&machine);
    }
}

bool clock_interrupts_calls(void) {
    return clocks.driver->kind == FORMAT_CLOCK_HRTIMER ||
           (clocks.driver == &clock_perf_counter && !clocks.plan.events[0].exclude_kernel);
}

int64_t clock_tick_ns(void) {
    return clocks.tick_ns;
}

const struct perf_plan *clock_perf_plan(void) {
    return &clocks.plan;
}

const struct clock_driver *clock_of_process(void) {
    return clocks.driver;
}

static const char *explain(long error) {
    if (error == -EPERM && sys_is_forbidden(SYS_perf_event_open))
        return "the program installed a seccomp filter that denies perf_event_open";
    if (error == -PERF_EVENT_NO_LOCKED_MEMORY)
        return "the limit on locked memory (ulimit -l) leaves no page for their perf event";
    if (error == -EAGAIN)
        return "the limit on pending signals or on processes (ulimit -i, -u) is reached";
    return string_of_error((int)-error);
}

static long try_driver(struct thread *thread, const struct clock_driver *driver) {
    perf_event_close(thread);
    timer_remove(&thread->clock.hrtimer);
    thread->clock.driver = driver;
    thread->clock.sleeps = 0;
    if (driver != &clock_none) {
        thread->identity.clock = driver->kind;
        thread->identity.period = event_is_time(&agent.settings.event)
                                      ? settings_period_ns(&agent.settings)
                                      : agent.settings.period;
    }
    return driver->arm(thread);
}

void clock_switch(struct thread *thread, const struct clock_driver *driver) {
    long error = try_driver(thread, driver);
    if (error == 0 || driver == &clock_none)
        return;
    thread->clock.has_fallen_back = true;
    if (agent.settings.event.kind == EVENT_CPU && driver != &clock_cpu_timer &&
        try_driver(thread, &clock_cpu_timer) == 0) {
        NOTE_WARNING("Some threads use a CPU timer, at no more than the kernel's tick rate: ",
                     explain(error), ". Totals are still right.");
        return;
    }
    NOTE_WARNING("Some threads are not sampled at all: ", explain(error), ".");
    try_driver(thread, &clock_none);
    thread->identity.clock = FORMAT_CLOCK_NONE;
}

void clock_follow_phase(struct thread *thread) {
    thread->clock.has_sampled = false;
    thread->clock.has_fallen_back = false;
    if (agent.phase == AGENT_OFF)
        clock_detach(thread);
    else if (agent.phase == AGENT_PAUSED)
        clock_switch(thread, &clock_none);
    else if (clocks.driver == &clock_perf_cpu && ledger_expects_short_life(thread))
        clock_switch(thread, &clock_cpu_timer); /* a tenth of the cost to set up */
    else
        clock_switch(thread, clocks.driver);
}

void clock_attach(struct thread *thread) {
    thread->clock = (struct clock_state){.cpu_timer = CLOCK_NO_TIMER, .hrtimer = CLOCK_NO_TIMER};
    clock_follow_phase(thread);
}

void clock_detach(struct thread *thread) {
    perf_event_close(thread);
    timer_remove(&thread->clock.hrtimer);
    timer_remove(&thread->clock.cpu_timer);
    thread->clock.driver = &clock_none;
}

void clock_settle(struct thread *thread, int64_t now_ns) {
    if (thread->clock.driver->settle != NULL)
        thread->clock.driver->settle(thread, now_ns);
    if (agent.settings.event.kind == EVENT_CPU)
        ledger_settle(thread);
    thread->ledger.unsampled += thread->ledger.postponed;
    thread->ledger.postponed = 0;
}

void *clock_cookie(enum signal_source source) {
    return &clocks.cookies[source];
}

enum signal_source clock_source_of(const struct thread *thread, const siginfo_t *info) {
    if (info->si_code == SI_TIMER || info->si_code == SI_QUEUE) {
        uintptr_t index = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)clocks.cookies;
        return index < sizeof clocks.cookies ? (enum signal_source)index : SOURCE_HOST;
    }
    /* A host could ask for this code with F_SETSIG, but not for the same descriptor. */
    if (info->si_code == POLL_IN &&
        (thread == NULL || info->si_fd == thread->clock.perf_descriptors[0] ||
         info->si_fd == thread->clock.perf_descriptors[1] ||
         info->si_fd == thread->clock.previous_perf_descriptor))
        return SOURCE_PERF;
    return SOURCE_HOST;
}
