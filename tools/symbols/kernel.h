/* Names kernel addresses from /proc/kallsyms. They hold for one boot only. Not signal-safe. */
#ifndef XAGENT_TOOLS_SYMBOLS_KERNEL_H
#define XAGENT_TOOLS_SYMBOLS_KERNEL_H

#include "tools/symbols/context.h"

void kernel_resolve(struct symbol_context *context, const char *boot_id, const uint64_t *addresses,
                    size_t count, struct symbol_chain *chains);

#endif
