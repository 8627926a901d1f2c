/* Keeps the environment such that descendants load the agent and find the recording.
 *
 * A child is "followed" if the host gives it a fresh environment, as `env -i` does. The agent adds
 * its variables and its items of LD_PRELOAD, and the child's agent takes them out again before
 * main. They still show in /proc/PID/environ, and to Go programs.
 *
 * All but environment_publish are signal-safe, and safe in a vfork child. */
#ifndef XAGENT_AGENT_HOST_ENVIRONMENT_H
#define XAGENT_AGENT_HOST_ENVIRONMENT_H

#include "agent/shared/session.h"

enum { ENVIRONMENT_MAX_SETTINGS = 24 };

/* NULL if it is not set. Some hosts, such as bash, define a getenv that does not work this early.
 */
const char *environment_get(char *const *environment, const char *name);

/* Adds the session to `environ`, and makes the agent's items in LD_PRELOAD absolute. In a followed
 * child it takes the additions out of `environ` instead. */
void environment_publish(const struct session *session, const char *library_path,
                         const char *working_directory);
void environment_update(const struct session *session);

bool environment_preloads_agent(char *const *environment);

/* Whether it lacks all the variables that following a child would add. With any of them, the host
 * has its own plans for the child, or took the agent out on purpose. */
bool environment_is_unaware(char *const *environment);

/* How many pointers the two functions below may need. */
size_t environment_child_capacity(char *const *environment);

/* Copies the environment with `session_entry` in place of a stale one. If it has none, the host
 * made it from scratch, and the settings are added too. */
void environment_for_child(char *const *environment, char *session_entry, char **copy);

/* Copies an unaware environment, and adds all that the agent needs. */
void environment_for_followed_child(char *const *environment, char *session_entry,
                                    char *preload_entry, char **copy);

#endif
