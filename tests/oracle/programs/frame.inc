# The frame of a stepped program. Memory from state_begin to state_end is compared at each stop.
.intel_syntax noprefix
.section .note.GNU-stack, "", @progbits
.data
.balign 64
state_begin:
.text

# The kernel's stack moves from run to run, so the first instruction leaves it.
.macro BEGIN
.globl _start
_start:
    lea rsp, [rip + stack_top]
.endm

# Prints the data and exits with the low bits of rax.
.macro FINISH
    movzx ebx, al
    mov eax, 1
    mov edi, 1
    lea rsi, [rip + state_begin]
    lea rdx, [rip + data_end]
    sub rdx, rsi
    syscall
    and ebx, 63
    mov edi, ebx
    mov eax, 231
    syscall
.endm

.macro STACK
.data
data_end:
.bss
.balign 64
    .skip 8192
stack_top:
    .skip 64
state_end:
.endm
