/*
 * The ways between the program and the driver. A thread's registers lie in the order of their
 * numbers in a pinball, and the driver's stack for that thread lies just below them. So the
 * program's own stack, with its red zone, is never touched.
 */
#include <asm/unistd.h>

#include "elfie/function.inc"

#define REGISTERS_BYTES (18 * 8)

/* The first members of struct errand. */
#define ERRAND_RAX %gs:0
#define ERRAND_RSP %gs:16
#define ERRAND_RIP %gs:24
#define ERRAND_REGISTERS %gs:32
#define ERRAND_DRIVER_RSP %gs:40

.macro leave_program registers, kept_rax, kept_rsp
    mov %rsp, \kept_rsp
    mov \registers, %rsp
    lea REGISTERS_BYTES(%rsp), %rsp
    pushfq
    push $0 /* the script knows rip */
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp
    push %\register
    .endr
    pushq \kept_rsp
    push %rbx
    push %rdx
    push %rcx
    pushq \kept_rax
    cld
.endm

.macro enter_program registers, kept_rsp, kept_rip
    mov \registers, %rsp
    pop %rax
    pop %rcx
    pop %rdx
    pop %rbx
    popq \kept_rsp
    .irp register, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    pop %\register
    .endr
    popq \kept_rip
    popfq
    mov \kept_rsp, %rsp
    jmp *\kept_rip
.endm

    .bss
    .balign 16
    .skip 4096
first_stack:
    .globl elfie_program_rax, elfie_registers
    .protected elfie_program_rax, elfie_registers
elfie_program_rax: .skip 8
elfie_registers: .skip 8 /* of the thread whose turn it is */
program_rsp: .skip 8
program_rip: .skip 8

    .text
/* The kernel's stack may lie where the region has memory, so it is left at once. */
function _start
    mov %rsp, %rdi
    lea first_stack(%rip), %rsp
    call elfie_begin
    jmp elfie_resume
end _start

/* A trampoline has put rax in elfie_program_rax, and the number of its site in eax. */
function elfie_enter
    leave_program elfie_registers(%rip), elfie_program_rax(%rip), program_rsp(%rip)
    mov %eax, %edi
    call elfie_arrive
end elfie_enter

function elfie_resume
    enter_program elfie_registers(%rip), program_rsp(%rip), program_rip(%rip)
end elfie_resume

function elfie_run_errand
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, ERRAND_DRIVER_RSP
    mov %rdi, ERRAND_REGISTERS
    enter_program ERRAND_REGISTERS, ERRAND_RSP, ERRAND_RIP
end elfie_run_errand

/* Like elfie_enter, but it returns from elfie_run_errand. */
function elfie_end_errand
    leave_program ERRAND_REGISTERS, ERRAND_RAX, ERRAND_RSP
    mov ERRAND_DRIVER_RSP, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    ret
end elfie_end_errand

/* A sixth argument is 0. */
function elfie_syscall
    mov %rdi, %rax
    mov %rsi, %rdi
    mov %rdx, %rsi
    mov %rcx, %rdx
    mov %r8, %r10
    mov %r9, %r8
    xor %r9d, %r9d
    syscall
    ret
end elfie_syscall

function elfie_clone
    mov %rdx, %r9
    xor %edx, %edx
    xor %r10d, %r10d
    xor %r8d, %r8d
    mov $__NR_clone, %eax
    syscall
    test %rax, %rax
    jz 1f
    ret
1:  mov %r9, %rdi
    call elfie_begin_thread
    jmp elfie_resume
end elfie_clone

function elfie_sigreturn
    mov $__NR_rt_sigreturn, %eax
    syscall
end elfie_sigreturn

    .section .note.GNU-stack, "", @progbits
