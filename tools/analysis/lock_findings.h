/* The words for locks, and the sentences of a summary that are particular to them. The caller frees
 * what is not const. Not signal-safe. */
#ifndef XAGENT_TOOLS_ANALYSIS_LOCK_FINDINGS_H
#define XAGENT_TOOLS_ANALYSIS_LOCK_FINDINGS_H

#include "tools/analysis/deadlocks.h"
#include "tools/analysis/summary.h"

/* "mutex", "rwlock" and so on. */
const char *lock_kind_name(uint64_t kind);
/* Its variable; else "libx.so+0x4040", or "mutex at 0x55d0c2a0". */
char *lock_name(const struct profile *profile, uint32_t lock);
/* "worker (tid 12)" */
char *lock_thread_name(const struct profile *profile, uint32_t thread);
/* "a (tid 12) -> b (tid 13) -> a (tid 12)", with the locks between if they have been named. */
char *lock_describe_cycle(const struct profile *profile, const struct deadlocks *deadlocks,
                          const struct deadlock *cycle);

/* "About 340 waits for 2 locks; the longest took 12.0 ms" */
char *lock_describe_spans(const struct profile *profile);

/* Whether locks were watched from start to end, so that an empty profile is an answer. */
bool lock_was_watched(const struct summary *summary, const struct profile *profile);

/* For a profile of any event: the waits that never ended. */
void lock_add_findings(struct summary *summary, const struct profile *profile);

#endif
