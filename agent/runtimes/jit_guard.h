/* Keeps the flags of jit_flags.h from harming Node and Java. Only the process itself knows which
 * version it is, and what it may write. Not signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_JIT_GUARD_H
#define XAGENT_AGENT_RUNTIMES_JIT_GUARD_H

/* Call it before main, where the runtime reads its variable. */
void jit_guard_start(void);

#endif
