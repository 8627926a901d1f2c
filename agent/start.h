/* Starts the agent. Not signal-safe. */
#ifndef XAGENT_AGENT_START_H
#define XAGENT_AGENT_START_H

/* Runs once. The constructor calls it, and so does a thread that is started earlier. */
void agent_start(void);

#endif
