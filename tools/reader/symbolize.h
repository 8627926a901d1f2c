/* The step that gives every location its frames, module by module. Not signal-safe. */
#ifndef XAGENT_TOOLS_READER_SYMBOLIZE_H
#define XAGENT_TOOLS_READER_SYMBOLIZE_H

#include "tools/profile/builder.h"
#include "tools/reader/module_names.h"

/* Names each module's addresses, from its packed records or its files, and passes them to `visit`,
 * which may not keep them. False if some packed records were malformed, and so left out. */
bool symbolize_modules(struct profile *profile, const struct load_options *options,
                       void (*visit)(void *context, const struct module_names *names),
                       void *context);

/* The same for the addresses of the profile's locks. */
void symbolize_variables(struct profile *profile, const struct load_options *options,
                         void (*visit)(void *context, const struct module_names *names),
                         void *context);

/* For views that need more of a module than its sampled addresses. The caller destroys it. */
struct symbolizer *symbolize_start(const struct load_options *options,
                                   void (*warn)(void *context, const char *message), void *context);
struct symbol_module *symbolize_open_module(struct symbolizer *symbolizer,
                                            const struct profile *profile,
                                            const struct profile_module *module);

/* Never fails: what cannot be named becomes module+0xOFFSET, with a warning. */
void symbolize_profile(struct builder *builder);

#endif
