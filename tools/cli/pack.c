#include "tools/reader/pack.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/cli/commands.h"
#include "tools/cli/reading.h"
#include "tools/reader/input.h"

static bool pack_folder(const char *folder, const struct load_options *load) {
    struct arena arena = {0};
    struct string_list files = {0};
    bool packed = input_list_folder(folder, &arena, &files);
    for (size_t index = 0; index < files.count; index++) {
        packed &= pack_recording(files.items[index], NULL, load);
    }
    free(files.items);
    arena_free(&arena);
    return packed;
}

int command_pack(int argc, char **argv) {
    const char *output = NULL;
    struct load_options load = {0};
    const struct cli_option options[] = {
        {"output", "OUT", "write there, and leave the recording as it is", 'o', .value = &output},
        {"event", "EVENT", "fail unless this was recorded; all events get their names",
         .value = &load.event},
        {"sysroot", "DIR", "find the recorded files under this root", .value = &load.sysroot},
        {"debug-dir", "DIR", "also look for debug files here", .list = &load.debug_dirs},
        {0},
    };
    const struct cli_usage usage = {
        .operands = "FILE...",
        .examples = "  xagent pack app.xag\n"
                    "  xagent pack --sysroot /proc/1234/root -o named.xag app.xag\n",
        .description = "Adds function names, inlined functions and lines to recordings, so that "
                       "they open on a machine that has none of the binaries, and after the "
                       "names of generated code are gone. Packing again adds what has become "
                       "available since, and loses nothing.",
        .options = options,
        .least_operands = 1,
    };
    struct cli_operands files = cli_parse(argc, argv, &usage);
    if (output != NULL && files.count > 1) {
        cli_usage_error("--output takes one recording; leave it out to pack each in place");
    }
    if (output != NULL && strcmp(output, "-") == 0 && isatty(STDOUT_FILENO)) {
        cli_usage_error("a recording is binary; redirect it or name a file");
    }
    bool has_folders = cli_reading_check_folders(&load);
    bool packed = has_folders;
    for (size_t index = 0; index < files.count && has_folders; index++) {
        const char *path = files.items[index];
        packed &= output == NULL && input_is_folder(path) ? pack_folder(path, &load)
                                                          : pack_recording(path, output, &load);
    }
    free(load.debug_dirs.items);
    return packed ? STATUS_DONE : STATUS_FAILED;
}
