# Counted by hand. The columns are instructions, loads, stores and branches.
.include "frame.inc"
    BEGIN                               # 1
    mov ecx, 1000000                    # 1
    lea rbx, [rip + cell]               # 1
1:  add [rbx], rcx                      # 1M  1M  1M
    call leaf                           # 1M      1M  1M
    dec ecx                             # 1M
    jnz 1b                              # 1M          1M
    lea rdi, [rip + buffer]             # 1
    mov ecx, 1 << 20                    # 1
    rep stosq                           # 1       1          8 MiB in one row
    rep stosq                           # 1
    xor edi, edi                        # 1
    mov eax, 231                        # 1
    syscall                             # 1

.type leaf, @function
leaf:
    push qword ptr [rbx]                # 1M  1M  1M
    pop rax                             # 1M  1M
    ret                                 # 1M  1M      1M
.size leaf, . - leaf

.data
.type cell, @object
cell: .quad 0
.size cell, 8
STACK
buffer: .skip 8 << 20
