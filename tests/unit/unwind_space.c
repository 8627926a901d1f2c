#include "tests/unit/unwind_space.h"

#include "tests/unit/check.h"
#include "unwind/library.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_MODULES = 512 };

_Atomic unsigned long test_space_reads;
static struct unwind_module modules[MOST_MODULES];
static uint32_t module_count;

_Atomic unsigned long test_space_decodings;
static enum unwind_mode current_mode;

/* Every test in UNWIND_DWARF fails if it reaches the decoder. */
static void count_decoding(void) {
    CHECK(current_mode != UNWIND_DWARF);
    test_space_decodings++;
}

__typeof__(eh_frame_find) __real_eh_frame_find, __wrap_eh_frame_find;
__typeof__(row_find) __real_row_find, __wrap_row_find;

bool __wrap_eh_frame_find(const struct unwind_module *module, uintptr_t address, struct fde *fde) {
    count_decoding();
    return __real_eh_frame_find(module, address, fde);
}

bool __wrap_row_find(const struct fde *fde, uintptr_t address, struct row *row) {
    count_decoding();
    return __real_row_find(fde, address, row);
}

void test_space_init(enum unwind_mode mode) {
    current_mode = mode;
    struct unwind_setup setup = {.mode = mode, .uses_libunwind = mode == UNWIND_DWARF};
    CHECK(unwind_init(&setup) == NULL);
}

enum unwind_mode test_space_mode(void) {
    const char *name = getenv("TEST_UNWIND");
    return name != NULL && strcmp(name, "dwarf") == 0 ? UNWIND_DWARF : UNWIND_AUTO;
}

bool test_space_is_whole(struct unwind_result result) {
    return result.stop == UNWIND_STOP_COMPLETE ||
           (result.stop == UNWIND_STOP_NO_TABLE && current_mode == UNWIND_DWARF);
}

/* Rules are cached by module id, so with ids of its own each mode has to learn them for itself. */
static uint32_t first_id(void) {
    return current_mode == UNWIND_DWARF ? MOST_MODULES : 0;
}

static bool find_module(uintptr_t address, bool guessed, struct unwind_module *module) {
    (void)guessed;
    for (uint32_t i = 0; i < module_count; i++) {
        if (address >= modules[i].code.start && address < modules[i].code.end) {
            *module = modules[i];
            module->id += first_id();
            return true;
        }
    }
    return false;
}

/* qemu-user has no process_vm_readv. */
static bool read_through_pipe(uintptr_t address, void *out, size_t size) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    bool copied = syscall(SYS_write, ends[1], address, size) == (long)size &&
                  read(ends[0], out, size) == (ssize_t)size;
    close(ends[0]);
    close(ends[1]);
    return copied;
}

static bool read_memory(uintptr_t address, void *out, size_t size) {
    test_space_reads++;
    struct iovec local = {out, size};
    struct iovec remote = {(void *)address, size};
    long copied = syscall(SYS_process_vm_readv, getpid(), &local, 1, &remote, 1, 0);
    if (copied < 0 && errno != EFAULT)
        return read_through_pipe(address, out, size);
    return copied == (long)size;
}

static int add_module(struct dl_phdr_info *info, size_t size, void *unused) {
    (void)size, (void)unused;
    struct unwind_module module = {.bias = info->dlpi_addr, .id = module_count + 1};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_GNU_EH_FRAME)
            module.eh_frame_hdr = module.bias + info->dlpi_phdr[i].p_vaddr;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *header = &info->dlpi_phdr[i];
        uintptr_t start = module.bias + header->p_vaddr;
        struct unwind_range range = {start, start + header->p_memsz};
        if (header->p_type == PT_LOAD && (header->p_flags & PF_X))
            module.code =
                (struct unwind_range){module.code.end ? module.code.start : start, range.end};
        if (header->p_type == PT_LOAD && module.eh_frame_hdr - start < header->p_memsz)
            module.tables = range;
    }
    struct unwind_module known;
    if (!find_module(module.code.start, false, &known)) {
        CHECK(module_count < MOST_MODULES);
        modules[module_count++] = module;
    }
    return 0;
}

void test_space_refresh(void) {
    dl_iterate_phdr(add_module, NULL);
}

struct unwind_space test_space(void) {
    test_space_refresh();
    pthread_attr_t attributes;
    void *stack = NULL;
    size_t size = 0;
    CHECK(pthread_getattr_np(pthread_self(), &attributes) == 0);
    CHECK(pthread_attr_getstack(&attributes, &stack, &size) == 0);
    pthread_attr_destroy(&attributes);
    return (struct unwind_space){
        find_module, read_memory, {{(uintptr_t)stack, (uintptr_t)stack + size}}, NULL};
}

uintptr_t test_space_address(unwind_frame frame) {
    uint64_t id = (frame & ~UNWIND_FRAME_EXACT) >> UNWIND_FRAME_MODULE_SHIFT;
    uintptr_t address = frame & ((UINT64_C(1) << UNWIND_FRAME_MODULE_SHIFT) - 1);
    return id == 0 ? address : address + modules[(id - 1) % MOST_MODULES].bias;
}
