/* The entry points of the runtime in a recorded process. See context.h. */
#include "runtime/registers.inc"

    .set STACK_SIZE, 64 << 10
    variable runtime_stack, STACK_SIZE, 16

    .section .header, "ax"
header:
    .irp label, context, resume, fault_entry, faulting_code, untraced_return, image_loaded_end
    .long \label - header
    .endr

    .text
trap:
    load_guest
    syscall
function resume
    lea runtime_stack + STACK_SIZE(%rip), %rsp
    reset_flags
    mov %eax, %edi
    call record_run
    jmp trap

/* untraced_syscall(number and arguments): the one site that the recorder's filter lets through. */
function untraced_syscall
    mov 0 * 8(%rdi), %rax
    mov 2 * 8(%rdi), %rsi
    mov 3 * 8(%rdi), %rdx
    mov 4 * 8(%rdi), %r10
    mov 5 * 8(%rdi), %r8
    mov 6 * 8(%rdi), %r9
    mov 1 * 8(%rdi), %rdi
    syscall
untraced_return:
    ret
