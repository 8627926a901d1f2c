/* The locations of one module, by address, and what is known of them. Only data, so signal safety
 * does not arise. */
#ifndef XAGENT_TOOLS_READER_MODULE_NAMES_H
#define XAGENT_TOOLS_READER_MODULE_NAMES_H

#include "tools/profile/profile.h"
#include "tools/symbols/symbols.h"

struct module_names {
    const struct profile_module *module;
    struct profile_location *const *locations;
    const uint64_t *addresses;
    struct symbol_chain *chains;
    size_t count;
    struct string_list warnings;
    struct symbol_module *source; /* NULL if the packed names were enough */
};

#endif
