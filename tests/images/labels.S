/* Symbols with neither type nor size. */
    .globl _start
_start:
    mov $3, %ecx
again:
    dec %ecx
    jnz again
    call sized
    mov $60, %eax
    syscall

    .type sized, @function
sized:
    nop
inside:
    xor %edi, %edi
    ret
    .size sized, . - sized

    .data
table:
    .quad 1, 2
