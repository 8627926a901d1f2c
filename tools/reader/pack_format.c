#include "tools/reader/pack_format.h"

#include <string.h>
#include <zlib.h>

void pack_put_bytes(struct pack_bytes *bytes, const void *data, size_t size) {
    for (size_t index = 0; index < size; index++) {
        *ARRAY_APPEND(bytes->data) = ((const uint8_t *)data)[index];
    }
}

void pack_put_number(struct pack_bytes *bytes, uint64_t number) {
    for (; number >= 0x80; number >>= 7) {
        *ARRAY_APPEND(bytes->data) = (uint8_t)(number | 0x80);
    }
    *ARRAY_APPEND(bytes->data) = (uint8_t)number;
}

void pack_put_string(struct pack_bytes *bytes, const void *data, size_t size) {
    pack_put_number(bytes, size);
    pack_put_bytes(bytes, data, size);
}

void pack_put_module_key(struct pack_bytes *bytes, const struct profile *profile,
                         const struct profile_module *module) {
    const struct profile_process *process = &profile->processes.items[module->process];
    if (module->kind == PROFILE_MODULE_JIT) {
        pack_put_number(bytes, PACK_MODULE_JIT);
        pack_put_number(bytes, process->image);
    } else if (module->kind == PROFILE_MODULE_KERNEL) {
        pack_put_number(bytes, PACK_MODULE_KERNEL);
        pack_put_string(bytes, process->boot_id, strlen(process->boot_id));
    } else {
        pack_put_number(bytes, PACK_MODULE_FILE);
        pack_put_string(bytes, module->path, strlen(module->path));
        pack_put_string(bytes, module->build_id, module->build_id_size);
        pack_put_number(bytes, module->file_size);
        pack_put_number(bytes, module->modified_ns);
        pack_put_number(bytes, crc32_z(0, module->image, module->image_size));
    }
}
