#include "tools/reader/pack_format.h"

#include <lz4frame.h>
#include <stdlib.h>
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

void pack_put_chunk_header(struct pack_bytes *chunk, uint8_t version, uint64_t epoch,
                           uint64_t sequence) {
    const uint64_t no_image = 0;
    pack_put_bytes(chunk, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    pack_put_bytes(chunk, &version, sizeof(version));
    pack_put_bytes(chunk, &no_image, sizeof(no_image));
    pack_put_number(chunk, epoch);
    pack_put_number(chunk, sequence);
    pack_put_number(chunk, FORMAT_FIRST_STACK);
}

bool pack_put_frame(struct pack_bytes *frames, const struct pack_bytes *chunk) {
    enum { COMPRESSION_LEVEL = 6 };
    static const LZ4F_preferences_t preferences = {
        .frameInfo = {.contentChecksumFlag = LZ4F_contentChecksumEnabled},
        .compressionLevel = COMPRESSION_LEVEL,
    };
    size_t capacity = LZ4F_compressFrameBound(chunk->data.count, &preferences);
    void *frame = memory_resize(NULL, capacity, 1);
    size_t size =
        LZ4F_compressFrame(frame, capacity, chunk->data.items, chunk->data.count, &preferences);
    if (!LZ4F_isError(size)) {
        pack_put_bytes(frames, frame, size);
    }
    free(frame);
    return !LZ4F_isError(size);
}
