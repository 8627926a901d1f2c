#include "agent/hooks/next_operators.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/base/sys.h"
#include "agent/shared/string_buffer.h"

#define HIDDEN __attribute__((visibility("hidden")))

/* From the linker. */
extern struct next_operator __start_xagent_operators[] HIDDEN;
extern struct next_operator __stop_xagent_operators[] HIDDEN;
extern ElfW(Ehdr) __ehdr_start HIDDEN;
#ifndef __GLIBC__
extern ElfW(Dyn) _DYNAMIC[] HIDDEN;
#endif

/* The names are those of GCC's and LLVM's. */
static bool is_in_cxx_library(const void *address) {
    Dl_info owner;
    return dladdr(address, &owner) != 0 && (strstr(owner.dli_fname, "/libstdc++.so") != NULL ||
                                            strstr(owner.dli_fname, "/libc++abi.so") != NULL ||
                                            strstr(owner.dli_fname, "/libc++.so") != NULL);
}

void *next_operator_resolve(struct next_operator *next) {
    void *address = dlsym(RTLD_NEXT, next->name);
    next->address = address != NULL ? address : next->stand_in;
    /* Only new needs to know, and dladdr is slow. */
    next->calls_malloc =
        address != NULL && string_starts_with(next->name, "_Zn") && is_in_cxx_library(address);
    return next->address;
}

/* glibc relocates these entries, and musl does not. */
static void *own_table(ElfW(Sxword) tag) {
    const ElfW(Dyn) *entry = _DYNAMIC;
    while (entry->d_tag != tag)
        entry++;
    uintptr_t base = (uintptr_t)&__ehdr_start;
    return (void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
}

static bool is_missing(const char *name) {
    for (struct next_operator *next = __start_xagent_operators; next < __stop_xagent_operators;
         next++)
        if (next->address == next->stand_in && strcmp(next->name, name) == 0)
            return true;
    return false;
}

/* Loaders pass over local symbols. The link flags give the table a count, in DT_HASH, and keep it
 * in a segment that holds no code. */
static void withdraw_missing(void) {
    ElfW(Sym) *symbols = own_table(DT_SYMTAB);
    const char *names = own_table(DT_STRTAB);
    size_t count = ((const Elf_Symndx *)own_table(DT_HASH))[1];
    size_t size = (uintptr_t)(symbols + count) - (uintptr_t)&__ehdr_start;
    if (SYS(SYS_mprotect, &__ehdr_start, size, PROT_READ | PROT_WRITE) != 0)
        return;
    for (ElfW(Sym) *symbol = symbols; symbol < symbols + count; symbol++)
        if (is_missing(names + symbol->st_name))
            symbol->st_info = ELF64_ST_INFO(STB_LOCAL, STT_FUNC);
    SYS(SYS_mprotect, &__ehdr_start, size, PROT_READ);
}

/* dlerror translates its message, under locks that the caller of malloc may hold. In glibc, a
 * lookup that succeeds clears the error too. */
static void clear_error(void) {
#ifdef __GLIBC__
    void *volatile no_tail_call = dlsym(RTLD_NEXT, "malloc");
    (void)no_tail_call;
#else
    dlerror();
#endif
}

void next_operators_find(void) {
    static atomic_bool has_run;
    if (atomic_exchange(&has_run, true))
        return;
    bool lacks_some = false;
    for (struct next_operator *next = __start_xagent_operators; next < __stop_xagent_operators;
         next++)
        lacks_some |= next_operator_resolve(next) == next->stand_in;
    if (lacks_some) {
        withdraw_missing();
        clear_error();
    }
}
