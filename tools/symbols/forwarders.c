#include "tools/symbols/forwarders.h"

#include <string.h>
#include <sys/param.h>

enum { NEIGHBOURS = 256, LANDING_PAD_SIZE = 4, MAX_SIZE = 9 };
enum { X86_SHORT_JUMP = 0xeb, X86_NEAR_JUMP = 0xe9, AARCH64_BRANCH = 0x05, AARCH64_STEP_BITS = 26 };
static const uint32_t X86_ENDBR64 = 0xfa1e0ff3;
static const uint32_t AARCH64_BTI_C = 0xd503245f;

static uint32_t word_at(const uint8_t *bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Where the code jumps to, or 0 if it does anything else. */
static uint64_t jump_target(const struct elf_file *binary, uint64_t address, size_t size) {
    size_t available = 0;
    const uint8_t *code = elf_file_bytes_at(binary, address, &available);
    bool is_x86 = binary->header.e_machine == EM_X86_64;
    uint64_t end = address + size;
    if (code == NULL || available < size)
        return 0;
    if (size > LANDING_PAD_SIZE && word_at(code) == (is_x86 ? X86_ENDBR64 : AARCH64_BTI_C)) {
        code += LANDING_PAD_SIZE;
        size -= LANDING_PAD_SIZE;
    }
    if (is_x86 && size == 1 + sizeof(int8_t) && code[0] == X86_SHORT_JUMP)
        return end + (uint64_t)(int8_t)code[1];
    if (is_x86 && size == 1 + sizeof(int32_t) && code[0] == X86_NEAR_JUMP)
        return end + (uint64_t)(int32_t)word_at(code + 1);
    if (binary->header.e_machine != EM_AARCH64 || size != sizeof(uint32_t) ||
        word_at(code) >> AARCH64_STEP_BITS != AARCH64_BRANCH)
        return 0;
    int32_t words =
        (int32_t)(word_at(code) << (32 - AARCH64_STEP_BITS)) >> (32 - AARCH64_STEP_BITS);
    return end - size + (uint64_t)words * sizeof(uint32_t);
}

const struct elf_symbol *forwarders_next(const struct symbol_table *table,
                                         const struct elf_file *binary,
                                         const struct elf_symbol *target,
                                         const struct elf_symbol *previous) {
    size_t position = (size_t)(target - table->symbols.items);
    const struct elf_symbol *end = target + MIN(table->symbols.count - position, NEIGHBOURS);
    const struct elf_symbol *symbol = previous ? previous + 1 : target - MIN(position, NEIGHBOURS);
    for (; symbol < end; symbol++) {
        if (symbol->size <= MAX_SIZE &&
            jump_target(binary, symbol->start, symbol->size) == target->start)
            return symbol;
    }
    return NULL;
}
