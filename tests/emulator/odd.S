/* Instructions whose accesses, operands or state the emulator treats apart. */
.intel_syntax noprefix
.globl _start
_start:
    lea rbx, [rip + area]
    mov eax, 158 /* arch_prctl */
    mov edi, 0x1002
    lea rsi, [rbx + 64]
    syscall
    mov eax, 158
    mov edi, 0x1001
    lea rsi, [rbx + 128]
    syscall
    mov qword ptr fs:[8], 5
    lock add qword ptr gs:[16], 7
    xchg [rbx], rax
    movabs rax, [area + 72]

    mov ecx, -70
    bts [rbx + 256], ecx
    mov eax, 0x1248
    xlatb
    push [rbx + 8]
    pop [rsp - 16]
    push rbp
    enter 32, 0
    leave
    pop rbp

    lea rdi, [rbx + 300]
    pcmpeqb xmm0, xmm0
    movups xmm1, [rip + mask]
    maskmovdqu xmm0, xmm1
    movq mm0, [rip + mask]
    maskmovq mm0, mm0
    emms

    lea rsi, [rbx + 400]
    lea rdi, [rbx + 500]
    mov ecx, 9
    std
    rep movsw
    cld
    rep stosb
    mov ecx, 200
    lea rsi, [rbx]
    repe cmpsb
    mov ecx, 3
    addr32 rep stosd
    lodsq

    /* Relative operands beside each register that can stand in for rip. */
    mov esi, [rip + mask]
    add edi, [rip + mask]
    add r14d, [rip + mask]
    imul esi, [rip + mask], 77
    mov dh, [rip + mask]
    lea r9, [rip + function]
    mov [rbx + 32], r9
    push 1
    call [rbx + 32]
    push 2
    call r9
    mov [rip + pointer], r9
    push 3
    call [rip + pointer]
    mov ecx, 5
1:  loop 1b
    mov ecx, 1
    adc dx, di
    loopne 1f
1:  pushfq
    pop rsi
    mov [rbx + 640], rsi
    jrcxz 2f
2:  jnz 3f
3:  fninit
    fld qword ptr [rip + divisor]
    fld qword ptr [rip + dividend]
    fld st(0)
    fxch st(1)
    fstp st(0)
    fprem
    fnstsw ax
    and eax, 0x4700
    mov r12d, eax
    fstp qword ptr [rbx + 40]
    fld qword ptr [rip + dividend]
    fprem1
    fnstsw ax
    and eax, 0x4700
    mov r13d, eax
    fxtract
    fscale
    fldpi
    fmulp
    fstp tbyte ptr [rbx + 48]
    mov r14, [rbx + 40]
    mov r15, [rbx + 48]
    fnstcw [rbx + 600]

    /* Exceptions show in MXCSR, and results are flushed to zero if it says so. */
    mov dword ptr [rbx + 608], 0x9f80
    ldmxcsr [rbx + 608]
    movsd xmm7, [rip + tiny]
    mulsd xmm7, xmm7
    movq r8, xmm7
    movsd xmm15, [rip + divisor]
    divsd xmm15, xmm7
    stmxcsr [rbx + 608]
    mov r10d, [rbx + 608]
    fxsave64 [rbx + 1024]
    pxor xmm15, xmm15
    fxrstor64 [rbx + 1024]
    movq rbp, xmm15
    mov rsi, [rbx + 640]

    mov eax, 60
    xor edi, edi
    syscall

function:
    ret 8

.data
mask: .byte 0x80, 0x80, 0, 0x80, 0, 0, 0x80, 0x80, 0x80, 0, 0, 0, 0, 0, 0, 0x80
dividend: .double -1234567.891
divisor: .double 0.37
tiny: .double 1e-160
pointer: .quad 0
.balign 64
area: .skip 2048
