#include "unwind/setup.h"

#include "unwind/arch.h"
#include "unwind/library.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>

#ifndef __GLIBC__
void __libc_start_main(void);
#endif

static uintptr_t find_loader_entry(void) {
    uintptr_t base = getauxval(AT_BASE);
    return base == 0 ? 0 : base + ((const Elf64_Ehdr *)base)->e_entry;
}

/* glibc does not export the function that coroutines return to, so make one and look. */
static uintptr_t find_coroutine_entry(void) {
#ifdef __GLIBC__
    uintptr_t stack[32];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
    makecontext(&context, abort, 0);
    struct registers registers;
    arch_read_context(&context, &registers);
    return arch_first_return_address(&registers);
#else
    return 0;
#endif
}

const char *unwind_init(const struct unwind_setup *setup) {
    int saved_errno = errno;
    unwind_known = (struct unwind_known){
        .mode = setup->mode,
        .cpu_features = getauxval(AT_HWCAP),
        .loader_entry = find_loader_entry(),
        .program_entry = getauxval(AT_ENTRY),
        .coroutine_entry = find_coroutine_entry(),
        .is_coroutine_entry = setup->is_coroutine_entry,
        .describe_code = setup->describe_code,
        .resume = setup->resume,
        .find_copied_tables = setup->find_copied_tables,
        .find_generated = setup->find_generated,
        .in_libc = (uintptr_t)getauxval,
#ifndef __GLIBC__
        .musl_start_main = (uintptr_t)__libc_start_main,
        .musl_thread_exit = (uintptr_t)pthread_exit,
#endif
    };
    const char *problem = setup->uses_libunwind ? library_load(setup->library_folder) : NULL;
    errno = saved_errno;
    return problem;
}
