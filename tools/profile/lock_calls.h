/* Ends each stack of a lock profile in the code that asked for the lock, not in the library's way
 * of taking it (std::mutex::lock, Rust's lock_contended). Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_LOCK_CALLS_H
#define XAGENT_TOOLS_PROFILE_LOCK_CALLS_H

#include "tools/profile/profile.h"

/* The profile must have its names. */
void lock_calls_drop(struct profile *profile);

#endif
