/* Its argument count picks an instruction that the emulator must refuse. */
.intel_syntax noprefix
.globl _start
.type _start, @function
_start:
    fld1
    cmp qword ptr [rsp], 2
    jb 1f
    je 2f
    rcpps xmm0, xmm0
1:  fsin
2:  xor eax, eax
    mov fs, eax
    mov eax, 60
    xor edi, edi
    syscall
.size _start, . - _start
