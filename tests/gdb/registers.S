/* Known values in each kind of register. */
    .globl _start
_start:
    mov $158, %eax /* arch_prctl(ARCH_SET_GS) */
    mov $0x1001, %edi
    mov $0x12340000, %esi
    syscall
    movabs $0x1122334455667788, %r12
    fld1
    fldz
    fldpi
    movdqu lanes(%rip), %xmm3
#ifdef AVX
    vmovdqu lanes(%rip), %ymm9
#endif
    stc
loaded:
    xor %r12d, %r12d
    fninit
    pxor %xmm3, %xmm3
    mov $60, %eax
    xor %edi, %edi
    syscall

    .data
lanes:
    .long 1, 2, 3, 4, 5, 6, 7, 8
