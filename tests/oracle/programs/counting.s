# Short enough to count on paper: 216 instructions.
.include "frame.inc"
    BEGIN                       # 1
    mov ecx, 100                # 1
1:  loop 1b                     # 100: the address stays the same, as in a REP, yet each counts
    lea rdi, [rip + buffer]     # 1
    mov al, 7                   # 1
    mov ecx, 100                # 1
    rep stosb                   # 1
    rep stosb                   # 1: no iteration at all
    mov ecx, 24                 # 1
2:  call nothing                # 24 * 4
    dec ecx
    jnz 2b
    pushfq                      # 1
    FINISH                      # 11
nothing:
    ret

.data
buffer: .skip 128
STACK
