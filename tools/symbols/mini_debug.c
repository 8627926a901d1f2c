#include "tools/symbols/mini_debug.h"

#include <lzma.h>
#include <stdlib.h>

enum { FIRST_CAPACITY = 64 * 1024, MAX_SIZE = 512 * 1024 * 1024 };

struct elf_file *mini_debug_open(Elf_Scn *section) {
    Elf_Data *data = elf_rawdata(section, NULL);
    lzma_stream stream = LZMA_STREAM_INIT;
    if (data == NULL || lzma_stream_decoder(&stream, MAX_SIZE, 0) != LZMA_OK)
        return NULL;
    stream.next_in = data->d_buf;
    stream.avail_in = data->d_size;
    uint8_t *image = NULL;
    lzma_ret result = LZMA_OK;
    for (size_t size = FIRST_CAPACITY; result == LZMA_OK && size <= MAX_SIZE; size *= 2) {
        image = memory_resize(image, size, 1);
        stream.next_out = image + stream.total_out;
        stream.avail_out = size - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    size_t size = stream.total_out;
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return elf_file_from_image(image, size);
    free(image);
    return NULL;
}
