/* The step that gives every location its frames, module by module. For profile/ only.
 * Not signal-safe. */
#ifndef XAGENT_TOOLS_PROFILE_SYMBOLIZE_H
#define XAGENT_TOOLS_PROFILE_SYMBOLIZE_H

#include "tools/profile/builder.h"
#include "tools/symbols/symbols.h"

/* The locations of one module, by address, and what is known of them. */
struct module_names {
    const struct profile_module *module;
    struct profile_location *const *locations;
    const uint64_t *addresses;
    struct symbol_chain *chains;
    size_t count;
    struct string_list warnings;
};

/* Names each module's addresses, from its packed records or its files, and passes them to `visit`,
 * which may not keep them. False if some packed records were malformed, and so left out. */
bool symbolize_modules(struct profile *profile, const struct load_options *options,
                       void (*visit)(void *context, const struct module_names *names),
                       void *context);

/* Never fails: what cannot be named becomes module+0xOFFSET, with a warning. */
void symbolize_profile(struct builder *builder);

#endif
