# A handler sees the registers of the faulting instruction, and resumes at r15.
.include "frame.inc"
    BEGIN
    mov eax, 131                # sigaltstack: frames hold processor state that is not compared
    lea rdi, [rip + alternate]
    xor esi, esi
    syscall
.irp signal, 4, 8, 11
    mov eax, 13                 # rt_sigaction
    mov edi, \signal
    lea rsi, [rip + action]
    xor edx, edx
    mov r10d, 8
    syscall
.endr
    mov r12d, 6
    xor ebp, ebp
    xor r11d, r11d

.macro FAULT instruction:vararg
    lea r15, [rip + 1f]
    add rbx, r15
    \instruction
1:  adc r13, rbx
.endm
top:
    FAULT mov rax, [rbp]
    FAULT ud2
    FAULT div rbp
    FAULT call qword ptr [rbp]
    FAULT jmp qword ptr [rbp]
    FAULT mov [rip + _start + 0x10000000], rax
    dec r12d
    jnz top
    FINISH

handler:
    lea rsi, [rdx + 40]         # uc_mcontext: sixteen registers, then rip
    lea rdi, [rip + seen]
    mov ecx, 17
    rep movsq
    mov [rsi - 8], r15
    ret
restorer:
    mov eax, 15                 # rt_sigreturn
    syscall

.data
action: .quad handler, 0x0c000004, restorer, 0      # SA_ONSTACK | SA_RESTORER | SA_SIGINFO
alternate: .quad signal_stack, 0, 65536
seen: .skip 17 * 8
STACK
signal_stack: .skip 65536
