/* Routines without CFI, in the shapes that codecs and ciphers have. Each takes a count of rounds.
 * rbp holds data wherever it can, so that no frame pointer helps. */
#define ROUTINE(name) .globl name; .type name, @function; .p2align 4; name:
#define END(name) .size name, . - name
#define MISREAD_DISTANCE 256
#define SPIN mov %rdi, %rdx; 9: imul %rsi, %rsi; dec %rdx; jnz 9b

    .text
ROUTINE(helper)
    SPIN
    ret
END(helper)

ROUTINE(frameless)
    call helper
    call helper
    ret
END(frameless)

ROUTINE(nested)
    call frameless
    lea helper(%rip), %r8
    call *%r8
    call indexed
    rep ret
END(nested)

/* The last five bytes of its call read as a direct one, to a function with a frame pointer. */
ROUTINE(indexed)
    push %rbp
    lea helper(%rip), %rax
    push %rax
    xor %ebp, %ebp
    lea -MISREAD_DISTANCE(%rsp), %rax
    call *MISREAD_DISTANCE(%rax, %rbp, 8)
1:  pop %rax
    pop %rbp
    ret
END(indexed)
    .org 1b + MISREAD_DISTANCE, 0xcc
.Lcalls_in_tail:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    pop %rbp
    .cfi_def_cfa %rsp, 8
    jmp helper
    .cfi_endproc

ROUTINE(sp_in_slot)
    push %rbp
    mov %rsp, %rax
    and $-32, %rsp
    sub $96, %rsp
    mov %rax, 64(%rsp)
    mov %rdi, %rbp
    xor %eax, %eax
    call helper
    SPIN
    mov 64(%rsp), %rsp
    pop %rbp
    ret
END(sp_in_slot)

ROUTINE(sp_in_register)
    mov %rsp, %rcx
    and $-64, %rsp
    sub $128, %rsp
    call frameless
    SPIN
    mov %rcx, %rsp
    ret
END(sp_in_register)

ROUTINE(sp_behind_rbp)
    push %rbp
    mov %rsp, %rax
    sub $8, %rsp
    and $-32, %rsp
    mov %rax, (%rsp)
    mov %rsp, %rbp
    lea -64(%rbp), %rsp
    call helper
    mov %rbp, %rsp
    pop %rsp
    pop %rbp
    ret
END(sp_behind_rbp)

ROUTINE(overwrites_rbp)
    SPIN
    xor %ebp, %ebp
    ret
END(overwrites_rbp)

ROUTINE(lends_rbp)
    push %rbp
    call overwrites_rbp
    call .Lcalls_in_tail
    pop %rbp
    ret
END(lends_rbp)

/* Some of these only look as if they wrote rsp or rbp. */
ROUTINE(continues)
    push %rbp
    lea 1f(%rip), %r9
    mov %rdi, %rbp
    SPIN
    movq %xmm4, %xmm0
    mov %dl, %ah
    lea (%edi, %esi), %eax
    jmp *%r9
    ud2
1:  pop %rbp
    ret
END(continues)

/* These two have tables, and rely on a scratch register outliving a call. */
ROUTINE(described_helper)
    .cfi_startproc
    SPIN
    ret
    .cfi_endproc
END(described_helper)

ROUTINE(base_in_scratch)
    .cfi_startproc
    mov %rsp, %rax
    .cfi_def_cfa_register %rax
    and $-128, %rsp
    call described_helper
    call helper
    mov %rax, %rsp
    .cfi_def_cfa_register %rsp
    ret
    .cfi_endproc
END(base_in_scratch)

/* Its callee never returns, and the next routine would lead to a stale return address. */
ROUTINE(before_another)
    xor %ebp, %ebp
    lea .Lafter_call(%rip), %rax
    push %rax
    call spin_and_exit
END(before_another)
another:
    ret
    call helper
.Lafter_call:
    ret

ROUTINE(spin_and_exit)
    SPIN
    xor %edi, %edi
    push %rdi
    call exit@PLT
    hlt
END(spin_and_exit)
    .section .note.GNU-stack, "", @progbits
