/* A frame that only libunwind can cross, so a whole stack shows that the agent's copy was at work.
 * Elsewhere than on x86-64 it is an ordinary frame. */
#ifndef XAGENT_TESTS_PROGRAMS_REAL_BRANCHING_FRAME_H
#define XAGENT_TESTS_PROGRAMS_REAL_BRANCHING_FRAME_H

#ifdef __x86_64__
void branching_frame(void (*function)(void));

/* The base is rsp + 16, with a jump over a negation. */
__asm__(".pushsection .text\n"
        ".type branching_frame, @function\n"
        "branching_frame: .cfi_startproc\n"
        "  push %rax; .cfi_escape 0x0f, 6, 0x77, 16, 0x2f, 1, 0, 0x1f\n"
        "  call *%rdi\n"
        "  pop %rax; .cfi_def_cfa %rsp, 8\n"
        "  ret; .cfi_endproc\n"
        ".size branching_frame, . - branching_frame\n"
        ".popsection");
#else
__attribute__((noinline)) static void branching_frame(void (*function)(void)) {
    function();
    __asm__ volatile("");
}
#endif

#endif
