#include "agent/base/agent_stack.h"

#include <errno.h>

#include "agent/base/arch.h"
#include "agent/base/lock.h"
#include "agent/base/sys.h"

__thread struct agent_stack agent_stack;

static struct {
    struct lock lock;
    char *bottom;
} shared;

void agent_stack_call_blocked(void (*function)(void *), void *argument) {
    int saved_errno = errno;
    if (agent_stack.bottom == NULL || agent_stack.is_in_use) {
        function(argument);
    } else {
        agent_stack.is_in_use = true;
        uintptr_t here = (uintptr_t)__builtin_frame_address(0);
        if (here - (uintptr_t)agent_stack.bottom < AGENT_STACK_SIZE)
            function(argument);
        else
            arch_call_on_stack(argument, function, agent_stack.bottom + AGENT_STACK_SIZE);
        agent_stack.is_in_use = false;
    }
    errno = saved_errno;
}

void agent_stack_call(void (*function)(void *), void *argument) {
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    agent_stack_call_blocked(function, argument);
    sys_change_mask(SIG_SETMASK, mask);
}

static bool call_on_shared_stack(void (*function)(void *), void *argument) {
    if (!lock_wait(&shared.lock, &(struct deadline){0}))
        return false;
    if (shared.bottom == NULL)
        shared.bottom = sys_map(AGENT_STACK_SIZE);
    agent_stack.bottom = shared.bottom;
    bool has_stack = shared.bottom != NULL;
    if (has_stack)
        agent_stack_call_blocked(function, argument);
    agent_stack.bottom = NULL;
    lock_release(&shared.lock);
    return has_stack;
}

bool agent_stack_call_or_borrow(void (*function)(void *), void *argument) {
    bool is_done = true;
    signal_mask mask = sys_change_mask(SIG_BLOCK, ~(signal_mask)0);
    if (agent_stack.bottom != NULL)
        agent_stack_call_blocked(function, argument);
    else
        is_done = call_on_shared_stack(function, argument);
    sys_change_mask(SIG_SETMASK, mask);
    return is_done;
}

void agent_stack_after_fork(void) {
    lock_release(&shared.lock);
}
