/* A function that ends by jumping to another leaves no frame, but the call that entered it is
 * still there to be read. Signal-safe, with all signals blocked. */
#ifndef XAGENT_AGENT_CODE_TAIL_CALLS_H
#define XAGENT_AGENT_CODE_TAIL_CALLS_H

#include "agent/code/modules.h"

/* Given the return address of a hook, the frame of the function that was called there and jumped to
 * the hook. It is 0 if the hook itself was called, if the function does nothing but pass the call
 * on, or if the instruction does not say what it called. */
unwind_frame tail_calls_lost_frame(uintptr_t return_address);

#endif
