/* The places that simulators and debuggers look for. rdi is an enum marks. */
#include "elfie/function.inc"

#define MARKS_SSC 1
#define MARKS_SNIPER 2
#define MARKS_GEM5 3

#define SSC_START 0x111
#define SSC_STOP 0x222
#define SNIPER_ROI_START 1
#define SNIPER_ROI_END 2
#define M5_RESET_STATS 0x40
#define M5_DUMP_STATS 0x41

.macro mark ssc, sniper, m5
    cmp $MARKS_SSC, %edi
    jne 1f
    push %rbx
    mov $\ssc, %ebx
    .byte 0x64, 0x67, 0x90 /* fs addr32 nop, with the prefixes in the order that tools expect */
    pop %rbx
1:  cmp $MARKS_SNIPER, %edi
    jne 2f
    mov $\sniper, %eax
    xchg %bx, %bx
2:  cmp $MARKS_GEM5, %edi
    jne 3f
    xor %edi, %edi /* with no delay */
    xor %esi, %esi /* and only once */
    .byte 0x0f, 0x04 /* no processor has this opcode; faults.c steps over it */
    .word \m5
3:  ret
.endm

    .text
function elfie_start
    ret
end elfie_start

function elfie_warmup_end
    mark SSC_START, SNIPER_ROI_START, M5_RESET_STATS
end elfie_warmup_end

function elfie_end
    mark SSC_STOP, SNIPER_ROI_END, M5_DUMP_STATS
end elfie_end

    .section .note.GNU-stack, "", @progbits
