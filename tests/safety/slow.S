# Runs for ever, at about a microsecond for each instruction, and makes no system call.
    .globl _start
_start:
    lea area(%rip), %rdi
    mov $65536, %ecx
    rep stosb
    jmp _start

    .lcomm area, 65536
