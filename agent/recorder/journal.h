/* What has happened to the live set, until it is written. One thread may free what another has
 * allocated, and tracks are drained in any order. So these records go through one list for the
 * whole process, and reach the file in their true order. Only sampled blocks get here, so the one
 * lock is seldom met. Callers have all signals blocked. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_JOURNAL_H
#define XAGENT_AGENT_RECORDER_JOURNAL_H

#include "agent/recorder/live_block.h"
#include "agent/recorder/origins.h"

/* The journal is not used before this. In a forked child, it forgets all that was the parent's. */
void journal_begin_process(unsigned event, uint64_t period);

/* The lock covers the journal, the live set and the origins. It is taken after a writer, never
 * before one. False if it cannot be had in time, or if this is a child that the agent missed. */
bool journal_lock(void);
void journal_unlock(void);

void journal_warn_of_missed_calls(void);

/* These need the lock. A block that is not tracked has the id 0; `flags` are FORMAT_BLOCK_*. */
void journal_add_block(const struct live_block *block, unsigned flags, int64_t time_ns);
void journal_add_free(const struct live_block *block, int64_t time_ns);
void journal_add_memory(int64_t time_ns, uint64_t resident, uint64_t anonymous);
uint64_t journal_next_id(void);

/* These need no lock. When it is urgent, the caller should wait for a writer. */
int64_t journal_live_bytes(void);
bool journal_is_empty(void);
bool journal_is_due(int64_t now_ns);
bool journal_is_urgent(void);

/* Takes the lock, and emits all that it writes before it lets go. */
void journal_drain(struct writer *writer);

#endif
