# Accesses that run into a closed page. The handler opens it, or resumes at r15 if that is not 0.
.include "frame.inc"
.macro PROTECT rights
    mov eax, 10                 # mprotect
    lea rdi, [rip + closed]
    mov esi, 4096
    mov edx, \rights
    syscall
    mov r11d, 0
.endm

.macro RUN_INTO source, target, instruction:vararg
    PROTECT 0
    lea r15, [rip + 1f]
    test r12b, 1
    cmovz r15, rbp
    lea rsi, [rip + closed + \source]
    lea rdi, [rip + closed + \target]
    mov ecx, 12
    mov eax, 0x55
    \instruction
1:  adc r13, rcx
.endm

    BEGIN
    mov eax, 131                # sigaltstack
    lea rdi, [rip + alternate]
    xor esi, esi
    syscall
.irp signal, 5, 11
    mov eax, 13                 # rt_sigaction
    mov edi, \signal
    lea rsi, [rip + action]
    xor edx, edx
    mov r10d, 8
    syscall
.endr
    mov r12d, 4
top:
    RUN_INTO -200, -5, rep movsb
    RUN_INTO -20, -200, rep movsq
    RUN_INTO -200, 0, rep stosd     # faults before its first iteration
    RUN_INTO -200, -3, repne scasb
    RUN_INTO -6, -6, repe cmpsw
    RUN_INTO -200, 0, movsq         # the load succeeds, and the store does not
    RUN_INTO -4, 0, add [rsi], rax
    RUN_INTO 0, 0, push qword ptr [rsi]
    lea rsp, [rip + stack_top]
    std
    RUN_INTO 4096+200, 4096+16, rep movsq
    cld
    lea r15, [rip + 1f]
    int3
1:  lea r15, [rip + 1f]
    call rbp                    # retires; it is the next instruction that faults
1:  pop rax
    lea r15, [rip + 1f]
    movabs rax, 1 << 63
    jmp rax                     # does not retire
1:  dec r12d
    jnz top
    PROTECT 3
    FINISH

handler:
    test r15, r15
    jz 1f
    mov [rdx + 40 + 16 * 8], r15
    ret
1:  PROTECT 3
    ret
restorer:
    mov eax, 15                 # rt_sigreturn
    syscall

.data
# SA_NODEFER, as stepping needs SIGTRAP in its own handler, SA_ONSTACK, SA_RESTORER and SA_SIGINFO
action: .quad handler, 0x4c000004, restorer, 0
alternate: .quad signal_stack, 0, 65536
.bss
.balign 4096
    .skip 4096
closed: .skip 4096
    .skip 4096
STACK
signal_stack: .skip 65536
