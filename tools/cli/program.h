/* Finds a program and the agent's library, and says whether the one will load the other.
 * The caller frees the strings. Not signal-safe. */
#ifndef XAGENT_TOOLS_CLI_PROGRAM_H
#define XAGENT_TOOLS_CLI_PROGRAM_H

/* Searches PATH as a shell does. If there is nothing to execute it says so, and returns NULL. */
char *program_find(const char *name);

/* The file that really runs: for a script, its interpreter. */
char *program_behind_script(const char *path);

/* XAGENT_LIBRARY, or the libxagent.so that was built or installed with this command. If there is
 * none it says so, and returns NULL. */
char *program_find_agent(void);

/* The library with the hooks that lies beside that agent, or is that agent. NULL if there is none,
 * and then errno says why. */
char *program_find_hooks(const char *agent_path);

/* Sentences on why the program will not load the agent, and what to do. NULL if it will. */
char *program_preload_obstacle(const char *path, const char *agent_path);

#endif
