#include "tests/fuzz/unwind_fuzz.h"

#include "unwind/arch.h"
#include "unwind/cursor.h"
#include "unwind/memory.h"
#include "unwind/rule_cache.h"
#include "unwind/setup.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { PAGE = 4096, CAPACITY = 24, FUNCTIONS = 4, FUNCTION_SIZE = 48, MOST_MODULE_IDS = 32767 };
enum { TABLES_SIZE = 512, CODE_SIZE = 256, STACK_SIZE = 512 };
/* In words; the other registers come before it. */
enum { PC_IN_CONTEXT = ARCH_HAS_LINK_REGISTER ? 33 : 16 };
enum region { TABLES, STACK, OTHER_STACK, CODE, REGIONS };

static uint8_t *arena;
static struct unwind_module module;

/* Each region's used part is the end of its page. */
static uint8_t *end_of(enum region region) {
    return arena + (2 * region + 2) * PAGE;
}

static struct unwind_range last_bytes(enum region region, size_t size) {
    return (struct unwind_range){(uintptr_t)end_of(region) - size, (uintptr_t)end_of(region)};
}

static bool find_module(uintptr_t address, bool guessed, struct unwind_module *found) {
    (void)guessed;
    *found = module;
    return range_holds(module.code, address);
}

static bool read_memory(uintptr_t address, void *out, size_t size) {
    for (enum region region = 0; region < REGIONS; region++) {
        struct unwind_range page = last_bytes(region, PAGE);
        if (range_holds(page, address) && size <= page.end - address) {
            memcpy(out, (const void *)address, size);
            return true;
        }
    }
    return false;
}

/* Before libFuzzer starts a thread, which would keep libunwind out. Only UNWIND_DWARF asks it. */
__attribute__((constructor)) static void load_libunwind(void) {
    if (unwind_init(&(struct unwind_setup){.uses_libunwind = true}) != NULL)
        abort();
}

static void prepare(void) {
    if (arena == NULL) {
        arena = mmap(NULL, (2 * REGIONS + 1) * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (enum region region = 0; region < REGIONS; region++)
            mprotect(end_of(region) - PAGE, PAGE, PROT_READ | PROT_WRITE);
    }
    if (module.id == MOST_MODULE_IDS)
        memset(&rule_cache, 0, sizeof rule_cache);
    module = (struct unwind_module){
        .code = last_bytes(CODE, CODE_SIZE),
        .bias = (uintptr_t)arena,
        .tables = last_bytes(TABLES, TABLES_SIZE),
        .eh_frame_hdr = last_bytes(TABLES, TABLES_SIZE).start,
        .id = module.id % MOST_MODULE_IDS + 1,
    };
    memset(end_of(TABLES) - TABLES_SIZE, 0, TABLES_SIZE);
}

static uint8_t *put(uint8_t *out, uintptr_t value) {
    memcpy(out, &value, sizeof(uint32_t));
    return out + sizeof(uint32_t);
}

static uint8_t *copy(uint8_t *out, struct cursor *input, size_t size) {
    for (size_t i = 0; i < size; i++)
        *out++ = cursor_byte(input);
    return out;
}

/* Sound tables around instructions from the input, which then may overwrite any byte. */
static void write_tables(struct cursor *input) {
    static const uint8_t header[] = {1, 0x1b, 0x03, 0x3b, 0, 0, 0, 0, FUNCTIONS, 0, 0, 0};
    static const uint8_t cie[] = {20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, ARCH_RETURN, 1,
                                  0x1b,
                                  /* the base is sp + 8, and the return address is below it */
                                  0x0c, ARCH_SP, 8, 0x80 | ARCH_RETURN, 1, 0, 0};
    enum { FDE_FIELDS_SIZE = 13, INDEX_ENTRY_SIZE = 8 };
    uint8_t *start = (uint8_t *)module.eh_frame_hdr;
    uint8_t *index = mempcpy(start, header, sizeof header);
    uint8_t *common = index + FUNCTIONS * INDEX_ENTRY_SIZE;
    uint8_t *out = mempcpy(common, cie, sizeof cie);
    for (size_t i = 0; i < FUNCTIONS; i++) {
        uintptr_t function = module.code.start + i * FUNCTION_SIZE;
        size_t size = (cursor_byte(input) + 16) % 64;
        index = put(put(index, function - (uintptr_t)start), out - start);
        out = put(out, FDE_FIELDS_SIZE + size);
        out = put(out, out - common);
        out = put(put(out, function - (uintptr_t)out), FUNCTION_SIZE);
        out = copy(out + 1, input, size);
    }
    for (int changes = cursor_byte(input) % 4; changes > 0; changes--) {
        size_t place = cursor_byte(input);
        start[place] = cursor_byte(input);
    }
}

enum word_kind { WORD_IN_CODE, WORD_IN_STACK = 4, WORD_IN_OTHER_STACK, WORD_AT_EDGE };

static uintptr_t read_word(struct cursor *input, enum word_kind usual_kind) {
    uint8_t kind = cursor_byte(input);
    uintptr_t offset = cursor_byte(input);
    switch ((kind + usual_kind) % 8) {
    case WORD_IN_CODE ... WORD_IN_STACK - 1:
        return module.code.start + (offset ^ 1);
    case WORD_IN_STACK:
        return last_bytes(STACK, STACK_SIZE).start + offset / 4 * WORD_SIZE;
    case WORD_IN_OTHER_STACK:
        return last_bytes(OTHER_STACK, STACK_SIZE).start + offset / 4 * WORD_SIZE;
    case WORD_AT_EDGE:
        return (uintptr_t)end_of(kind / 8 % REGIONS) + offset - 128;
    default:
        return kind < 128 ? offset - 128 : cursor_unsigned(input, WORD_SIZE);
    }
}

struct unwind_result unwind_fuzz_walk(const uint8_t *data, size_t size) {
    struct cursor input = {(uintptr_t)data, (uintptr_t)data + size, false};
    prepare();
    unwind_known.mode = cursor_byte(&input) % 3;
    write_tables(&input);
    ucontext_t context = {0};
    uintptr_t *registers = (uintptr_t *)&context.uc_mcontext;
    for (size_t i = 0; i <= PC_IN_CONTEXT; i++)
        registers[i] = read_word(&input, i == PC_IN_CONTEXT ? WORD_IN_CODE : WORD_IN_STACK);
    uintptr_t *stack = (uintptr_t *)(end_of(STACK) - STACK_SIZE);
    for (size_t i = 0; i < STACK_SIZE / WORD_SIZE; i++)
        stack[i] = read_word(&input, WORD_IN_CODE);
    memcpy(end_of(OTHER_STACK) - STACK_SIZE, stack, STACK_SIZE);
    copy(end_of(CODE) - CODE_SIZE, &input, CODE_SIZE);

    struct unwind_space space = {find_module, read_memory, {last_bytes(STACK, PAGE)}, NULL};
    unwind_frame cold[CAPACITY];
    unwind_frame warm[CAPACITY];
    struct unwind_result first = unwind_walk(&space, &context, cold, CAPACITY);
    struct unwind_result second = unwind_walk(&space, &context, warm, CAPACITY);
    /* The cache must change nothing. */
    if (first.depth == 0 || first.depth > CAPACITY || first.depth != second.depth ||
        first.stop != second.stop || memcmp(cold, warm, first.depth * sizeof cold[0]) != 0)
        abort();
    return first;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    unwind_fuzz_walk(data, size);
    return 0;
}
