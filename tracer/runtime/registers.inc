/* Assembler macros for `struct registers`. */

    .set GUEST_RFLAGS, 17 * 8

    .macro function name
    .globl \name
    .hidden \name
\name:
    .endm

    .macro load_guest
    pushq guest + GUEST_RFLAGS(%rip)
    popfq
    .set offset, 0
    .irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov guest + offset(%rip), %\reg
    .set offset, offset + 8
    .endr
    .endm

    .macro store_guest
    .set offset, 0
    .irp reg, rax, rcx, rdx, rbx, rsp, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov %\reg, guest + offset(%rip)
    .set offset, offset + 8
    .endr
    .endm

    /* C code needs the direction and alignment-check flags clear. */
    .macro reset_flags
    pushq $0x202
    popfq
    .endm

    .macro variable name, size, alignment=8
    .pushsection .bss
    .balign \alignment
    function \name
    .skip \size
    .popsection
    .endm

    .section .note.GNU-stack, "", @progbits
