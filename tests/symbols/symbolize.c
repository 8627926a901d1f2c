/* Resolves the hexadecimal addresses on stdin through tools/symbols, so that tests can ask about
 * any address, not only about those that a run happens to sample.
 *
 *     symbolize [-r SYSROOT] [-d DEBUG_DIR] [-c] [-b BUILD_ID | -s SIZE -t TIME] [-i] FILE
 *     symbolize [-r SYSROOT] -j PID [-s STARTED -t ENDED] WORKING_DIRECTORY
 *     symbolize -k BOOT_ID
 *
 * -i passes the file as an image, like the vdso; -c also prints each function's code.
 * Each line of the output is an address and one frame or code range, separated by tabs. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/base/memory.h"
#include "tools/symbols/symbols.h"

enum { MAX_BUILD_ID_SIZE = 64, MAX_IMAGE_SIZE = 1 << 20 };

struct request {
    struct symbolizer_options options;
    const char *debug_dir;
    struct symbol_module_identity identity;
    uint8_t build_id[MAX_BUILD_ID_SIZE];
    uint64_t pid;
    bool is_kernel;
    bool is_image;
    bool wants_code;
};

static void warn(void *context, const char *message) {
    fprintf(context, "%s\n", message);
}

static void parse_build_id(struct request *request, const char *digits) {
    size_t size = strnlen(digits, 2 * sizeof request->build_id) / 2;
    for (size_t i = 0; i < size; i++) {
        char pair[] = {digits[2 * i], digits[2 * i + 1], '\0'};
        request->build_id[i] = (uint8_t)strtoul(pair, NULL, 16);
    }
    request->identity.build_id = request->build_id;
    request->identity.build_id_size = size;
}

static void parse_options(struct request *request, int count, char **words) {
    for (int option; (option = getopt(count, words, "r:d:b:s:t:j:kic")) != -1;) {
        if (option == 'r')
            request->options.sysroot = optarg;
        if (option == 'd')
            request->debug_dir = optarg;
        if (option == 'b')
            parse_build_id(request, optarg);
        if (option == 's')
            request->identity.file_size = strtoull(optarg, NULL, 10);
        if (option == 't')
            request->identity.modified_ns = strtoull(optarg, NULL, 10);
        if (option == 'j')
            request->pid = strtoull(optarg, NULL, 10);
        request->is_kernel |= option == 'k';
        request->is_image |= option == 'i';
        request->wants_code |= option == 'c';
    }
    request->options.debug_dirs = &request->debug_dir;
    request->options.debug_dir_count = request->debug_dir != NULL;
    request->identity.path = words[count - 1];
}

static struct symbol_module *open_module(struct symbolizer *symbolizer, struct request *request) {
    static uint8_t image[MAX_IMAGE_SIZE];
    struct symbol_module_identity *identity = &request->identity;
    if (request->is_kernel)
        return symbolizer_open_kernel(symbolizer, identity->path);
    if (request->pid != 0) {
        struct symbol_process_identity process = {request->pid, identity->path, identity->file_size,
                                                  identity->modified_ns};
        return symbolizer_open_jit(symbolizer, &process);
    }
    FILE *file = request->is_image ? fopen(identity->path, "r") : NULL;
    if (file != NULL) {
        identity->image = image;
        identity->image_size = fread(image, 1, sizeof image, file);
        fclose(file);
    }
    return symbolizer_open_module(symbolizer, identity);
}

static void print_chain(uint64_t address, struct symbol_chain chain) {
    for (const struct symbol_frame *frame = chain.frames; frame < chain.frames + chain.count;
         frame++)
        printf("%" PRIu64 "\t%s\t%s\t%s\t%s\t%u\t%s\t%u\t%" PRIu64 "\t%d\t%d\n", address,
               frame->name, frame->full_name, frame->linkage_name, frame->file ? frame->file : "",
               frame->line, frame->definition_file ? frame->definition_file : "",
               frame->definition_line, frame->start, frame->inlined, frame->named);
}

static void print_code(struct symbol_module *module, uint64_t address) {
    struct symbol_code code;
    if (!symbol_module_function_code(module, address, &code))
        return;
    for (size_t i = 0; i < code.count; i++) {
        printf("%" PRIu64 "\t%" PRIu64 "\t", address, code.ranges[i].start);
        for (size_t byte = 0; byte < code.ranges[i].size; byte++)
            printf("%02x", code.ranges[i].bytes[byte]);
        printf("\n");
    }
}

int main(int count, char **words) {
    struct request request = {.options = {.warn = warn, .context = stderr}};
    parse_options(&request, count, words);
    ARRAY(uint64_t) addresses = {0};
    for (char line[64]; fgets(line, sizeof line, stdin) != NULL;)
        *ARRAY_APPEND(addresses) = strtoull(line, NULL, 16);

    struct symbolizer *symbolizer = symbolizer_create(&request.options);
    struct symbol_module *module = open_module(symbolizer, &request);
    struct symbol_chain *chains = memory_zeroed(addresses.count, sizeof *chains);
    /* In two calls, as a module may be asked again. */
    size_t half = addresses.count / 2;
    symbol_module_resolve(module, addresses.items + half, addresses.count - half, chains + half);
    symbol_module_resolve(module, addresses.items, half, chains);
    for (size_t i = 0; i < addresses.count; i++) {
        print_chain(addresses.items[i], chains[i]);
        if (request.wants_code)
            print_code(module, addresses.items[i]);
    }
    symbolizer_destroy(symbolizer);
    free(chains);
    free(addresses.items);
    return 0;
}
