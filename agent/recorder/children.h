/* Writes how much CPU time the kernel charged to the children that this process has waited for. A
 * reader can then tell if some of them are not in the recording. Signal-safe. */
#ifndef XAGENT_AGENT_RECORDER_CHILDREN_H
#define XAGENT_AGENT_RECORDER_CHILDREN_H

#include "writer/writer.h"

void children_begin_process(void);

/* Puts what has been added since the last call, if anything. One caller at a time. */
void children_put(struct writer *writer);

#endif
