/* Generated code in anonymous memory, without unwind tables, keeps arbitrary values
 * in rbp while it loops and while it calls back into the program. */
#include "host.h"

#ifdef __x86_64__
typedef uintptr_t Stub(long us, uintptr_t value, long (*work)(long), long loops);

static const unsigned char code[] = {
    0x55,             /*    push rbp     */
    0x48, 0x89, 0xf5, /*    mov rbp, rsi */
    0x48, 0xff, 0xc9, /* 1: dec rcx      */
    0x75, 0xfb,       /*    jnz 1b       */
    0xff, 0xd2,       /*    call rdx     */
    0x48, 0x89, 0xe8, /*    mov rax, rbp */
    0x5d,             /*    pop rbp      */
    0xc3,             /*    ret          */
};

int main(void) {
    char *text = map_guarded(4096);
    memcpy(text, code, sizeof code);
    MUST(mprotect(text, 4096, PROT_READ | PROT_EXEC) == 0);
    char *past_eof = mmap(NULL, 4096, PROT_READ, MAP_SHARED, memfd_create("empty", 0), 0);
    MUST(past_eof != MAP_FAILED);
    uintptr_t cycle[2] = {(uintptr_t)cycle, (uintptr_t)text + 11};

    for (int i = 0; more_work(); i++) {
        char *brief = map_guarded(4096); /* readable for one call, then no more */
        const uintptr_t values[] = {
            0,
            8,
            0xdeadbeefdeadbeef,
            UINTPTR_MAX - 7,
            (uintptr_t)text - 64,
            (uintptr_t)text + 4092,
            (uintptr_t)past_eof,
            (uintptr_t)cycle,
            (uintptr_t)cycle + 3,
            (uintptr_t)brief,
        };
        uintptr_t value = values[i % COUNT(values)];
        for (int call = 0; call < 2; call++) {
            CHECK(((Stub *)text)(5 * MS, value, spin_marker, 3000000) == value, "rbp was changed");
            MUST(mprotect(brief, 4096, PROT_NONE) == 0);
        }
    }
    return pass();
}
#else
int main(void) {
    fputs("skipped: the generated code is for x86-64\n", stderr);
    spinner(NULL);
    return pass();
}
#endif
