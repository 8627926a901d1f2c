/* Finds what dlsym(RTLD_NEXT) would, by reading the symbol tables of the objects between the agent
 * and libc. That takes no lock, so a wrapper can leave it to its first call, and start-up need not
 * look up some 170 functions. next_scope_find is signal-safe. */
#ifndef XAGENT_AGENT_BASE_NEXT_SCOPE_H
#define XAGENT_AGENT_BASE_NEXT_SCOPE_H

#include <stdbool.h>

/* Returns false where only the loader will do: if libc does not follow the agent closely, if an
 * object has no GNU hash table, and unless one glibc library has it all, as it does since 2.34. */
bool next_scope_init(void);

/* `version` may be NULL, for the default one. Returns NULL if no object defines the function. */
void *next_scope_find(const char *name, const char *version);

#endif
