/* The agent's items in LD_PRELOAD: its own library, and each whose file name starts with
 * "libxagent". All but preload_init is signal-safe, and safe in a vfork child. */
#ifndef XAGENT_AGENT_HOST_PRELOAD_H
#define XAGENT_AGENT_HOST_PRELOAD_H

#include <stdbool.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"

/* `list` is the variable's value, or NULL. Returns an entry for the environment in which the
 * agent's items hold in any working directory, or NULL if the present one should stay. */
char *preload_init(const char *list, const char *library_path, const char *working_directory);

bool preload_lists_agent(const char *list);

/* An entry with the agent's items alone. NULL unless a program that this process ran now would
 * find them all, for the loader complains of any that it cannot load. */
char *preload_entry_if_reachable(void);

#endif
