#include "agent/sources/cpu/lockstep.h"

#include <string.h>
#include <sys/resource.h>

#include "agent/base/notes.h"

/* By chance, a fair tick passes these bounds less than once in a million tries. */
enum {
    WINDOW_TICKS = 4 * LOCKSTEP_CYCLE,
    LONGEST_CYCLE = 10,
    LEAST_EXCESS_PERCENT = 25,
    LEAST_EXCESS_SQUARED = 9, /* for each tick: six standard deviations at the least */
    LEAST_STEPS = 50,
    TOTALS_FACTOR = 3,
};

static void warn(void) {
    NOTE_WARNING("The shares of functions are unreliable: a thread runs in step with the kernel's "
                 "tick, which the timer clock follows, so samples keep meeting the same points of "
                 "its loop, or none. Totals are still right. Use --clock hrtimer "
                 "(XAGENT_CLOCK=hrtimer).");
}

void lockstep_start(struct lockstep *lockstep, const struct cpu_account *account) {
    *lockstep = (struct lockstep){
        .is_started = true,
        .start_cpu_ns = account->charged_ns,
        .start_user_ticks_ns = sys_thread_user_ticks_ns(account->stream->track->identity.tid),
    };
}

/* The kernel's own count covers the ticks that gave no signal, because it was blocked or not due.
 */
void lockstep_check_total(const struct lockstep *lockstep, const struct cpu_account *account) {
    int64_t step_ns = (int64_t)account->stream->period;
    int64_t cpu_ns = account->charged_ns - lockstep->start_cpu_ns;
    if (MAX(cpu_ns / step_ns, lockstep->signals) < LEAST_STEPS)
        return;
    int64_t user_ticks_ns = sys_thread_user_ticks_ns(account->stream->track->identity.tid);
    if (user_ticks_ns < 0) /* the thread is gone */
        return;
    int64_t seen_ns =
        MAX(lockstep->signals * step_ns, user_ticks_ns - lockstep->start_user_ticks_ns);
    if (cpu_ns > TOTALS_FACTOR * seen_ns || seen_ns > TOTALS_FACTOR * cpu_ns)
        warn();
}

static bool is_excessive(int64_t hits, int64_t ticks, int64_t running_percent) {
    int64_t excess = hits - ticks * running_percent / 100;
    return excess * 100 >= ticks * LEAST_EXCESS_PERCENT &&
           excess * excess >= ticks * LEAST_EXCESS_SQUARED;
}

/* A thread that shares its CPU gets every nth tick too, but does not sleep in each cycle. */
static bool has_cycle(const struct lockstep *lockstep, int64_t running_percent, long sleeps) {
    for (int length = 1; length <= LONGEST_CYCLE; length++) {
        int64_t cycles = lockstep->ticks / length;
        if (LOCKSTEP_CYCLE % length != 0 || sleeps < cycles / 2)
            continue;
        for (int place = 0; place < length; place++) {
            int64_t hits = 0;
            for (int i = place; i < LOCKSTEP_CYCLE; i += length)
                hits += lockstep->hits[i];
            if (is_excessive(hits, cycles, running_percent))
                return true;
        }
    }
    return false;
}

static long voluntary_switches(void) {
    struct rusage usage = {0};
    SYS(SYS_getrusage, RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void begin_window(struct lockstep *lockstep, int64_t now_ns, int64_t cpu_ns) {
    lockstep->window_ns = now_ns;
    lockstep->window_cpu_ns = cpu_ns;
    lockstep->window_switches = voluntary_switches();
    lockstep->ticks = 0;
    memset(lockstep->hits, 0, sizeof lockstep->hits);
}

void lockstep_on_tick(struct lockstep *lockstep, const struct cpu_account *account, int64_t now_ns,
                      int64_t cpu_ns) {
    if (lockstep->signals++ == 0) {
        begin_window(lockstep, now_ns, cpu_ns);
        return;
    }
    /* A signal comes after its tick, and that of the window's start may have been late too. */
    lockstep->ticks = (now_ns - lockstep->window_ns + account_tick_ns / 4) / account_tick_ns;
    lockstep->hits[lockstep->ticks % LOCKSTEP_CYCLE]++;
    if (lockstep->ticks < WINDOW_TICKS)
        return;
    int64_t running_percent =
        (cpu_ns - lockstep->window_cpu_ns) * 100 / (now_ns - lockstep->window_ns);
    if (has_cycle(lockstep, running_percent, voluntary_switches() - lockstep->window_switches))
        warn();
    lockstep_check_total(lockstep, account);
    begin_window(lockstep, now_ns, cpu_ns);
}
