#include <asm/unistd.h>

#include "runtime/registers.inc"

    .set STACK_SIZE, 64 << 10
    variable sandbox_stack, STACK_SIZE, 16

    .text
    .globl _start
_start:
    mov %rsp, %rdi
    call sandbox_move
    /* rax is the distance to the copy; go on there. */
    lea sandbox_stack + STACK_SIZE(%rip), %rsp
    add %rax, %rsp
    lea sandbox_main(%rip), %rcx
    add %rax, %rcx
    call *%rcx

function system_call
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    mov 8(%rsp), %r9
    syscall
    ret

function return_from_signal
    mov $__NR_rt_sigreturn, %eax
    syscall
