/* After a second with no perf event on the machine, the kernel takes 5 to 20 ms to open the first.
 * A program that ends within a tick should not wait for that. So the first process of a plain
 * preload starts on a CPU timer. It gets its perf event at its second tick, when it starts a
 * thread, or at a blocking call once a tick has passed, as a loop on a timer may never meet a tick.
 *
 * Later processes open theirs at once: many short ones must show in their true proportion, and only
 * the first of them waits. So does the first under `xagent record`, whose user wants every sample
 * of a short run, and may time it from within. Signal-safe. */
#ifndef XAGENT_AGENT_DEFERRAL_H
#define XAGENT_AGENT_DEFERRAL_H

/* Before the first thread begins. */
void deferral_begin(void);

/* For wrappers. These keep errno. */
void deferral_end(void);
void deferral_end_if_due(void);

void deferral_after_fork(void);

#endif
