# The run ends in the middle of straight-line code, on an instruction that does not count.
.include "frame.inc"
    BEGIN
    mov ecx, 200
1:  add rax, rcx
    dec ecx
    jnz 1b
    inc rax
    mov [rcx], rax
    FINISH

.data
    .quad 0
STACK
