/* Gives each distinct file that holds code an id, for the life of the process. A library that is
 * loaded again keeps its id; another one at its address gets its own. Signal-safe. */
#ifndef XAGENT_AGENT_CODE_MODULE_FILES_H
#define XAGENT_AGENT_CODE_MODULE_FILES_H

#include "agent/code/elf_image.h"
#include "writer/writer.h"

enum { MODULE_FILES_MOST = 8192 };

void module_files_init(const char *working_directory);

/* `name` is the loader's, which may be relative or empty; `flags` are FORMAT_MODULE_IS_*.
 * Returns 0 if there is no room for another. */
uint32_t module_files_add(const struct elf_image *image, const char *name, uint32_t flags);

/* One more than the highest id. */
uint32_t module_files_end(void);

/* NULL for an id that another thread is still adding. */
const struct writer_module *module_files_get(uint32_t id);
/* The same, and notes that the recording needs this module's names. */
const struct writer_module *module_files_get_for_writing(uint32_t id);

/* Looks at the next few modules, or at all. If the file of one that the recording needs has been
 * deleted or replaced by now, it puts the module again, with its exports. */
void module_files_put_vanished(struct writer *writer, bool looks_at_all);

#endif
