/* The kernel and libc restore masks behind the wrappers' backs: on the return from a handler, and
 * in swapcontext. A plain flag would go stale then. So the host's wish is tied to the rest of the
 * mask, which is real and is restored: the signal counts as blocked while the signals that were
 * blocked along with it still are. */
#include "agent/host/host_mask.h"

#include "agent/host/held_signal.h"
#include "agent/host/host_action.h"
#include "agent/host/own_signal.h"

/* The kernel and libc keep a few out of any mask, and hosts often leave out the fault signals. */
enum { MOST_SIGNALS_LEFT_OPEN = 12 };

#define UNBLOCKABLE (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

bool host_mask_is_full(signal_mask mask) {
    int open_count = 0;
    for (signal_mask open = ~mask; open != 0; open &= open - 1)
        open_count++;
    return open_count <= MOST_SIGNALS_LEFT_OPEN;
}

static bool fits_pattern(const struct host_mask *mask, signal_mask real) {
    return mask->has_pattern && (real & mask->pattern) == mask->pattern;
}

signal_mask host_mask_as_seen(const struct host_mask *mask, signal_mask real) {
    bool is_blocked = real == mask->last_set ? mask->last_blocked
                                             : fits_pattern(mask, real) || host_mask_is_full(real);
    return is_blocked ? real | AGENT_SIGNAL_BIT : real;
}

static void remember(struct host_mask *mask, signal_mask seen) {
    signal_mask real = seen & ~AGENT_SIGNAL_BIT & ~UNBLOCKABLE;
    mask->last_set = real;
    mask->last_blocked = (seen & AGENT_SIGNAL_BIT) != 0;
    if (mask->last_blocked && !fits_pattern(mask, real)) {
        mask->has_pattern = true;
        mask->pattern = real;
    } else if (!mask->last_blocked && fits_pattern(mask, real)) {
        mask->has_pattern = false;
    }
}

void host_mask_adopt(struct host_mask *mask, signal_mask real) {
    remember(mask, host_mask_as_seen(mask, real));
}

static signal_mask apply(int how, signal_mask set, signal_mask before) {
    if (how == SIG_BLOCK)
        return before | set;
    return how == SIG_UNBLOCK ? before & ~set : set;
}

signal_mask host_mask_change(struct host_thread *thread, int how, const signal_mask *set) {
    if (set == NULL)
        return host_mask_as_seen(&thread->mask, sys_change_mask(SIG_BLOCK, 0));
    /* Inside the host's own handler for it the signal is really blocked, and the return lifts that.
     */
    if (host_action_has_handler() && (sys_change_mask(SIG_BLOCK, 0) &
                                      apply(how, *set, AGENT_SIGNAL_BIT) & AGENT_SIGNAL_BIT) != 0)
        return sys_change_mask(how, *set);
    struct host_mask before = thread->mask; /* handlers that this unblocks may change it */
    signal_mask real = sys_change_mask(how, (*set & ~AGENT_SIGNAL_BIT) |
                                                (how == SIG_UNBLOCK ? AGENT_SIGNAL_BIT : 0));
    signal_mask seen = host_mask_as_seen(&before, real);
    remember(&before, apply(how, *set, seen));
    thread->mask = before;
    thread->wait.unblocks_signal = false;
    if (!thread->mask.last_blocked && held_signal_exists(thread))
        own_signal_send(thread, CAUSE_REDELIVERY);
    return seen;
}

void host_mask_restore(struct host_thread *thread, const struct host_mask *saved,
                       signal_mask real) {
    thread->mask = *saved;
    thread->wait.unblocks_signal = false;
    /* A signal that this lets in is due before the jump, and under the restored mask. */
    signal_mask seen = host_mask_as_seen(saved, real);
    if ((seen & AGENT_SIGNAL_BIT) == 0 && held_signal_exists(thread))
        host_mask_change(thread, SIG_SETMASK, &seen);
}
