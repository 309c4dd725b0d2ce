/*
 * Code whose every value is known. It runs ROUNDS times, so first cold and then compiled. The lead-in
 * has more traces than the sandbox waits for while a tool wants no state.
 */
#define ROUNDS 12
#define FUNCTION(name) .type name, @function; name:

        .intel_syntax noprefix
        .globl _start
        .text
FUNCTION(_start)
        .rept 250
        jmp 1f
1:
        .endr
late:   mov eax, 158 /* arch_prctl(ARCH_SET_FS) */
        mov edi, 0x1002
        lea rsi, [rip + table]
        syscall
        mov r15d, ROUNDS

round:  xor eax, eax
        jnz never
        test r15b, 1
odd:    jnz joined
        nop
        jnz never
even:   nop
joined: add eax, 5
        jmp long_run

long_run:
        .rept 75
        nop
        .endr
        cpuid
after_cpuid:
        pushfq
        popfq

strings:
        lea rsi, [rip + text]
        lea rdi, [rip + copy]
        mov ecx, 3
forwards:
        rep movsw
empty:  rep movsb
        std
        lea rdi, [rip + copy + 7]
        lea eax, [r15 + 0x40]
        mov ecx, 2
backwards:
        rep stosb
        cld
        lea rsi, [rip + text]
        lea rdi, [rip + copy]
        mov ecx, 100
compare:
        repe cmpsb
        lea rsi, [rip + smear]
        lea rdi, [rsi + 1]
        mov qword ptr [rsi], r15
        mov ecx, 4
overlap:
        rep movsb
        lea rsi, [rip + text]
        mov ecx, 3
fetch:  rep lodsb
        lea rdi, [rip + text]
        mov ecx, 8
        mov al, 'd'
scan:   repne scasb

        test r15b, 1
move:   cmovnz rax, [rip + table]
        fld1
        fldz
fmove:  fcmovne st, st(1)
        fstp st
        fstp st

        lea rbx, [rip + table]
update: add [rbx + 8], r15
local:  mov rdx, fs:[8]
address:
        lea rax, [rbx + r15 * 4 + 2]
hint:   prefetcht0 [rbx + 64]
        movq xmm3, r15
vector: punpcklqdq xmm3, xmm3
        vmovdqu xmm1, [rip + indices]
        vmovdqu xmm2, [rip + mask]
gather: vpgatherdd xmm0, [rbx + xmm1 * 4], xmm2

        /* Addresses of every odd kind. */
        mov eax, r15d
        xlatb
        mov rcx, -70
        bt [rbx + 32], rcx
        mov edx, [ebx + r15d]
        movabs rax, [table]
        enter 16, 0
        push [rbx]
        pop [rsp + 8]
        leave
        lea rdi, [rip + spare]
        movsb
        vmovdqu xmm2, [rip + mask]
        vmaskmovps xmm0, xmm2, [rbx]
        maskmovdqu xmm1, xmm2
        jmp 1f /* the piece before an fxsave is never compiled */
1:      nop
        jmp 1f
1:      fxsave [rip + spare]

        mov edi, 10
        mov esi, 11
        mov edx, 12
        mov ecx, 13
        mov r8d, 14
        mov r9d, 15
        push r15
        push 16
        lea rax, [rip + callee]
site:   call rax
back:   add rsp, 16

        /* A stream may end at a system call, and its last notes are never run as compiled code. */
        mov ecx, 130
1:      loop 1b

        mov eax, 3 /* close, which fails */
        mov edi, 999
failing:
        syscall
        mov eax, 24 /* sched_yield */
yield:  syscall
        dec r15d
again:  jnz round

        mov eax, 60
        mov edi, 3
        syscall
never:  ud2
        .size _start, . - _start

FUNCTION(callee)
        lea rax, [r15 + 100]
        test r15b, 1
        jz second_return
first_return:
        ret
second_return:
        ret
        .size callee, . - callee

        .data
        .balign 256
table:  .quad 0x1111, 0, 0x3333, 0x4444
text:   .ascii "abcdefgh"
copy:   .fill 16
smear:  .fill 16
indices:
        .long 6, 4, 2, 0
mask:   .long -1, 0, -1, -1
        .balign 64
spare:  .fill 512
