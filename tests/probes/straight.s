# Blocks far longer than a trace, with instructions that the code cache emulates in their midst, and
# branches whose two ways meet at once.
.include "frame.inc"
    BEGIN
    mov r12d, 3
top:
    lea rbx, [rip + cells]
.rept 150
    add [rbx], r12
    push qword ptr [rbx]
    pop qword ptr [rbx + 8]
.endr
.irp instruction, cpuid, rdtsc
    mov eax, 0
    \instruction
.irp register, eax, ebx, ecx, edx
    mov \register, 0
.endr
.endr
.irp count, 0, 1, 2, 0x100000000, 0x100000001
.irp branch, loop, loope, loopne, jrcxz, jecxz, "addr32 loop", jz, jnz
    movabs rcx, \count
    cmp r12d, 2
    \branch 1f
1:
.endr
.endr
    dec r12d
    jnz top
    FINISH

.data
cells: .quad 1, 2
STACK
