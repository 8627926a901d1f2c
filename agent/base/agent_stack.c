#include "agent/base/agent_stack.h"

#include <errno.h>

#include "agent/base/arch.h"
#include "agent/base/sys.h"

__thread struct agent_stack agent_stack;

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
