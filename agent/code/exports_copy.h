/* Copies a loaded object's dynamic symbols, to name its frames when its file is gone. No read
 * faults, even if the object is unloaded meanwhile. Signal-safe.
 *
 * They are copied for a library that comes from a memfd, or is deleted or replaced while it is
 * loaded, up to 8 MiB a library and 64 MiB in all. They are also copied, up to 256 KiB, for
 * every sampled library in /tmp, /var/tmp or /dev/shm, as those are often deleted after the run. */
#ifndef XAGENT_AGENT_CODE_EXPORTS_COPY_H
#define XAGENT_AGENT_CODE_EXPORTS_COPY_H

#include "agent/shared/dynamic_table.h"
#include "writer/writer.h"

/* NULL if they cannot be read or take over `most_bytes`, or if all copies together are too large.
 */
struct writer_exports *exports_copy(const struct dynamic_object *object, size_t most_bytes);
/* For a copy that no other thread has seen, or NULL. */
void exports_copy_discard(struct writer_exports *copy);

uint64_t exports_copy_hash(const struct writer_exports *copy);

#endif
