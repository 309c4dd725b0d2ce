# Whichever register is borrowed to reach a distant operand, some instruction here needs it too.
.include "frame.inc"
    BEGIN
.irp r, rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
    mov \r, [rip + value]
    adc [rip + value], \r
    imul \r, [rip + value], 0x1234567
    xchg [rip + other], \r
    lock cmpxchg [rip + value], \r
    shld [rip + other], \r, cl
    lock cmpxchg16b [rip + value]
    mul qword ptr [rip + value]
.endr
.irp r, al, cl, dl, bl, ah, ch, dh, bh, bpl, sil, dil, r8b, r15b
    xor \r, [rip + value]
    xadd [rip + other], \r
.endr
    mov [rip + other], rsp
    add rsp, [rip + zero]
    mov rsp, [rip + other]
    add [rip + other], spl
    # REX.B does not turn a RIP-relative operand into one based on r13.
    .byte 0x49, 0x03, 0x05
    .long value - . - 4
    FINISH

.data
value: .quad 0x9e3779b97f4a7c15
other: .quad 0x0123456789abcdef
zero: .quad 0
STACK
