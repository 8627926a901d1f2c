/* Clocks: what makes a thread's samples happen, and what each one weighs. Callers hold the
 * thread's lock, and may be another thread. All but clock_choose is signal-safe. */
#ifndef XAGENT_AGENT_SOURCES_CPU_CLOCK_H
#define XAGENT_AGENT_SOURCES_CPU_CLOCK_H

#include <signal.h>
#include <ucontext.h>

#include "agent/shared/perf_plan.h"
#include "agent/sources/perf_ring.h"

struct thread;

enum signal_source {
    SOURCE_HOST,  /* the signal is not the agent's */
    SOURCE_NUDGE, /* the agent's, only to deliver one that it holds for the host */
    SOURCE_PERF,
    SOURCE_CPU_TIMER,
    SOURCE_HRTIMER,
};

/* One run of the handler. */
struct visit {
    struct thread *thread;
    const ucontext_t *context;
    enum signal_source source;
    int64_t now_ns;
};

struct clock_driver {
    enum format_clock kind;
    /* Returns 0 or -errno. */
    long (*arm)(struct thread *thread);
    /* Takes the samples that a signal stands for. */
    void (*weigh)(const struct visit *visit);
    /* Charges what is left, other than CPU time, when sampling ends. May be NULL. */
    void (*settle)(struct thread *thread, int64_t now_ns);
};

enum { CLOCK_NO_TIMER = -1 };

struct clock_state {
    const struct clock_driver *driver;
    bool has_sampled;
    bool has_fallen_back;

    int cpu_timer;
    int64_t user_ticks_ns;    /* at the CPU timer's last signal */
    int64_t sampled_since_ns; /* what perf has charged since then */
    unsigned user_tick_count;

    size_t ring_count;
    int perf_descriptors[PERF_PLAN_MAX_EVENTS]; /* long closed, but signals still carry them */
    int previous_perf_descriptor;
    int64_t armed_ns;
    int64_t overcharged_ns;
    uint64_t counted_elsewhere_ns[PERF_PLAN_MAX_EVENTS]; /* since each ring's last sample */
    struct perf_ring rings[PERF_PLAN_MAX_EVENTS];

    int hrtimer;
    _Atomic int64_t due_ns; /* the next instant on the hrtimer's grid */
    volatile bool is_suspended;
    int64_t last_signal_ns;
    int64_t last_cpu_ns;
    long voluntary_switches;
    _Atomic unsigned sleeps; /* signals in a row that found the thread asleep */
};

extern const struct clock_driver clock_cpu_timer;
extern const struct clock_driver clock_perf_cpu;
extern const struct clock_driver clock_perf_counter;
extern const struct clock_driver clock_hrtimer_cpu;
extern const struct clock_driver clock_wall;

/* Picks the process's clock, and notes each fallback. It may change the event in the settings. */
void clock_choose(const struct seccomp_probe *probe);

/* Whether its signals can arrive in a system call, and so cause EINTR. */
bool clock_interrupts_calls(void);

int64_t clock_tick_ns(void);
const struct perf_plan *clock_perf_plan(void);

/* A new thread, or the one that is left after a fork, owns nothing yet. */
void clock_attach(struct thread *thread);
void clock_detach(struct thread *thread);
void clock_follow_phase(struct thread *thread);

/* Moves the thread to another driver, or to the CPU timer if that fails. */
void clock_switch(struct thread *thread, const struct clock_driver *driver);

/* The driver that clock_choose picked. */
const struct clock_driver *clock_of_process(void);

void clock_settle(struct thread *thread, int64_t now_ns);

/* Needs no lock. `thread` may be NULL. */
enum signal_source clock_source_of(const struct thread *thread, const siginfo_t *info);

/* The value that marks the agent's timers and queued signals. */
void *clock_cookie(enum signal_source source);

#endif
