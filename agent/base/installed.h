/* Whether the agent is at work, and in which process. Signal-safe. */
#ifndef XAGENT_AGENT_BASE_INSTALLED_H
#define XAGENT_AGENT_BASE_INSTALLED_H

#include <stdbool.h>
#include <stdint.h>

/* Only start-up, fork and the sandbox code write it. */
struct installation {
    bool is_installed;
    uint32_t pid;
};

extern struct installation installation __attribute__((visibility("hidden")));

/* Whether the signal handler is the agent's, and the wrappers are at work. */
static inline bool agent_is_installed(void) {
    return installation.is_installed;
}

/* The process that is being recorded; 0 before start-up. */
static inline uint32_t agent_pid(void) {
    return installation.pid;
}

/* False in a child that shares or copied this memory unseen: one of vfork or of a raw clone.
 * Wrappers change nothing there. Costs a system call. */
bool agent_tracks_process(void);

#endif
