# One address holds instructions of changing number, length and kind: in a writable page, and in
# one that is made executable only after each change.
.include "frame.inc"
.macro PROTECT rights
    mov eax, 10                 # mprotect
    lea rdi, [rip + page]
    mov esi, 4096
    mov edx, \rights
    syscall
    mov r11d, 0
.endm

.macro INSTALL choices
    mov eax, r12d
    and eax, \choices
    shl eax, 4
    lea rsi, [rip + versions]
    add rsi, rax
    lea rdi, [rip + page]
    mov ecx, 16
    rep movsb
.endm

    BEGIN
    lea rbx, [rip + cell]
    PROTECT 7
    mov r12d, 40
1:  INSTALL 3
    call page
    call page
    dec r12d
    jnz 1b

    mov r12d, 9
1:  PROTECT 3
    INSTALL 1
    PROTECT 5
    call page
    dec r12d
    jnz 1b
    FINISH

.balign 16
versions:
    add r13, [rbx]
    ret
.balign 16
    mov [rbx + 1], r12w
    lea r13, [r13 + 1000]
    ret
.balign 16
    jmp 1f
1:  xadd [rbx + 8], r13
    ret
.balign 16
    mov byte ptr [rip], 0x50    # turns the nop into push rax
    nop
    pop rax
    ret
.balign 16

.data
cell: .quad 0x0123456789abcdef, 1
STACK
.balign 4096
page: .skip 4096
