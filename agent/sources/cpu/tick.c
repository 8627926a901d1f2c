#include "agent/sources/cpu/tick.h"

enum { MISSED_SIGNALS_TO_BE_BLOCKED = 5 };

long tick_start(struct tick *tick, const struct sampler *sampler, int64_t first_ns,
                int64_t interval_ns) {
    tick->user_ticks_ns = sys_thread_user_ticks_ns(sampler->host->tid);
    tick->sampled_since_ns = 0;
    return timer_start(&tick->timer, sampler->host->tid,
                       (struct signal_origin){CAUSE_CPU_TIMER, sampler->event->id}, first_ns,
                       interval_ns);
}

static void write_off_blocked_time(struct cpu_account *account, int64_t unseen_ns,
                                   int64_t interval_ns) {
    int64_t least_ns = MISSED_SIGNALS_TO_BE_BLOCKED * MAX(interval_ns, account_tick_ns);
    if (unseen_ns > least_ns)
        unseen_ns = MIN(unseen_ns, account_debt_ns(account));
    if (unseen_ns > least_ns)
        account_write_off(account, unseen_ns);
}

/* The signal waits for the return to user mode. So the tick was in the kernel if the thread is just
 * back from a system call, or, as with a page fault, if no tick was counted as user time. */
enum format_state tick_examine(struct tick *tick, struct cpu_account *account,
                               const struct interrupt *interrupt, int64_t interval_ns) {
    int64_t user_ticks_ns = sys_thread_user_ticks_ns(account->stream->track->identity.tid);
    int64_t user_ns = user_ticks_ns - tick->user_ticks_ns;
    write_off_blocked_time(account, user_ns - tick->sampled_since_ns, interval_ns);
    tick->user_ticks_ns = user_ticks_ns;
    tick->sampled_since_ns = 0;
    bool was_in_kernel = (user_ns == 0 && user_ticks_ns >= 0) ||
                         sys_position_of(interrupt->context) != ARCH_IN_USER_CODE;
    return was_in_kernel ? FORMAT_STATE_KERNEL : FORMAT_STATE_USER;
}
