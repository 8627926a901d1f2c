/* Each thread has a stack of the agent's, so that the agent needs no room on the host's.
 * Each call is for the calling thread. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_AGENT_STACK_H
#define XAGENT_AGENT_BASE_AGENT_STACK_H

#include <stdbool.h>

enum { AGENT_STACK_SIZE = 128 << 10 }; /* some runtimes run their own handlers on it too */

struct agent_stack {
    char *bottom; /* NULL in a thread that the agent does not know */
    /* The agent's own code is running, so wrappers let calls through, such as libunwind's. */
    bool is_in_use;
};

extern __thread struct agent_stack agent_stack;

/* Call a function on the agent's stack, if the thread has one. The first blocks all signals for
 * it; the second is for callers that have done so. Both keep errno. */
void agent_stack_call(void (*function)(void *), void *argument);
void agent_stack_call_blocked(void (*function)(void *), void *argument);

/* As agent_stack_call, but a thread without a stack borrows one that all such threads share.
 * Returns false if that could not be had in time. */
bool agent_stack_call_or_borrow(void (*function)(void *), void *argument);
void agent_stack_after_fork(void);

#endif
