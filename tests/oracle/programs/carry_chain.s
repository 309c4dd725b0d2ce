# CF and OF stay live around a cycle made of every kind of control transfer.
.include "frame.inc"
    BEGIN
    mov ecx, 150
    movabs rbx, 0x9e3779b97f4a7c15
top:
    adc rax, rbx
    call function
    seto dl
    lea rsi, [rip + 1f]
    jmp rsi
1:  rcl rdi, 1
    push qword ptr [rip + landing]
    ret
2:  lea r8, [r8 + rdx]
    call qword ptr [rip + callee]
    loop top
    FINISH
function:
    cmovo r9, rax
    ret

.data
landing: .quad 2b
callee: .quad function
STACK
