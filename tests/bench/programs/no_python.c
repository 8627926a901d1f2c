/* Takes the place of the agent's CPython reader, so that the same run has native stacks alone. */
#include "agent/runtimes/runtime.h"

static struct writer_runtime *adopt_nothing(const struct elf_image *image, uint32_t module) {
    (void)image;
    (void)module;
    return NULL;
}

const struct runtime runtime_python = {.adopt = adopt_nothing};
