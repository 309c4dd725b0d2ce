/* Three phases of 1,000 instructions each, whose working sets are known. */
.macro idle instructions
    .rept \instructions
    nop
    .endr
.endm

    .globl _start
_start:
    /* Reads one line in each of 100 pages. */
    lea area(%rip), %rsi
    mov $100, %ecx
1:  mov (%rsi), %rax
    add $4096, %rsi
    dec %ecx
    jnz 1b
    idle 598

    /* Writes 10 pages in one instruction, and reads across the end of the last. */
    lea area(%rip), %rdi
    mov $40960, %ecx
    rep stosb
    mov -4(%rdi), %rax
    idle 996

    /* Reads and writes one line. */
    incq area(%rip)
    idle 996
    mov $60, %eax
    xor %edi, %edi
    syscall

    .bss
    .balign 4096
area:
    .skip 409600
