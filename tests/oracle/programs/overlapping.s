# The same bytes run as different instructions, depending on where they are entered.
.include "frame.inc"
    BEGIN
    mov ecx, 120
top:
    test cl, 1
    jz whole + 1
whole:
    mov eax, 0xc3ffc3ff         # from its second byte: inc ebx, twice
    test cl, 2
    jz locked + 1
locked:
    lock add [rip + total], rbx
    .byte 0xeb, 0xff, 0xc2      # a jump into its own last byte, where inc edx starts
    dec ecx
    jnz top
    FINISH

.data
total: .quad 0
STACK
