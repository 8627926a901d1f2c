/* Walks that know of an interpreter in the process, if there is one. It is looked for in each
 * module that walks meet, so it may be loaded at any time. Signal-safe. */
#ifndef XAGENT_AGENT_RUNTIMES_SCRIPTS_H
#define XAGENT_AGENT_RUNTIMES_SCRIPTS_H

#include "agent/runtimes/runtime.h"

enum { SCRIPTS_MAX_DEPTH = 2048 };

/* As unwind_walk, with script frames among the native ones. `thread` is NULL for a calling thread
 * that has no such record. With an interpreter, it uses 72 KiB of stack. */
struct unwind_result scripts_walk(const struct unwind_space *space, struct runtime_thread *thread,
                                  const ucontext_t *context,
                                  unwind_frame frames[SCRIPTS_MAX_DEPTH]);

/* NULL until an interpreter is found. */
struct writer_runtime *scripts_runtime(void);

#endif
