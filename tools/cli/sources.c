#include "tools/cli/sources.h"

#include <stdlib.h>
#include <string.h>

#include "tools/base/message.h"
#include "tools/reader/input.h"

struct cli_option cli_sources_directory_option(struct source_options *sources) {
    return (struct cli_option){"source-dir", "DIR", "look for sources here first",
                               .list = &sources->directories};
}

struct cli_option cli_sources_remap_option(struct source_options *sources) {
    return (struct cli_option){"remap", "FROM=TO", "sources built under FROM are now under TO",
                               .list = &sources->remaps};
}

bool cli_sources_check(struct source_options *sources, const struct cli_reading *reading) {
    sources->sysroot = reading->options.sysroot;
    for (size_t index = 0; index < sources->remaps.count; index++) {
        if (strchr(sources->remaps.items[index], '=') == NULL) {
            cli_usage_error("--remap takes FROM=TO, not '%s'", sources->remaps.items[index]);
        }
    }
    for (size_t index = 0; index < sources->directories.count; index++) {
        if (!input_is_folder(sources->directories.items[index])) {
            return message_error("--source-dir %s: there is no such folder",
                                 sources->directories.items[index]);
        }
    }
    return true;
}

void cli_sources_free(struct source_options *sources) {
    free(sources->directories.items);
    free(sources->remaps.items);
}
