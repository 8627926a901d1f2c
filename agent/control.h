/* Starts and stops sampling in this process: on a call, on a request from outside, or by the clock.
 * Callers have all signals blocked and hold no track's lock. Signal-safe. */
#ifndef XAGENT_AGENT_CONTROL_H
#define XAGENT_AGENT_CONTROL_H

#include "agent/agent.h"

/* Sets the phase that a new process image starts in. */
void control_begin_process(void);

/* Does whatever is due. It is cheap, and does not wait for another thread that is at it. */
void control_poll(int64_t now_ns);

/* The same for threads that hardly use the CPU, and so get no signal. Signals need not be blocked.
 */
void control_poll_from_wrapper(void);

/* Nothing follows AGENT_OFF. */
void control_set_phase(enum agent_phase phase);

void control_flush(void);

/* Writes all that is left, before an exit or exec. control_carry_on is for an exec that failed. */
void control_end(enum format_end reason);
void control_carry_on(void);

/* For the handler, which holds no lock: sleeps while control_end needs the CPU. */
void control_give_way(void);

#endif
