/* Code that is hard to patch: instructions of one byte, live flags, and data in the red zone. */
    .globl _start
_start:
    movq $0x5eed5eed, -8(%rsp)
    mov $60000, %ecx
tight:
    adc -8(%rsp), %rax
    dec %ecx
    jnz tight

    mov $40, %ebx
round:
    cmp $20, %ebx
    jb odd
    push %rax
    pop %rdx
odd:
    cmc
    call short_function
    setz %dl
    adc %rdx, %rax
    add own_code(%rip), %eax
own_code:
    dec %ebx
    jnz round

    mov $231, %eax
    mov $3, %edi
    syscall

short_function:
    ret
    .section .note.GNU-stack, "", @progbits
