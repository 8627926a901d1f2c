/* Decides which of a module's unwind tables are copied, and when. Signal-safe, with all signals
 * blocked. */
#ifndef XAGENT_AGENT_TABLES_H
#define XAGENT_AGENT_TABLES_H

#include <linux/filter.h>

#include "unwind/unwind.h"

/* As struct unwind_setup asks. */
const struct unwind_copied_table *tables_of_module(const struct unwind_module *module);

/* Copies the program's tables now, if the filter would prevent that later. */
void tables_before_filter(const struct sock_fprog *filter);

#endif
