/* Usage: PROGRAM KIND. Works on a fiber that starts in one of the ways that libraries have. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { STACK_SIZE = 1 << 18, ROUNDS = 40 * 1000 * 1000 };

/* Boost.Context's. */
void *make_fcontext(void *top, size_t size, void (*function)(void)) __attribute__((weak));
void jump_fcontext(void *context, void *data) __attribute__((weak));

void exiting_stub(void), exiting_function(void), misdescribed(void (*)(void)),
    unfollowable(void (*)(void));
__asm__(".text; ud2\n"
        "exiting_stub: xor %edi, %edi; call _exit@PLT; hlt\n"
        ".fill 8, 1, 0x90; .type exiting_function, @function\n"
        "exiting_function: .cfi_startproc; jmp abort@PLT; .cfi_endproc\n"
        ".size exiting_function, . - exiting_function\n"
        /* Its table leaves out the pushes, and so leads to a zero at an aligned place. */
        "misdescribed: .cfi_startproc; push $0; push $0; push $0; .cfi_def_cfa_offset 16\n"
        "call *%rdi; ud2; .cfi_endproc\n"
        "unfollowable: push $0; xor %ebp, %ebp; call *%rdi; ud2");

static void (*relay)(void (*)(void));

__attribute__((noinline)) static void work(void) {
    for (volatile long i = 0; i < ROUNDS; i++)
        continue;
    exit(0);
}

__attribute__((noinline)) static void fiber_main(void) {
    void (*volatile callee)(void) = work;
    if (relay != NULL)
        relay(callee);
    callee();
    abort();
}

int main(int argc, char **argv) {
    const char *kind = argv[argc - 1];
    static _Alignas(64) char stack[STACK_SIZE];
    if (strcmp(kind, "makecontext") == 0) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_SIZE};
        context.uc_link = NULL;
        makecontext(&context, fiber_main, 0);
        setcontext(&context);
    }
    if (strcmp(kind, "boost") == 0)
        jump_fcontext(make_fcontext(stack + STACK_SIZE, STACK_SIZE, fiber_main), NULL);
    relay = strcmp(kind, "misdescribed") == 0   ? misdescribed
            : strcmp(kind, "unfollowable") == 0 ? unfollowable
                                                : NULL;
    uintptr_t *top = (uintptr_t *)(stack + STACK_SIZE - 512);
    *--top = strcmp(kind, "stub") == 0       ? (uintptr_t)exiting_stub
             : strcmp(kind, "function") == 0 ? (uintptr_t)exiting_function
                                             : 0;
    __asm__ volatile("mov %0, %%rsp; xor %%ebp, %%ebp; jmp *%1"
                     :
                     : "D"(top), "a"(fiber_main)
                     : "memory");
    return 1;
}
