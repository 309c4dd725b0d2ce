/* Every count follows from the text: a loop of ROUNDS rounds, and a few system calls. */
#ifndef ROUNDS
#define ROUNDS 1000
#endif
#define FUNCTION(name) .globl name; .type name, @function; name:
#define END(name) .size name, . - name
#define SYSCALL(number) mov $number, %eax; syscall

    .text
FUNCTION(_start)
    mov $ROUNDS, %ebx
    lea floats(%rip), %r12
1:  call memory
    call *%r12
    dec %ebx
    jnz 1b

    lea zero(%rip), %rdi
    xor %esi, %esi
    SYSCALL(2)                          /* open */
    mov %eax, %edi
    lea buffer(%rip), %rsi
    mov $100, %edx
    SYSCALL(0)                          /* read 100 bytes */
    SYSCALL(1)                          /* write, which fails */
    mov $1, %edi
    mov $7, %edx
    SYSCALL(1)                          /* write 7 bytes */
    xor %edi, %edi
    SYSCALL(60)
END(_start)

FUNCTION(memory)
    push %rbx
    lock incq buffer+128(%rip)
    lea 8(%rbx), %rax
    prefetcht0 buffer(%rip)
    pop %rbx
    ret
END(memory)

FUNCTION(floats)
    addsd %xmm1, %xmm0
    mulps %xmm2, %xmm3
    sqrtpd %xmm4, %xmm5
    paddd %xmm6, %xmm7
    fld1
    fdiv %st(0), %st
    fstp %st(0)
    ret
END(floats)

    .data
zero: .asciz "/dev/zero"
    .balign 64
buffer: .space 256
